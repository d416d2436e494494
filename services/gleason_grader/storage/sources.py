"""From a caller's name for a slide to its files on this machine: an upload, or what the operator allows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gleason_grader.errors import BadRequestError, NoSuchFileError, PathNotAllowedError, SlideNotFoundError
from gleason_grader.slides.files import parts_of, slide_file
from gleason_grader.storage import Store
from gleason_grader.storage.bucket import Bucket
from gleason_grader.storage.folder import Folder
from gleason_grader.storage.scratch import Scratch
from gleason_grader.storage.uploads import prefix_of, read_upload
from gleason_grader.v1.grading_pb2 import SlideSource

MAX_PATH_BYTES = 1024
ODD_KEY = re.compile(r"(^|/)\.{0,2}/|(^|/)\.\.?$|[\0-\x1f\x7f\\]|[^/]{256}")


@dataclass(frozen=True)
class Sources:
    store: Store
    roots: Sequence[Path] = ()
    buckets: Sequence[Bucket] = ()

    @contextmanager
    def open(self, source: SlideSource) -> Iterator[Path]:
        if source.upload_id:
            with read_upload(self.store, prefix_of(source.upload_id)) as path:
                yield path
        elif source.s3_uri:
            bucket, key, sizes = self._objects(source.s3_uri)
            with bucket.copied(sizes) as folder:
                yield folder / key
        else:
            yield self._file(source.path)

    def check(self, source: SlideSource) -> None:
        """Of a path or an S3 URI, without copying it."""
        if source.s3_uri:
            self._objects(source.s3_uri)
        else:
            self._file(source.path)

    def _file(self, path: str) -> Path:
        """A relative path starts at the first root."""
        if not path:
            raise BadRequestError("the request names no slide; set source.upload_id, path or s3_uri")
        plain = "\0" not in path and len(path.encode()) <= MAX_PATH_BYTES
        if self.roots and plain and self._allows(named := (self.roots[0] / path).resolve()):
            slide = slide_file(named)
            if self._allows(slide) and all(map(self._allows, parts_of(slide))):
                return slide
        raise PathNotAllowedError("the path is not under a --slide-root of the server; upload the slide")

    def _allows(self, path: Path) -> bool:
        real = path.resolve()
        return any(real.is_relative_to(root.resolve()) for root in self.roots) and not self.store.holds(
            str(real)
        )

    def _objects(self, uri: str) -> tuple[Bucket, str, dict[str, int]]:
        bucket = next((one for one in self.buckets if uri.startswith(one.uri)), None)
        if not bucket or ODD_KEY.search(key := uri.removeprefix(bucket.uri)) or len(key) > MAX_PATH_BYTES:
            raise PathNotAllowedError("the URI is not under a --slide-bucket of the server; upload the slide")
        try:
            sizes = bucket.sizes(key) if key.endswith("/") or not key else {key: bucket.size(key)}
        except NoSuchFileError:
            sizes = {}
        if not sizes:
            raise SlideNotFoundError("no such object in S3; check the URI, and end that of a folder with /")
        sizes |= bucket.sizes(key[:-5]) if key.lower().endswith(".mrxs") else {}
        if any(self.store.holds(bucket.uri + one) or ODD_KEY.search(one) for one in sizes):
            raise PathNotAllowedError("the URI reaches into the server's own store; upload the slide")
        return bucket, key, sizes


def open_sources(store: str, roots: Sequence[Path], buckets: Sequence[str], scratch_bytes: int) -> Sources:
    """`store` is a folder or an S3 URI."""
    scratch = Scratch(scratch_bytes)
    opened = Bucket(store, scratch) if store.startswith("s3://") else Folder(Path(store))
    return Sources(opened, roots, [Bucket(uri, scratch) for uri in buckets])
