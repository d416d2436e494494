"""`gleason train`."""

import re
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import click

from gleason_grader.cli import options


@click.command()
@click.argument("data", nargs=-1, required=True, type=options.FOLDER)
@click.option("--out", required=True, type=options.NEW_FOLDER, help="The pipeline folder: MODELS/NAME.")
@click.option("--work", type=options.NEW_FOLDER, help="Crops and checkpoints.  [default: runs/NAME]")
@click.option("--steps", type=click.IntRange(1), help="Batches to train on.  [default: the recipe's]")
@click.option("--max-background", type=click.FloatRange(0, 1), default=0.3, help="A crop's unlabelled share.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--licence", default="not stated", help="The licence that the data passes on to the weights.")
@click.option("--caveat", default="", help="Shown with every carcinoma: what is not validated.")
def train(
    data: Sequence[Path], out: Path, work: Path | None, licence: str, caveat: str, **changes: object
) -> None:
    """Train a pipeline on labelled slides and patches. Run it again to resume."""
    if not find_spec("torch"):
        raise click.ClickException(
            "training needs the `train` extra: in the checkout, pip install '.[train]'"
        )
    from gleason_grader.pipelines.manifest import NAME, Training
    from gleason_grader.training import recipes, sources, train

    if not re.fullmatch(NAME, out.name):
        raise click.UsageError(
            "the last part of --out names the pipeline: use letters, digits, '.', '_', '-'"
        )
    found = sources.find_sources(data)
    sites = ", ".join(f"{count} from {site}" for site, count in Counter(s.site for s in found).most_common())
    about = Training(data=f"{len(found)} slides and patches: {sites}", licence=licence, caveat=caveat)
    recipe = recipes.PYRAMID.model_copy(update={k: v for k, v in changes.items() if v is not None})
    train.train(found, recipe, about, out, work or Path("runs") / out.name)
    click.echo(f"Use it with: gleason grade SLIDE --models {out.parent} --pipeline {out.name}")
