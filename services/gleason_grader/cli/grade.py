"""`gleason grade` and `gleason demo`."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from gleason_grader.cli import options


@click.command()
@click.argument("slides", nargs=-1, required=True, type=options.PATH)
@options.pipeline
@click.option("--mpp", type=float, help="The scan's µm/px. Overrides the file; needed if it does not say.")
@click.option(
    "--out", type=options.NEW_FOLDER, help="Write each slide's result and reports under this folder."
)
@options.as_json
@options.server
@options.models
@options.threads
def grade(**given: Any) -> None:
    """Grade slides, or the slides in folders. A slide that fails does not stop the others."""
    grade_slides(**given)


def grade_slides(
    slides: Sequence[Path],
    mpp: float | None,
    out: Path | None,
    models: Path | None,
    threads: int | None,
    pipeline: str | None,
    as_json: bool,
    server: str | None,
    credentials: Any,
) -> None:
    from gleason_grader.cli.batch import Batch, write
    from gleason_grader.cli.summary import summary
    from gleason_grader.grading.api import Grader
    from gleason_grader.grading.result import to_json
    from gleason_grader.reports.table import to_csv
    from gleason_grader.slides.files import named_slides, printable

    paths, outcomes = named_slides(slides), []
    with Grader(server, credentials=credentials, models=models, threads=threads) as grader:
        for number, path in enumerate(paths, 1):
            outcome = Batch(grader, pipeline, out).grade(
                path, mpp, {"slide": printable(path)}, f"Slide {number} of {len(paths)}"
            )
            outcomes.append(outcome)
            if not outcome.error:
                click.echo(to_json(outcome.result) if as_json else summary(outcome.result))
    if out:
        write(out, {"results.csv": to_csv(outcomes)})
    if any(outcome.error for outcome in outcomes):
        sys.exit(1)


@click.command()
@options.pipeline
@click.option("--out", type=options.NEW_FOLDER, help="Keep the drawing and its result in this folder.")
@options.as_json
@options.server
def demo(out: Path | None, **given: Any) -> None:
    """Draw a synthetic core and grade it."""
    from gleason_grader.slides.synthetic import write_core

    click.echo("SYNTHETIC: this core is a drawing. Its grade shows that the program runs, no more.", err=True)
    with tempfile.TemporaryDirectory() as scratch:
        slide = (out or Path(scratch)) / "synthetic-core.tiff"
        slide.parent.mkdir(parents=True, exist_ok=True)
        write_core(slide)
        grade_slides([slide], None, out, None, None, **given)
