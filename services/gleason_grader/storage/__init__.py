"""Where a server keeps slides and reports, and where else callers may name a slide."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

CHUNK_BYTES = 2**20
MAX_FILES = 10_000  # of one slide
OWN_FOLDERS = ("uploads", "reports")


def chunked(content: bytes | memoryview) -> Iterator[bytes]:
    """In pieces that fit a gRPC message."""
    return (bytes(content[at : at + CHUNK_BYTES]) for at in range(0, len(content), CHUNK_BYTES))


class Store(Protocol):
    """Files by key: in a folder, or in S3. A prefix is a key's folder."""

    def put(self, key: str, chunks: Iterable[bytes], leave_bytes: int = 0) -> None:
        """Durable once it returns. It fails rather than leave less than `leave_bytes` free."""

    def get(self, key: str) -> Iterator[bytes]: ...

    def holds(self, location: str) -> bool:
        """Whether a real path or a URI is of an upload or a report. No caller may name those so."""

    def delete(self, prefix: str) -> None: ...

    def local(self, prefix: str) -> AbstractContextManager[Path]:
        """Its files as a folder on this machine."""
