"""`gleason serve` and `gleason tile`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gleason_grader.cli import options
from gleason_grader.cli.options import F, setting

if TYPE_CHECKING:
    from gleason_grader.rpc.access import Access
    from gleason_grader.storage.sources import Sources
    from gleason_grader.tiling.service import LocalTiling

POSITIVE = click.FloatRange(0, 1e6, min_open=True)


def server_options(listen: str) -> Callable[[F], F]:
    return options.stacked(
        setting("--listen", default=listen, metavar="HOST:PORT", help="Where to serve gRPC."),
        setting("--metrics", metavar="HOST:PORT", help="Where to serve Prometheus metrics and HTTP probes."),
        options.tls,
        setting("--callers", type=options.FILE, help="A table of who may call: name, group and token."),
        setting("--client-ca", type=options.FILE, help="Require certificates from this authority (PEM)."),
        setting("--audit-log", type=options.PATH, help="Also write the audit log to this file."),
        setting(
            "--store",
            default=click.get_app_dir("gleason-grader"),
            show_default="the user's application folder",
            metavar="DIR|s3://BUCKET/PREFIX",
            help="For uploads and reports. Grading and tiling must share it.",
        ),
        setting("--slide-root", "roots", multiple=True, type=options.FOLDER, help="Allow paths under this."),
        setting("--slide-bucket", "buckets", multiple=True, metavar="s3://…", help="Allow URIs under this."),
        setting("--scratch-gib", default=32.0, type=POSITIVE, help="The most to hold in copies from S3."),
        setting("--triton", metavar="HOST:PORT", help="Run the networks on this Triton server."),
        options.models,
        options.threads,
    )


@dataclass(frozen=True)
class Settings:
    """Those that both services have."""

    listen: str
    metrics: str | None
    ca: Path | None
    cert: Path | None
    key: Path | None
    token_file: Path | None
    behind_mesh: bool
    callers: Path | None
    client_ca: Path | None
    audit_log: Path | None
    store: str
    roots: Sequence[Path]
    buckets: Sequence[str]
    scratch_gib: float
    triton: str | None
    models: Path | None
    threads: int | None

    def start(self) -> "Access":
        from gleason_grader.rpc.access import Access
        from gleason_grader.rpc.logs import configure

        access = Access(self.cert, self.key, self.client_ca, self.callers, self.behind_mesh)
        access.check(self.listen)
        configure(self.audit_log)
        return access

    @cached_property
    def sources(self) -> "Sources":
        from gleason_grader.storage.sources import open_sources

        return open_sources(self.store, self.roots, self.buckets, round(self.scratch_gib * 2**30))

    def tiling(self) -> "LocalTiling":
        from gleason_grader.tiling.service import LocalTiling
        from gleason_grader.tiling.tiler import Tiler

        return LocalTiling(Tiler(self.triton, self.threads), self.sources, self.models)


@click.command()
@server_options("127.0.0.1:50051")
@setting("--tiling", metavar="HOST:PORT", help="Use this tiling service, and decode no slide here.")
@setting("--database", metavar="URL", help="PostgreSQL, for several replicas.  [default: SQLite in --store]")
@setting("--workers", default=2, type=click.IntRange(1, 64), help="Cases' slides in work on each replica.")
@setting("--max-queue", default=10_000, type=click.IntRange(1), help="Refuse cases past this many slides.")
@setting("--max-upload-gib", default=32.0, type=click.FloatRange(0, 64, min_open=True), help="Of one slide.")
@setting("--keep-days", type=POSITIVE, help="Delete a case this long after it ends.  [default: never]")
def serve(
    tiling: str | None,
    database: str | None,
    workers: int,
    max_queue: int,
    max_upload_gib: float,
    keep_days: float | None,
    **shared: Any,
) -> None:
    """Run the grading service."""
    from gleason_grader.cases.server import grading_server
    from gleason_grader.rpc.server import wait_for_signal
    from gleason_grader.storage.database import Database, sqlite_in
    from gleason_grader.storage.holdings import Holdings
    from gleason_grader.tiling.remote import RemoteTiling

    given = Settings(**shared)
    if tiling and (given.triton or given.roots or given.buckets):
        raise click.UsageError(
            "with --tiling, give --triton, --slide-root and --slide-bucket to that service"
        )
    if given.store.startswith("s3://") and not database:
        raise click.UsageError("a --store in S3 needs a --database")
    access, store = given.start(), given.sources.store
    holdings = Holdings(
        Database(database or sqlite_in(Path(given.store))), store, round(max_upload_gib * 2**30)
    )
    own = (given.cert, given.key) if given.ca else (None, None)  # tiling may be on loopback, with no TLS
    credentials = options.credentials(given.ca, *own, given.token_file, given.behind_mesh)
    with grading_server(
        given.listen,
        access,
        holdings,
        RemoteTiling(tiling, credentials) if tiling else given.tiling(),
        metrics=given.metrics,
        models=given.models,
        max_queue=max_queue,
        workers=workers,
        keep_days=keep_days,
    ) as address:
        wait_for_signal(address)
    os._exit(0)  # without waiting for a slide that outlasted the drain: another replica takes it over


@click.command()
@server_options("127.0.0.1:50052")
def tile(**shared: Any) -> None:
    """Run the tiling service, for `gleason serve --tiling`."""
    from gleason_grader.rpc.server import serving, wait_for_signal
    from gleason_grader.tiling.service import TilingService

    given = Settings(**shared)
    access = given.start()
    with serving([TilingService(given.tiling())], given.listen, access, given.metrics) as address:
        wait_for_signal(address)
