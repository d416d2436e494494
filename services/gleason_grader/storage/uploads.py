"""An upload in a store: `files/`, and `slide` to name the file to open once all have come."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate, chain, groupby
from pathlib import Path, PurePosixPath, PureWindowsPath

from gleason_grader.errors import BadRequestError, SlideNotFoundError, TooLargeError
from gleason_grader.storage import MAX_FILES, Store

MAX_NAME_BYTES = 250
RESERVE_BYTES = 128 * 2**20  # uploads leave this free, so that accepted slides can finish and make room
NO_SUCH_UPLOAD = "no such upload: it was graded, has expired or is in a case; upload the slide again"


def prefix_of(upload_id: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", upload_id):
        raise SlideNotFoundError(NO_SUCH_UPLOAD)
    return f"uploads/{upload_id}"


def write_upload(store: Store, prefix: str, chunks: Iterable[tuple[str, bytes]], max_bytes: int) -> str:
    """Store (file name, bytes) pairs, where no name means more of the last file. Returns a hash of it all."""
    names, folders, size, digest = dict[PurePosixPath, None](), set[PurePosixPath](), 0, hashlib.sha256()

    def counted(pairs: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
        nonlocal size
        for name, chunk in pairs:
            size += len(chunk)
            if size > max_bytes or len(names) > MAX_FILES:
                limit = f"{max_bytes / 2**30:g} GiB and {MAX_FILES} files"
                raise TooLargeError(f"an upload is limited to {limit}; give the slide by path")
            digest.update(name.encode() + chunk)
            yield chunk

    numbered = accumulate(chunks, lambda last, pair: (last[0] + bool(pair[0]), pair), initial=(0, ("", b"")))
    next(numbered)
    for _, group in groupby(numbered, lambda one: one[0]):
        pairs = (pair for _, pair in group)
        first = next(pairs)
        name = _checked(first[0])
        if name in names or name in folders or any(folder in names for folder in name.parents):
            raise BadRequestError("a file_name came twice; name a file only in its first message")
        names[name] = None
        folders.update(name.parents)
        store.put(f"{prefix}/files/{name}", counted(chain([first], pairs)), RESERVE_BYTES)
    if not names:
        raise BadRequestError("the upload is empty; send a file_name and its bytes")
    store.put(f"{prefix}/slide", [str(next(iter(names))).encode()])
    return digest.hexdigest()


@contextmanager
def read_upload(store: Store, prefix: str) -> Iterator[Path]:
    with store.local(prefix) as folder:
        if not (folder / "slide").is_file():
            raise SlideNotFoundError(NO_SUCH_UPLOAD)
        yield folder / "files" / (folder / "slide").read_text("utf-8")


def _checked(name: str) -> PurePosixPath:
    path = PureWindowsPath(name)  # knows both separators, and drives
    if not name:
        raise BadRequestError("the first message of an upload needs a file_name")
    too_long = len(name.encode()) > MAX_NAME_BYTES
    if path.anchor or ".." in path.parts or not path.parts or re.search("[\0-\x1f\x7f]", name) or too_long:
        raise BadRequestError(f"a file_name must be relative, without '..', and up to {MAX_NAME_BYTES} bytes")
    return PurePosixPath(path.as_posix())
