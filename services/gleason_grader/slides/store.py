"""Where a server's slides are: uploads in its store, and files under its roots."""

import re
import shutil
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from gleason_grader.errors import (
    BadRequestError,
    PathNotAllowedError,
    SlideNotFoundError,
    StoreFullError,
    TooLargeError,
)
from gleason_grader.slides.files import parts_of, slide_file

MAX_UPLOAD_BYTES = 32 * 2**30
MAX_UPLOAD_FILES = 10_000
MAX_NAME_BYTES = 250
UPLOAD_LIFE_S = 24 * 3600
UPLOAD_ID = "[0-9a-f]{32}"


@dataclass(frozen=True)
class SlideStore:
    """An upload is `<id>/files/`, and `<id>/slide` to name the file to open once all have come."""

    folder: Path
    roots: Sequence[Path] = ()
    max_upload_bytes: int = MAX_UPLOAD_BYTES

    def add(self, chunks: Iterable[tuple[str, bytes]]) -> str:
        """Store (file name, bytes) pairs, where no name means more of the last file. Returns the id."""
        upload = self.folder / uuid.uuid4().hex
        try:
            self._sweep()
            upload.mkdir(0o700, parents=True)
            (upload / "slide").write_text(self._write(upload / "files", chunks), "utf-8")
        except BaseException as error:
            self.remove(upload.name)
            if isinstance(error, OSError):
                raise StoreFullError(f"the server cannot store the slide: {error.strerror}") from error
            raise
        return upload.name

    def upload(self, upload_id: str) -> Path:
        entry = self.folder / upload_id / "slide"
        if not re.fullmatch(UPLOAD_ID, upload_id) or not entry.is_file():
            raise SlideNotFoundError("no such upload: it was graded or has expired; upload the slide again")
        return entry.with_name("files") / entry.read_text("utf-8")

    def file(self, path: str) -> Path:
        """A file under one of the roots. A relative path starts at the first."""
        if self.roots and "\0" not in path and self._allows(named := (self.roots[0] / path).resolve()):
            slide = slide_file(named)
            if all(map(self._allows, parts_of(slide))):
                return slide
        raise PathNotAllowedError("the path is not under a --slide-root of the server; upload the slide")

    def remove(self, upload_id: str) -> None:
        if re.fullmatch(UPLOAD_ID, upload_id):
            shutil.rmtree(self.folder / upload_id, ignore_errors=True)

    def _allows(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(root.resolve()) for root in self.roots)

    def _write(self, folder: Path, chunks: Iterable[tuple[str, bytes]]) -> str:
        names: list[str] = []
        size = 0
        for name, chunk in chunks:
            if name:
                names.append(_new_file(folder, name))
            if not names:
                break
            size += len(chunk)
            if size > self.max_upload_bytes or len(names) > MAX_UPLOAD_FILES:
                limit = f"{self.max_upload_bytes / 2**30:g} GiB and {MAX_UPLOAD_FILES} files"
                raise TooLargeError(f"an upload is limited to {limit}; give the slide by path")
            with (folder / names[-1]).open("ab") as file:
                file.write(chunk)
        if not names:
            raise BadRequestError("the first message of an upload needs a file_name")
        return names[0]

    def _sweep(self) -> None:
        for upload in self.folder.glob("*"):
            try:
                if upload.stat().st_mtime < time.time() - UPLOAD_LIFE_S:
                    self.remove(upload.name)
            except FileNotFoundError:  # graded meanwhile
                continue


def _new_file(folder: Path, name: str) -> str:
    path = PureWindowsPath(name)  # knows both separators, and drives
    if (
        path.anchor
        or ".." in path.parts
        or not path.parts
        or "\0" in name
        or len(name.encode()) > MAX_NAME_BYTES
    ):
        raise BadRequestError(f"a file_name must be relative, without '..', and up to {MAX_NAME_BYTES} bytes")
    try:
        (folder / path.as_posix()).parent.mkdir(parents=True, exist_ok=True)
        (folder / path.as_posix()).touch(exist_ok=False)
    except (FileExistsError, NotADirectoryError) as error:
        raise BadRequestError("a file_name came twice; name a file only in its first message") from error
    return path.as_posix()
