"""A slide as a file, before anything is decoded."""

import os
from pathlib import Path

from gleason_grader.errors import SlideNotFoundError, UnreadableSlideError


def check_readable(path: Path) -> None:
    try:
        if not path.is_file():
            raise SlideNotFoundError("no such file; check the path")
        with path.open("rb") as file:
            if not file.read(1):
                raise UnreadableSlideError("the file is empty; copy or export it again")
    except OSError as error:
        raise UnreadableSlideError(f"the file cannot be read: {error.strerror}") from error


def printable(path: Path | str) -> str:
    """A file name as valid Unicode, whatever bytes it is made of."""
    return os.fsencode(path).decode(errors="replace")
