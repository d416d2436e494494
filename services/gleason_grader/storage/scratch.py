"""Room on this machine's disk for copies of slides, up to a limit."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from gleason_grader.errors import BusyError, StoreFullError, TooLargeError
from gleason_grader.storage.folder import Folder

PREFIX = "gleason-copy-"


class Scratch:
    def __init__(self, limit_bytes: int) -> None:
        self._limit = self._free = limit_bytes
        self._lock = threading.Lock()
        for lock in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/lock"):  # what a killed process left
            with suppress(OSError), FileLock(lock, blocking=False):
                shutil.rmtree(lock.parent)

    @contextmanager
    def room(self, size: int) -> Iterator[Folder]:
        if size > self._limit:
            raise TooLargeError(f"the slide is over the server's --scratch-gib of {self._limit / 2**30:g}")
        with self._lock:
            if size > self._free:
                raise BusyError("the server has no room to copy the slide; try again shortly")
            self._free -= size
        try:
            with _locked_folder() as folder:
                yield Folder(folder / "files")
        finally:
            with self._lock:
                self._free += size


@contextmanager
def _locked_folder() -> Iterator[Path]:
    try:
        folder = tempfile.TemporaryDirectory(prefix=PREFIX)
        held = FileLock(Path(folder.name, "lock"), thread_local=False).acquire()
    except OSError as error:
        raise StoreFullError(f"the server cannot copy the slide: {error.strerror}") from error
    with folder, held:
        yield Path(folder.name)
