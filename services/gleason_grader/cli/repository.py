"""`gleason pipelines` and `gleason repository`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from gleason_grader.cli import options

MAX_COPY_BYTES = 64 * 2**30


@click.command()
@options.as_json
@options.server
@options.models
def pipelines(as_json: bool, server: str | None, credentials: Any, models: Path | None) -> None:
    """List the pipelines, here or on a server."""
    from gleason_grader.grading.api import Grader
    from gleason_grader.grading.result import to_json

    with Grader(server, credentials=credentials, models=models) as grader:
        for one in grader.pipelines():
            about = f"version {one.version}, {one.scoring_rule}, {one.licence or 'no licence stated'}"
            click.echo(to_json(one) if as_json else f"{one.name}{' (default)' * one.is_default}: {about}")


@click.command()
@click.argument("out", type=options.NEW_FOLDER)
@click.option("--from", "source", metavar="DIR|s3://BUCKET/PREFIX", help="Also your own pipelines.")
def repository(out: Path, source: str | None) -> None:
    """Copy the shipped pipelines into OUT, as a model repository for Triton and for --models."""
    from gleason_grader.cli.batch import write
    from gleason_grader.pipelines.repository import MANIFEST, load_pipeline, manifests
    from gleason_grader.storage.bucket import Bucket
    from gleason_grader.storage.scratch import Scratch

    in_s3 = source and source.startswith("s3://")
    with Bucket(str(source), Scratch(MAX_COPY_BYTES)).local("") if in_s3 else nullcontext(source) as own:
        models = Path(own) if own else None
        if models and not any(models.glob(f"*/{MANIFEST}")):
            raise click.ClickException(f"{source} holds no pipeline; name the folder above NAME/{MANIFEST}")
        for name in manifests(models):
            pipeline = load_pipeline(name, models)
            pipeline.weights()  # a broken copy must stop a rollout here
            files = (path for path in pipeline.folder.rglob("*") if path.is_file())
            for path in files:  # without their modes, which may be read-only
                write((out / name / path.relative_to(pipeline.folder)).parent, {path.name: path.read_bytes()})
            click.echo(f"{name}: version {pipeline.manifest.version}")
