"""`gleason grade` and `gleason demo`."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from gleason_grader.cli import options
from gleason_grader.errors import GleasonError


@click.command()
@click.argument("slides", nargs=-1, required=True, type=options.PATH)
@options.pipeline
@click.option("--mpp", type=float, help="The scan's µm/px. Overrides the file; needed if it does not say.")
@click.option("--out", type=options.NEW_FOLDER, help="Write each result into a folder under this one.")
@options.as_json
@options.setting("--server", metavar="HOST:PORT", help="Upload to this grading service.")
@options.models
@options.threads
def grade(
    slides: Sequence[Path],
    pipeline: str | None,
    mpp: float | None,
    out: Path | None,
    as_json: bool,
    server: str | None,
    models: Path | None,
    threads: int | None,
) -> None:
    """Grade slides, or the slides in folders. A slide that fails does not stop the others."""
    from tqdm import tqdm

    from gleason_grader.cli.outputs import Outputs
    from gleason_grader.cli.summary import summary
    from gleason_grader.grading.api import Grader
    from gleason_grader.grading.result import to_json
    from gleason_grader.slides.files import printable, slides_in

    # A folder with no slide stays in the list, to fail with its cause.
    paths = [path for given in slides for path in (slides_in(given) if given.is_dir() else []) or [given]]
    failed = False
    with Grader(server, models=models, threads=threads) as grader:
        outputs = Outputs(out, grader.pipeline_sha256(pipeline)) if out else None
        for number, slide in enumerate(paths, 1):
            try:
                result = outputs.finished(slide, mpp) if outputs else None
                if result is None:
                    title, style = f"Slide {number} of {len(paths)}", "{l_bar}{bar}| {elapsed}<{remaining}"
                    with tqdm(desc=title, total=1, bar_format=style, leave=False, disable=None) as bar:
                        result = grader.grade(
                            slide, pipeline=pipeline, mpp=mpp, progress=lambda done: bar.update(done - bar.n)
                        )
                    if outputs:
                        outputs.save(slide, result)
                click.echo(to_json(result) if as_json else summary(result))
            except GleasonError as error:
                click.echo(f"Error: {printable(slide)}: {error}", err=True)
                failed = True
    if failed:
        sys.exit(1)


@click.command()
@options.pipeline
@click.option("--out", type=options.NEW_FOLDER, help="Keep the drawing and its result in this folder.")
@options.as_json
@click.pass_context
def demo(context: click.Context, pipeline: str | None, out: Path | None, as_json: bool) -> None:
    """Draw a synthetic core and grade it."""
    from gleason_grader.slides.synthetic import write_core

    click.echo("SYNTHETIC: this core is a drawing. Its grade shows that the program runs, no more.", err=True)
    with tempfile.TemporaryDirectory() as scratch:
        slide = (out or Path(scratch)) / "synthetic-core.tiff"
        slide.parent.mkdir(parents=True, exist_ok=True)
        write_core(slide)
        context.invoke(grade, slides=[slide], pipeline=pipeline, out=out, as_json=as_json)
