"""The pool of decoding processes. It grows to the number of reads in work at once."""

import atexit
import json
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from gleason_grader.errors import UnreadableSlideError
from gleason_grader.slides.layout import DAMAGED, Box

MEMORY_BYTES = 3 * 2**30  # of each process, on Linux
PIPE_BYTES = 2**20
TIME_LIMIT_S = 120  # for one read


@dataclass(frozen=True)
class Request:
    """To read a box; or, with none, for the file's layout."""

    key: int
    path: Path
    is_mask: bool
    box: Box | None = None
    level: int = 0
    scale: tuple[float, float] = (1, 1)


class Worker:
    def __init__(self) -> None:
        self.keys: set[int] = set()  # of the slides it has open
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gleason_grader.slides.decoder"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # decoders print file names
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
        if sys.platform == "linux" and self.process.stdout:
            import fcntl

            with suppress(PermissionError):  # a user has only so much for large pipes
                fcntl.fcntl(self.process.stdout, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def ask(self, request: Request | None, still_open: set[int]) -> tuple[dict[str, Any], bytes]:
        assert self.process.stdin and self.process.stdout
        self.keys = (self.keys | ({request.key} if request else set())) & still_open
        watchdog = threading.Timer(TIME_LIMIT_S, self.process.kill)
        watchdog.start()
        try:
            pickle.dump((request, still_open), self.process.stdin)
            self.process.stdin.flush()
            reply = json.loads(self.process.stdout.readline())
            size = request.box.width * request.box.height * 3 if request and request.box and not reply else 0
            if len(pixels := self.process.stdout.read(size)) < size:
                raise EOFError
            return reply, pixels
        except BaseException as error:
            self.end()
            if isinstance(error, OSError | ValueError | EOFError):
                raise UnreadableSlideError(
                    f"decoding crashed or ran out of time or memory: {DAMAGED}"
                ) from error
            raise
        finally:
            watchdog.cancel()

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


class Workers:
    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._open: set[int] = set()
        self._keys, self._lock = count(), threading.Lock()
        atexit.register(self.end)

    @contextmanager
    def opened(self) -> Iterator[int]:
        """A key for one slide. After the block, no process holds its file."""
        self._open.add(key := next(self._keys))
        try:
            yield key
        finally:
            self._open.discard(key)
            while worker := self._take(key, or_any=False):
                with suppress(UnreadableSlideError):
                    self._ask(worker, None)

    def ask(self, request: Request) -> tuple[dict[str, Any], bytes]:
        started = time.monotonic()
        try:
            reply, pixels = self._ask(self._take(request.key, or_any=True) or Worker(), request)
        except UnreadableSlideError:  # a process can also be killed from outside: a new one tells which
            if time.monotonic() - started >= TIME_LIMIT_S:
                raise
            reply, pixels = self._ask(Worker(), request)
        if "error" in reply:
            raise UnreadableSlideError(reply["error"])
        return reply, pixels

    def end(self) -> None:
        while self._idle:
            self._idle.pop().end()

    def _take(self, key: int, or_any: bool) -> Worker | None:
        with self._lock:
            self._idle = [worker for worker in self._idle if worker.process.poll() is None]
            for worker in [w for w in self._idle if key in w.keys] + self._idle * or_any:
                self._idle.remove(worker)
                return worker
        return None

    def _ask(self, worker: Worker, request: Request | None) -> tuple[dict[str, Any], bytes]:
        answer = worker.ask(request, set(self._open))
        while worker.keys - self._open:  # closed while this one was at work
            worker.ask(None, set(self._open))
        with self._lock:
            self._idle.append(worker)
        return answer


WORKERS = Workers()
