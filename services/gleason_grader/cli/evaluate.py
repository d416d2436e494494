"""`gleason evaluate`."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from gleason_grader.cli import options


@click.command()
@click.argument("table", metavar="MANIFEST.csv", type=options.PATH)
@options.pipeline
@options.as_json
@click.option("--out", type=options.NEW_FOLDER, help="Write evaluation.json and evaluation.png here.")
@options.models
@options.threads
def evaluate(
    table: Path,
    pipeline: str | None,
    as_json: bool,
    out: Path | None,
    models: Path | None,
    threads: int | None,
) -> None:
    """Measure a pipeline on slides or patches of known grade."""
    from gleason_grader.evaluation import evaluate
    from gleason_grader.pipelines.repository import load_pipeline
    from gleason_grader.tiling.tiler import Tiler

    if out and not find_spec("matplotlib"):
        raise click.ClickException("--out needs the `plots` extra: in the checkout, pip install '.[plots]'")
    report = evaluate.evaluate(table, load_pipeline(pipeline, models), Tiler(threads=threads))
    for item in report["items"]:
        if "error" in item:
            click.echo(f"Error: {item['path']}: {item['error']}", err=True)
    click.echo(json.dumps(report) if as_json else "\n".join(describe(report)))
    if out:
        from gleason_grader.evaluation.plots import plot

        out.mkdir(parents=True, exist_ok=True)
        (out / "evaluation.json").write_text(json.dumps(report, indent=1))
        plot(report, out / "evaluation.png")


def describe(report: dict[str, Any]) -> Iterator[str]:
    def row(name: str, *cells: object) -> str:
        texts = (f"{c:.2f}" if isinstance(c, float) else "–" if c is None else str(c) for c in cells)
        return f"{name:<24}" + "".join(f"{text:>10}" for text in texts)

    yield (
        f"n = {report['n']}, with {report['suspicious']} suspicious, {report['not_gradable']} not gradable "
        f"and {report['failed']} failed, which count as misses\n"
    )
    for name, interval in report["intervals_95"].items():
        if not name.startswith(("macro", "weighted")):
            yield row(name, report[name]) + ("  95%: {:.2f} to {:.2f}".format(*interval) if interval else "")
    columns = ("precision", "recall", "f1", "accuracy", "npv")
    yield "\n" + row("class", *columns, "n")
    for name, measures in report["classes"].items():
        yield row(name, *(measures[column] for column in (*columns, "n")))
    for mean in ("macro", "weighted"):
        yield row(mean, *(report[f"{mean}_{column}"] for column in columns))
    yield "\n" + row("truth \\ called", *report["confusion"]["called"])
    for name, counts in zip(report["confusion"]["truth"], report["confusion"]["counts"], strict=True):
        yield row(name, *counts)
    if "sites" in report:
        yield "\n" + row("site", "n", "accuracy", "kappa", "sens.", "spec.")
        for name, site in report["sites"].items():
            yield row(
                name, *(site[k] for k in ("n", "accuracy", "quadratic_kappa", "sensitivity", "specificity"))
            )
