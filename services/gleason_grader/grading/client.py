"""Grading on a server: upload the slide, and wait while the server is busy."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import grpc

from gleason_grader.errors import BusyError
from gleason_grader.grading.grade import CHUNK_BYTES, Updates
from gleason_grader.rpc.status import calling
from gleason_grader.slides.files import parts_of, printable, slide_file
from gleason_grader.v1.grading_pb2 import (
    GetPipelineRequest,
    GradeSlideRequest,
    UploadSlideRequest,
)
from gleason_grader.v1.grading_pb2_grpc import GradingServiceStub

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 10
T = TypeVar("T")


class Client:
    def __init__(self, address: str, timeout_s: float) -> None:
        self._address, self._timeout_s = address, timeout_s
        self._channel = grpc.insecure_channel(address)
        self._stub = GradingServiceStub(self._channel)

    def grade(self, path: Path, request: GradeSlideRequest) -> Updates:
        """Upload the slide, and make it the source of the request."""
        parts = parts_of(slide_file(path))
        deadline = time.monotonic() + self._timeout_s

        def upload(left_s: float) -> Iterator[str]:
            yield self._stub.UploadSlide(_chunks(parts), timeout=left_s).upload_id

        (upload_id,) = self._patiently(upload, deadline)
        request.source.upload_id = upload_id
        yield from self._patiently(lambda left_s: self._stub.GradeSlide(request, timeout=left_s), deadline)

    def pipeline_sha256(self, pipeline: str | None) -> str:
        with calling(f"the server at {self._address}"):
            return str(
                self._stub.GetPipeline(GetPipelineRequest(name=pipeline), timeout=self._timeout_s).sha256
            )

    def close(self) -> None:
        self._channel.close()

    def _patiently(self, call: Callable[[float], Iterable[T]], deadline: float) -> Iterator[T]:
        pause_s = FIRST_PAUSE_S
        while True:
            try:
                with calling(f"the server at {self._address}"):
                    yield from call(deadline - time.monotonic())
                return
            except BusyError:
                if time.monotonic() + pause_s > deadline:
                    raise
            time.sleep(random.uniform(pause_s / 2, pause_s))
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)


def _chunks(parts: list[Path]) -> Iterator[UploadSlideRequest]:
    for part in parts:
        yield UploadSlideRequest(file_name=printable(part.relative_to(parts[0].parent).as_posix()))
        with part.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield UploadSlideRequest(chunk=chunk)
