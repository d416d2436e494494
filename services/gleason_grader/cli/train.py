"""`gleason train` and `gleason quantize`."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import click

from gleason_grader.cli import options
from gleason_grader.cli.evaluate import describe


@click.command()
@click.argument("data", nargs=-1, required=True, type=options.FOLDER)
@click.option("--out", required=True, type=options.NEW_FOLDER, help="The pipeline's folder: MODELS/NAME.")
@click.option("--work", type=options.NEW_FOLDER, help="Crops and checkpoints.  [default: runs/NAME]")
@click.option(
    "--recipe", "kind", type=click.Choice(["dense", "pyramid", "inception", "baseline"]), default="dense"
)
@click.option("--backbone", metavar="NAME", help="A timm model, in place of the recipe's.")
@click.option("--steps", type=click.IntRange(1), help="Batches of 32 for each fold.  [default: the recipe's]")
@click.option("--folds", type=click.IntRange(1, 4), default=4, help="How many of four to hold out in turn.")
@click.option(
    "--search", "search_trials", type=click.IntRange(0), default=0, help="Trials of a random search."
)
@click.option(
    "--max-background", type=click.FloatRange(0, 1), default=0.3, help="A crop's share outside a mask."
)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--skip-bad", is_flag=True, help="Leave out the files that have problems.")
@click.option("--licence", default="not stated", help="The licence that the data passes on to the weights.")
@click.option("--caveat", default="", help="Shown with every carcinoma: what is not validated.")
def train(
    data: Sequence[Path],
    out: Path,
    work: Path | None,
    kind: str,
    backbone: str | None,
    skip_bad: bool,
    licence: str,
    caveat: str,
    **changes: object,
) -> None:
    """Train a pipeline on labelled slides and patches. Run it again to resume."""
    _check(out)
    from gleason_grader.training.sources import find_sources

    sources, problems = find_sources(data)
    for problem in problems:
        click.echo(problem, err=True)
    if problems and not skip_bad:
        raise click.ClickException(
            f"{len(problems)} of the files cannot be used; mend them, or pass --skip-bad"
        )

    from gleason_grader.training import networks, recipes, train

    recipe = recipes.RECIPES[kind].model_copy(update={k: v for k, v in changes.items() if v is not None})
    recipe = networks.with_backbone(recipe, backbone) if backbone else recipe
    sites = ", ".join(
        f"{count} from {site}" for site, count in Counter(s.site for s in sources).most_common()
    )
    about = {"data": f"{len(sources)} slides and patches: {sites}", "licence": licence, "caveat": caveat}
    figures = train.train(sources, recipe, about, out, work or Path("runs") / out.name)
    for unit, report in figures.get("pipeline", {}).items():
        click.echo("\n".join([f"Out of fold, on {unit}", *describe(report), ""]))
    if "not_validated" in figures:
        click.echo(f"Not validated: {figures['not_validated']}")
    click.echo(f"Use it with: gleason grade SLIDE --models {out.parent} --pipeline {out.name}")


@click.command()
@click.argument("slides", nargs=-1, required=True, type=options.PATH)
@click.option("--out", required=True, type=options.NEW_FOLDER, help="The new pipeline's folder: MODELS/NAME.")
@click.option("--precision", type=click.Choice(["int8", "half"]), default="int8", help="For a CPU, or a GPU.")
@options.pipeline
@options.models
def quantize(
    slides: Sequence[Path], out: Path, precision: str, pipeline: str | None, models: Path | None
) -> None:
    """Make a faster copy of a pipeline. It is kept only if it grades SLIDES as the original does."""
    _check(out)
    from gleason_grader.pipelines.repository import load_pipeline
    from gleason_grader.slides.files import named_slides
    from gleason_grader.training.precision import reduced

    if out.exists():
        raise click.UsageError("--out exists; name a new folder")
    with tempfile.TemporaryDirectory() as scratch:
        paths = named_slides(slides)
        lower, agreement = reduced(load_pipeline(pipeline, models), precision, paths, Path(scratch, out.name))
        click.echo(
            f"The finding or score changed on {len(agreement.changed_slides)} of {len(paths)} slides, "
            f"and the class of {agreement.changed_cells / agreement.cells:.2%} of the tissue."
        )
        for slide in agreement.changed_slides:
            click.echo(f"  {slide}")
        if not agreement.holds:
            raise click.ClickException("that is too much, so it was not kept; use the pipeline as it is")
        shutil.copytree(lower.folder, out)
    click.echo(f"Use it with: gleason grade SLIDE --models {out.parent} --pipeline {out.name}")


def _check(out: Path) -> None:
    from gleason_grader.pipelines.manifest import NAME

    if not find_spec("torch"):
        raise click.ClickException("this needs the `train` extra: in the checkout, pip install '.[train]'")
    if not re.fullmatch(NAME, out.name):
        raise click.UsageError(
            "the last part of --out names the pipeline: use letters, digits, '.', '_', '-'"
        )
