"""Slides as files, before anything is decoded."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from gleason_grader.errors import SlideNotFoundError, TooLargeError, UnreadableSlideError

MAX_FILE_BYTES = 64 * 2**30
SUFFIXES = {
    *(".svs", ".ndpi", ".vms", ".vmu", ".scn", ".mrxs", ".svslide", ".bif", ".czi", ".avs"),
    *(".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff", ".png", ".jpg", ".jpeg"),
}


def slides_in(folder: Path) -> list[Path]:
    """The slides in a folder and below it; of a DICOM series, its finest level. Masks are no slides."""
    return sorted(_walk(folder, set()))


def named_slides(paths: Iterable[Path]) -> list[Path]:
    """Each file, and the slides in each folder. A folder with none stays, to fail with its cause."""
    return [path for given in paths for path in (slides_in(given) if given.is_dir() else []) or [given]]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    from gleason_grader.slides.dicom import series_in

    if folder.resolve() in seen:  # through a link
        return
    seen.add(folder.resolve())
    try:
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    except OSError:
        yield folder  # to fail with its cause
        return
    dicom = series_in(folder)
    taken = {instance.path for series in dicom for instance in series}
    taken |= {
        part for entry in entries if entry.suffix.lower() in (".vms", ".vmu") for part in parts_of(entry)[1:]
    }
    taken |= {entry.with_suffix("") for entry in entries if entry.suffix.lower() == ".mrxs"}
    yield from (series[0].path for series in dicom)
    for entry in sorted(set(entries) - taken):
        if entry.is_dir():
            yield from _walk(entry, seen)
        elif entry.suffix.lower() in {*SUFFIXES, ".dcm"} and not entry.stem.endswith("_mask"):
            yield entry


def slide_file(path: Path) -> Path:
    """The readable file that `path` stands for: itself, or the one slide in a folder."""
    try:
        if path.is_dir():
            next(path.iterdir(), None)
            if len(found := slides_in(path)) != 1 or found[0].is_dir():
                raise SlideNotFoundError(f"the folder holds {len(found)} slides; name one")
            path = found[0]
        if not path.is_file():
            raise SlideNotFoundError("no such file; check the path")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TooLargeError(
                f"the file is over the limit of {MAX_FILE_BYTES >> 30} GiB; export a part of it"
            )
        if not _head(path):
            raise UnreadableSlideError("the file is empty; copy or export it again")
    except OSError as error:
        raise UnreadableSlideError(f"it cannot be read: {error.strerror}") from error
    return path


def parts_of(path: Path) -> list[Path]:
    """The file to open, and then the others that hold the slide's pixels."""
    if path.suffix.lower() == ".mrxs":
        return [path, *sorted(part for part in path.with_suffix("").glob("*") if part.is_file())]
    if path.suffix.lower() in (".vms", ".vmu"):
        named = {line.partition("=")[2].strip() for line in path.read_text("latin-1").splitlines()}
        return [path, *sorted(part for part in path.parent.iterdir() if part.name in named and part != path)]
    if _head(path)[128:] == b"DICM" and path.name != "DICOMDIR":
        from gleason_grader.slides.dicom import levels_of

        return [instance.path for instance in levels_of(path)]
    return [path]


def content_sha256(path: Path) -> str:
    """Of the file; for a slide of several files, of their sorted hashes."""
    digests = []
    for part in parts_of(path):
        with part.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()


def printable(path: Path | str) -> str:
    """A file name as valid Unicode, whatever bytes it is made of."""
    return os.fsencode(path).decode(errors="replace")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(132)
