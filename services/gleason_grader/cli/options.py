"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


def setting(flag: str, *names: str, **details: Any) -> Callable[[F], F]:
    """An option that can also be given as GLEASON_*."""
    variable = "GLEASON_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_envvar=True, **details)


def pipeline(command: F) -> F:
    return setting("--pipeline", metavar="NAME", help="The pipeline to use, if not the default.")(command)


def server(command: F) -> F:
    return setting("--server", metavar="HOST:PORT", help="Upload to this grading service.")(command)


def models(command: F) -> F:
    return setting("--models", type=FOLDER, help="A folder of your own pipelines.")(command)


def threads(command: F) -> F:
    return setting("--threads", type=click.IntRange(1), help="Tiles in work at once.  [default: one a core]")(
        command
    )


def as_json(command: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")(command)
