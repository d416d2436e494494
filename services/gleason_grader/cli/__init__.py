"""The `gleason` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import click

from gleason_grader.cli.case import case
from gleason_grader.cli.cases import cases
from gleason_grader.cli.doctor import doctor
from gleason_grader.cli.evaluate import evaluate
from gleason_grader.cli.grade import demo, grade
from gleason_grader.cli.load import load
from gleason_grader.cli.repository import pipelines, repository
from gleason_grader.cli.serve import serve, tile
from gleason_grader.cli.train import quantize, train
from gleason_grader.errors import GleasonError


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except GleasonError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=Commands,
    commands=[
        grade,
        case,
        cases,
        demo,
        serve,
        tile,
        pipelines,
        repository,
        load,
        evaluate,
        train,
        quantize,
        doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="gleason-grader")
def main() -> None:
    """Gleason score and ISUP grade group from a scanned prostate biopsy. For research use only."""
