"""`gleason load`."""

import json
import sys
from collections.abc import Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from gleason_grader.cli import options

TIMEOUT_S = 600  # for one slide


@click.command()
@click.argument("slides", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--rate", "rates", multiple=True, type=click.FloatRange(1, 1e6), help="Slides an hour; repeatable."
)
@click.option(
    "--concurrency", multiple=True, type=click.IntRange(1, 1000), help="Slides at once; repeatable."
)
@click.option("--seconds", default=60.0, type=click.FloatRange(0.1, 86_400), help="Of each stage.")
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw latency against load (PNG)."
)
@options.pipeline
@options.as_json
@options.server
def load(
    slides: Sequence[Path],
    rates: Sequence[float],
    concurrency: Sequence[int],
    seconds: float,
    plot: Path | None,
    pipeline: str | None,
    as_json: bool,
    server: str | None,
    credentials: Any,
) -> None:
    """Load-test a server of your own: upload and grade SLIDES over and over, with reports."""
    from dataclasses import asdict

    from gleason_grader.grading import load
    from gleason_grader.grading.client import Client
    from gleason_grader.slides.files import named_slides
    from gleason_grader.v1.grading_pb2 import GradeSlideRequest

    if not server or not (rates or concurrency):
        raise click.UsageError("give --server, and at least one --rate or --concurrency")
    if plot and not (find_spec("matplotlib") and plot.parent.is_dir()):
        raise click.ClickException("--plot needs a folder that exists, and the extra: pip install '.[plots]'")
    paths, stages = named_slides(slides), []
    with closing(Client(server, credentials, TIMEOUT_S, passing=())) as client:

        def send(number: int) -> None:
            list(client.grade(paths[number % len(paths)], GradeSlideRequest(pipeline=pipeline, reports=True)))

        send(0)  # a wrong setting fails here, with its cause
        runs: list[tuple[Any, float]] = [(load.at_concurrency, n) for n in concurrency]
        for run, amount in runs + [(load.at_rate, rate) for rate in rates]:
            stages.append(stage := run(send, amount, seconds))
            text = (
                f"{stage.mode} {stage.load:g}: {stage.slides_an_hour:.0f} slides an hour; "
                f"p50 {stage.p50_s} s, "
                f"p95 {stage.p95_s} s, p99 {stage.p99_s} s; errors in {stage.sent}: {stage.errors or 'none'}"
            )
            click.echo(json.dumps(asdict(stage)) if as_json else text)
    if plot:
        load.plot(stages, plot)
    sys.exit(any(stage.errors for stage in stages))
