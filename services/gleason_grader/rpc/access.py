"""Who may call a server: its TLS, and its table of callers. Changes to their files need no restart."""

import hashlib
import logging
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import cast

import grpc

from gleason_grader.errors import BadRequestError, DataError, GleasonError, UnauthenticatedError
from gleason_grader.rpc.addresses import is_loopback
from gleason_grader.rpc.channel import read_pem
from gleason_grader.tables import read_table

LEAST_TOKEN_LENGTH = 32
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    name: str
    group: str


ANYONE = Caller("anonymous", "default")  # on a server with no table of callers
CALLER = ContextVar[Caller]("caller")


@dataclass(frozen=True)
class Access:
    cert: Path | None = None
    key: Path | None = None
    client_ca: Path | None = None
    callers: Path | None = None
    behind_mesh: bool = False

    def check(self, listen: str) -> None:
        if bool(self.cert) != bool(self.key) or (self.client_ca and not (self.cert and self.callers)):
            raise BadRequestError("--cert needs --key, and --client-ca needs both of them and --callers")
        if not (is_loopback(listen) or self.behind_mesh or (self.cert and self.callers)):
            raise BadRequestError(
                "any address but loopback needs TLS and authentication: give --cert, --key and --callers, "
                "or --behind-mesh if a service mesh provides both"
            )
        if self.callers:
            _read_callers(self.callers, _stamp(self.callers))

    def server_credentials(self) -> grpc.ServerCredentials:
        def current() -> grpc.ServerCertificateConfiguration:
            pair = read_pem(self.key) or b"", read_pem(self.cert) or b""
            return grpc.ssl_server_certificate_configuration([pair], read_pem(self.client_ca))

        return grpc.dynamic_ssl_server_credentials(current(), current, bool(self.client_ca))

    def identify(self, context: grpc.ServicerContext, authorization: str) -> Caller:
        """By token if there is one, or else by the common name of the certificate."""
        if not self.callers:
            return ANYONE
        try:
            callers = _read_callers(self.callers, _stamp(self.callers))
        except DataError as error:  # its message is for the operator, and not for a stranger
            log.error("%s", error)
            raise GleasonError("the server cannot read its table of callers; tell its operator") from error
        scheme, _, token = authorization.partition(" ")
        names = cast(list[bytes], context.auth_context().get("x509_common_name", []))
        found = callers.get(_digest(token) if scheme.lower() == "bearer" else b"".join(names).decode())
        if not found:
            raise UnauthenticatedError(
                "the server knows no such caller; give your token, or your certificate"
            )
        return found


@lru_cache(4)
def _read_callers(path: Path, stamp: object) -> dict[str | bytes, Caller]:
    """By the hash of the token, which takes the same time for a near miss; with no token, by name."""
    callers: dict[str | bytes, Caller] = {}
    for row in read_table(path, "name", "group"):
        name, group, token = row["name"], row["group"].casefold(), row["token"]
        if not name or not group or 0 < len(token) < LEAST_TOKEN_LENGTH:
            raise row.error(f"give a name, a group, and a token of {LEAST_TOKEN_LENGTH} characters or none")
        if callers.setdefault(_digest(token) if token else name, Caller(name, group)) != Caller(name, group):
            raise row.error("an earlier line has this token or name; give each caller its own")
    return callers


def _stamp(path: Path) -> object:
    found = path.stat() if path.exists() else None
    return found and (found.st_ino, found.st_mtime_ns, found.st_size)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.strip().encode()).digest()
