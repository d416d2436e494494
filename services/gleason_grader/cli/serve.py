"""`gleason serve` and `gleason tile`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from gleason_grader.cli import options
from gleason_grader.cli.options import F, setting


def server_options(listen: str) -> Callable[[F], F]:
    shared: list[Callable[[F], F]] = [
        setting("--listen", default=listen, metavar="HOST:PORT", help="Where to serve gRPC."),
        setting("--metrics", metavar="HOST:PORT", help="Where to serve Prometheus metrics."),
        setting(
            "--behind-mesh", is_flag=True, help="A mesh gives TLS and authentication: allow any address."
        ),
        setting("--slide-root", "roots", multiple=True, type=options.FOLDER, help="Allow paths under this."),
        setting(
            "--store",
            type=options.NEW_FOLDER,
            default=click.get_app_dir("gleason-grader"),
            show_default="the user's application folder",
            help="Where uploads wait. Grading and tiling must share it.",
        ),
        setting("--triton", metavar="HOST:PORT", help="Run the networks on this Triton server."),
        options.models,
        options.threads,
    ]

    def decorate(command: F) -> F:
        for option in reversed(shared):
            command = option(command)
        return command

    return decorate


@click.command()
@server_options("127.0.0.1:50051")
@setting("--tiling", metavar="HOST:PORT", help="Use this tiling service, and decode no slide here.")
def serve(
    listen: str,
    metrics: str | None,
    behind_mesh: bool,
    roots: Sequence[Path],
    store: Path,
    triton: str | None,
    models: Path | None,
    threads: int | None,
    tiling: str | None,
) -> None:
    """Run the grading service."""
    from gleason_grader.grading.service import GradingService
    from gleason_grader.rpc.server import run
    from gleason_grader.slides.store import SlideStore
    from gleason_grader.tiling.service import LocalTiling, RemoteTiling
    from gleason_grader.tiling.tiler import Tiler

    if tiling and (triton or roots):
        raise click.UsageError("with --tiling, give --triton and --slide-root to the tiling service")
    slides = SlideStore(store / "uploads", roots)
    tiles = RemoteTiling(tiling) if tiling else LocalTiling(Tiler(triton, threads), slides, models)
    service = GradingService(tiles, slides, models)
    run(service.NAME, service.register, listen, metrics, behind_mesh)


@click.command()
@server_options("127.0.0.1:50052")
def tile(
    listen: str,
    metrics: str | None,
    behind_mesh: bool,
    roots: Sequence[Path],
    store: Path,
    triton: str | None,
    models: Path | None,
    threads: int | None,
) -> None:
    """Run the tiling service, for `gleason serve --tiling`."""
    from gleason_grader.rpc.server import run
    from gleason_grader.slides.store import SlideStore
    from gleason_grader.tiling.service import LocalTiling, TilingService
    from gleason_grader.tiling.tiler import Tiler

    service = TilingService(LocalTiling(Tiler(triton, threads), SlideStore(store / "uploads", roots), models))
    run(service.NAME, service.register, listen, metrics, behind_mesh)
