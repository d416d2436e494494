"""`gleason cases`."""

import re
import sys
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gleason_grader.cli import options
from gleason_grader.errors import GleasonError, UnauthenticatedError, UnavailableError

if TYPE_CHECKING:
    from gleason_grader.cases.client import Cases
    from gleason_grader.v1.cases_pb2 import Case
    from gleason_grader.v1.grading_pb2 import SlideSource

ON_SERVER = click.option("--on-server", is_flag=True, help="Paths are the server's: upload nothing.")
REQUEST_ID = click.option("--request-id", help="With the same one, running this again does nothing twice.")


@click.group()
def cases() -> None:
    """Hand whole cases to a server, and fetch their results at any later time."""


def command(function: Callable[..., None]) -> click.Command:
    """Calls the function with a client, and with a way to show a case."""

    @wraps(function)
    def run(server: str | None, credentials: Any, timeout: float, as_json: bool, **given: Any) -> None:
        from gleason_grader.cases.client import Cases
        from gleason_grader.cli.summary import case_summary
        from gleason_grader.grading.result import to_json

        if not server:
            raise click.UsageError("name the grading service with --server or GLEASON_SERVER")
        with Cases(server, credentials=credentials, timeout_s=timeout) as client:
            function(client, lambda case: click.echo((to_json if as_json else case_summary)(case)), **given)

    timeout = options.setting("--timeout", default=3600.0, help="Seconds for each call, retries included.")
    return cases.command(function.__name__.rstrip("_"))(
        options.stacked(options.as_json, options.server, timeout)(run)
    )


Show = Callable[["Case"], None]


@command
@click.argument("table", metavar="CASES.csv", type=options.PATH)
@options.pipeline
@click.option("--urgent", is_flag=True, help="Put these cases before routine ones.")
@ON_SERVER
@REQUEST_ID
def submit(
    client: "Cases",
    show: Show,
    table: Path,
    pipeline: str | None,
    urgent: bool,
    on_server: bool,
    request_id: str | None,
) -> None:
    """Submit the cases in a table like that of `gleason case`. A refused one does not stop the rest."""
    from gleason_grader.cases.orders import is_h_and_e
    from gleason_grader.cases.table import read_cases

    failed = False
    for order, files in read_cases(table):
        order.pipeline, order.urgent = pipeline or "", urgent
        try:
            for slide in (one for one in order.slides if is_h_and_e(one.stain)):
                slide.source.MergeFrom(_source(client, slide.slide, files[slide.slide], on_server))
            show(client.submit(order, request_id and f"{request_id}/{order.accession}"))
        except GleasonError as error:
            click.echo(f"Error: {order.accession} was not accepted: {error}", err=True)
            if isinstance(error, UnavailableError | UnauthenticatedError):
                raise click.ClickException("nor were the cases after it") from error
            failed = True
    sys.exit(failed)


@command
@click.argument("case_id")
def get(client: "Cases", show: Show, case_id: str) -> None:
    """Show a case as it is now."""
    show(client.get(case_id))


@command
@click.argument("case_id")
def watch(client: "Cases", show: Show, case_id: str) -> None:
    """Show a case's progress, and then the case. Fails if it is cancelled or a slide failed."""
    from tqdm import tqdm

    with tqdm(total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:
        for case in client.watch(case_id):
            bar.update(
                sum(one.HasField("outcome") or one.done_share for one in case.slides) / len(case.slides)
                - bar.n
            )
    show(case)
    sys.exit(not case.HasField("result") or any(slide.outcome.error for slide in case.slides))


@command
@click.option(
    "--since", type=datetime.fromisoformat, metavar="TIME", help="Only those changed later (ISO 8601)."
)
@click.option("--state", type=click.Choice(["in-progress", "done", "cancelled"]))
def list_(client: "Cases", show: Show, since: datetime | None, state: str | None) -> None:
    """List your group's cases, in the order of their last change."""
    for case in client.list(
        since and since.astimezone(), state and f"CASE_STATE_{state.upper().replace('-', '_')}"
    ):
        show(case)


@command
@click.argument("case_id")
@click.argument("slide")
@click.argument("scan")
@click.option("--mpp", type=float, help="The scan's µm/px. Overrides the file; needed if it does not say.")
@ON_SERVER
@REQUEST_ID
def replace(
    client: "Cases",
    show: Show,
    case_id: str,
    slide: str,
    scan: str,
    mpp: float | None,
    on_server: bool,
    request_id: str | None,
) -> None:
    """Grade SCAN in place of the case's SLIDE."""
    source = _source(client, scan, Path(scan), on_server)
    if mpp is not None:
        source.mpp = mpp
    show(client.replace(case_id, slide, source, request_id))


@command
@click.argument("case_id")
def cancel(client: "Cases", show: Show, case_id: str) -> None:
    """Stop the work on a case."""
    show(client.cancel(case_id))


@command
@click.argument("case_id")
def delete(client: "Cases", show: Show, case_id: str) -> None:
    """Delete a case with its results and reports."""
    client.delete(case_id)


@command
@click.argument("case_id")
@click.option("--out", required=True, type=options.NEW_FOLDER, help="Write them to OUT/CASE_ID/.")
def download(client: "Cases", show: Show, case_id: str, out: Path) -> None:
    """Save a case's reports and maps."""
    from gleason_grader.cli.batch import write

    case = client.get(case_id)
    for name in case.files:
        if not re.fullmatch(r"([\w-]+/)?\w+\.\w+", name):
            raise GleasonError("the server names a file outside the case's folder; tell its operator")
        path = out / case_id / name
        write(path.parent, {path.name: client.download(case_id, name)})
    show(case)


def _source(client: "Cases", named: str, file: Path, on_server: bool) -> "SlideSource":
    from gleason_grader.v1.grading_pb2 import SlideSource

    if named.startswith("s3://"):
        return SlideSource(s3_uri=named)
    try:
        return SlideSource(path=named) if on_server else client.upload(file)
    except GleasonError as error:
        raise type(error)(f"{named}: {error}") from error
