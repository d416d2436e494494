"""A store in S3. The endpoint and credentials come from the usual AWS_* variables."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import obstore
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from gleason_grader.errors import BadRequestError, NoSuchFileError, TooLargeError, UnavailableError
from gleason_grader.storage import CHUNK_BYTES, MAX_FILES, OWN_FOLDERS, chunked
from gleason_grader.storage.scratch import Scratch

PART_BYTES = 8 * 2**20  # S3 allows 10,000 parts


class Bucket:
    def __init__(self, uri: str, scratch: Scratch) -> None:
        self.uri, self._scratch = uri.rstrip("/") + "/", scratch
        name, _, prefix = self.uri.removeprefix("s3://").partition("/")
        if not uri.startswith("s3://") or not name:
            raise BadRequestError(f"{uri} is not in S3; write s3://BUCKET or s3://BUCKET/PREFIX")
        try:
            self._store = S3Store(
                name,
                prefix=prefix or None,
                # The first limit is on a whole file. The endpoint's own scheme decides on TLS.
                client_options={"timeout": "1h", "read_timeout": "60s", "allow_http": True},
                retry_config={"max_retries": 4},
            )
        except BaseError as error:
            raise BadRequestError(f"cannot use {uri}; check it, and the AWS_* variables") from error

    def put(self, key: str, chunks: Iterable[bytes], leave_bytes: int = 0) -> None:
        with _errors():
            self._store.put(key, chunks, chunk_size=PART_BYTES, max_concurrency=2)

    def get(self, key: str) -> Iterator[bytes]:
        with _errors():
            for piece in self._store.get(key).stream(CHUNK_BYTES):
                yield from chunked(memoryview(piece))

    def holds(self, location: str) -> bool:
        return any(location.startswith(f"{self.uri}{own}/") for own in OWN_FOLDERS)

    def delete(self, prefix: str) -> None:
        with _errors():
            for page in obstore.list(self._store, prefix):
                self._store.delete([one["path"] for one in page])

    @contextmanager
    def local(self, prefix: str) -> Iterator[Path]:
        with self.copied(self.sizes(prefix)) as folder:
            yield folder / prefix

    def size(self, key: str) -> int:
        with _errors():
            return self._store.head(key)["size"]

    def sizes(self, prefix: str) -> dict[str, int]:
        """Of each file under a prefix. A console's markers of folders are empty, and no files."""
        sizes: dict[str, int] = {}
        with _errors():
            for page in obstore.list(self._store, prefix, chunk_size=1000):
                sizes |= {one["path"]: one["size"] for one in page if one["size"]}
                if len(sizes) > MAX_FILES + 1:
                    raise TooLargeError(f"a slide is limited to {MAX_FILES} files; name its own folder")
        return sizes

    @contextmanager
    def copied(self, sizes: Mapping[str, int]) -> Iterator[Path]:
        with self._scratch.room(sum(sizes.values())) as copy:
            for key in sizes:
                copy.put(key, self.get(key))
            yield copy.root


@contextmanager
def _errors() -> Iterator[None]:
    """Without the library's messages, which hold the key and so perhaps a patient's name."""
    try:
        yield
    except FileNotFoundError as error:
        raise NoSuchFileError("the file or its bucket is not in S3") from error
    except (PermissionDeniedError, UnauthenticatedError) as error:
        raise UnavailableError("S3 refuses the server's credentials; tell its operator") from error
    except (BaseError, OSError) as error:
        raise UnavailableError("S3 is down, full or not set up; try again later") from error
