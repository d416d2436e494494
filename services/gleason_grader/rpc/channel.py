"""Calling a server: with TLS and credentials, and patiently while it is busy."""

import logging
import math
import random
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TypeVar

import grpc

from gleason_grader.errors import BadRequestError, BusyError, GleasonError, StoreFullError, UnavailableError
from gleason_grader.rpc.addresses import CHANNEL_OPTIONS, is_loopback
from gleason_grader.rpc.logs import TRACE, TRACE_HEADER
from gleason_grader.rpc.status import calling

# Notice a peer that vanished. By default, pings stop after two while a stream is quiet.
KEEPALIVE = [("grpc.keepalive_time_ms", 30_000), ("grpc.http2.max_pings_without_data", 0)]
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 10
DOWN_S = 120  # enough for a restart; after that, the address is more likely wrong
T = TypeVar("T")
File = str | PathLike[str]


@dataclass(frozen=True)
class Credentials:
    """How to reach a server. `ca`, `cert` and `key` are PEM files; any of them switches TLS on.

    So does a `token` for another machine, unless `behind_mesh` says that a mesh encrypts it.
    """

    ca: File | None = None
    cert: File | None = None
    key: File | None = None
    token: str | None = field(default=None, repr=False)
    behind_mesh: bool = False


class Channel:
    def __init__(
        self,
        address: str,
        credentials: Credentials | None,
        name: str,
        passing: tuple[type[GleasonError], ...] = (),
    ) -> None:
        given = credentials or Credentials()
        self.name, self._passing, self._token = name, passing, (given.token or "").strip()
        if bool(given.cert) != bool(given.key):
            raise BadRequestError("a certificate and its key go together; give both --cert and --key")
        if not (self._token.isascii() and self._token.isprintable()):
            raise BadRequestError("the token has odd characters; copy it again")
        options = [*CHANNEL_OPTIONS, *KEEPALIVE]
        if given.ca or given.cert or (self._token and not is_loopback(address) and not given.behind_mesh):
            tls = grpc.ssl_channel_credentials(*map(read_pem, (given.ca, given.key, given.cert)))
            self.grpc = grpc.secure_channel(address, tls, options)
        else:
            self.grpc = grpc.insecure_channel(address, options)

    def metadata(self) -> tuple[tuple[str, str], ...]:
        pairs = ("authorization", self._token and f"Bearer {self._token}"), (TRACE_HEADER, TRACE.get())
        return tuple(pair for pair in pairs if pair[1])

    def patiently(self, call: Callable[[float], Iterable[T]], patience_s: float) -> Iterator[T]:
        """Call again after each passing error, for `patience_s`. `call` takes the seconds that are left."""
        pause_s, deadline, down_until = FIRST_PAUSE_S, time.monotonic() + patience_s, math.inf
        while True:
            try:
                with calling(self.name):
                    yield from call(deadline - time.monotonic())
                return
            except self._passing as error:
                first, now = pause_s == FIRST_PAUSE_S, time.monotonic()
                pause_s = LONGEST_PAUSE_S if isinstance(error, StoreFullError) else pause_s
                down_until = (
                    min(down_until, now + DOWN_S) if isinstance(error, UnavailableError) else math.inf
                )
                if now + pause_s > min(deadline, down_until):
                    raise
                if first and not isinstance(error, BusyError):
                    logging.getLogger(__name__).warning("Waiting: %s", error)
            time.sleep(random.uniform(pause_s / 2, pause_s))
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)


def read_pem(file: File | None) -> bytes | None:
    try:
        content = Path(file).read_bytes() if file else None
    except OSError as error:
        raise BadRequestError(f"{file} cannot be read: {error.strerror}") from error
    if content is not None and b"-----BEGIN" not in content:
        raise BadRequestError(f"{file} is not a PEM file; convert it with openssl")
    return content
