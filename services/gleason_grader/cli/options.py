"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import click

if TYPE_CHECKING:
    from gleason_grader.rpc.channel import Credentials

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


def setting(flag: str, *names: str, **details: Any) -> Callable[[F], F]:
    """An option that can also be given as GLEASON_*."""
    variable = "GLEASON_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_envvar=True, **details)


def pipeline(command: F) -> F:
    return setting("--pipeline", metavar="NAME", help="The pipeline to use, if not the default.")(command)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def server(command: F) -> F:
    """Gives the command `server`, and `credentials` if there is one."""

    @wraps(command)
    def connected(*arguments: object, **given: Any) -> object:
        own = {name: given.pop(name) for name in ("ca", "cert", "key", "token_file", "behind_mesh")}
        return command(*arguments, **given, credentials=credentials(**own) if given["server"] else None)

    address = setting("--server", metavar="HOST:PORT", help="Use this grading service.")
    return cast(F, stacked(address, tls)(connected))


tls: Callable[[Any], Any] = stacked(
    setting("--ca", type=FILE, help="Call over TLS, and trust this authority (PEM)."),
    setting("--cert", type=FILE, help="Your own certificate (PEM)."),
    setting("--key", type=FILE, help="Its private key (PEM)."),
    setting("--token-file", type=FILE, help="A file with the bearer token to call with."),
    setting("--behind-mesh", is_flag=True, help="A service mesh gives TLS and authentication."),
)


def credentials(
    ca: Path | None, cert: Path | None, key: Path | None, token_file: Path | None, behind_mesh: bool
) -> "Credentials":
    from gleason_grader.rpc.channel import Credentials
    from gleason_grader.tables import read_text

    return Credentials(ca, cert, key, read_text(token_file) if token_file else None, behind_mesh)


def models(command: F) -> F:
    return setting("--models", type=FOLDER, help="A folder of your own pipelines.")(command)


def threads(command: F) -> F:
    return setting("--threads", type=click.IntRange(1), help="Tiles in work at once.  [default: one a core]")(
        command
    )


def as_json(command: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")(command)
