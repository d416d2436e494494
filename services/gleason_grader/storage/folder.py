"""A store in a folder."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from errno import EDQUOT, ENOSPC
from pathlib import Path

from gleason_grader.errors import NoSuchFileError, StoreFullError, UnavailableError
from gleason_grader.storage import CHUNK_BYTES, OWN_FOLDERS


@dataclass(frozen=True)
class Folder:
    root: Path

    def put(self, key: str, chunks: Iterable[bytes], leave_bytes: int = 0) -> None:
        path = self.root / key
        with _errors():
            for folder in reversed(Path(key).parents):
                (self.root / folder).mkdir(0o700, parents=True, exist_ok=True)
            with path.open("wb") as file:
                for chunk in chunks:
                    if shutil.disk_usage(self.root).free < len(chunk) + leave_bytes:
                        raise OSError(ENOSPC, "full")
                    file.write(chunk)
                file.flush()
                os.fsync(file.fileno())
            for folder in Path(key).parents if os.name == "posix" else ():  # or a power cut can lose the name
                handle = os.open(self.root / folder, os.O_RDONLY)
                try:
                    os.fsync(handle)
                finally:
                    os.close(handle)

    def get(self, key: str) -> Iterator[bytes]:
        if not (self.root / key).is_file():
            raise NoSuchFileError("the file is not in the server's store")
        with _errors(), (self.root / key).open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def holds(self, location: str) -> bool:
        return any(Path(location).is_relative_to((self.root / own).resolve()) for own in OWN_FOLDERS)

    def delete(self, prefix: str) -> None:
        with _errors(), suppress(FileNotFoundError):
            shutil.rmtree(self.root / prefix)

    def local(self, prefix: str) -> AbstractContextManager[Path]:
        return nullcontext(self.root / prefix)


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (ENOSPC, EDQUOT):
            raise StoreFullError("the server's disk is full; try again later") from error
        raise UnavailableError(f"the server cannot use its disk: {error.strerror}") from error
