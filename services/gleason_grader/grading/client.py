"""Grading on a server: upload the slide, and wait while the server is busy."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from gleason_grader.errors import BusyError, GleasonError
from gleason_grader.rpc.channel import Channel, Credentials
from gleason_grader.rpc.status import calling
from gleason_grader.slides.files import parts_of, printable, slide_file
from gleason_grader.storage import CHUNK_BYTES
from gleason_grader.v1 import grading_pb2 as wire
from gleason_grader.v1.grading_pb2_grpc import GradingServiceStub

if TYPE_CHECKING:
    from gleason_grader.grading.grade import Updates


class Client:
    def __init__(
        self,
        address: str,
        credentials: Credentials | None,
        timeout_s: float,
        passing: tuple[type[GleasonError], ...] = (BusyError,),
    ) -> None:
        """Calls are tried again after `passing` errors."""
        self.channel = Channel(address, credentials, f"the server at {address}", passing)
        self._stub, self._metadata = GradingServiceStub(self.channel.grpc), self.channel.metadata()
        self._timeout_s = timeout_s

    def upload(self, path: Path) -> str:
        parts = parts_of(slide_file(path))
        (reply,) = self.channel.patiently(
            lambda left_s: [self._stub.UploadSlide(_chunks(parts), left_s, self._metadata)], self._timeout_s
        )
        return str(reply.upload_id)

    def grade(self, path: Path, request: wire.GradeSlideRequest) -> "Updates":
        """Upload the slide, and make it the source of the request."""
        deadline = time.monotonic() + self._timeout_s
        request.source.upload_id = self.upload(path)
        yield from self.channel.patiently(
            lambda left_s: self._stub.GradeSlide(request, left_s, self._metadata), deadline - time.monotonic()
        )

    def pipeline_sha256(self, pipeline: str | None) -> str:
        with calling(self.channel.name):
            request = wire.GetPipelineRequest(name=pipeline)
            return str(self._stub.GetPipeline(request, self._timeout_s, self._metadata).sha256)

    def pipelines(self) -> list[wire.GetPipelineResponse]:
        with calling(self.channel.name):
            request = wire.ListPipelinesRequest()
            return list(self._stub.ListPipelines(request, self._timeout_s, self._metadata).pipelines)

    def close(self) -> None:
        self.channel.grpc.close()


def _chunks(parts: list[Path]) -> Iterator[wire.UploadSlideRequest]:
    for part in parts:
        yield wire.UploadSlideRequest(file_name=printable(part.relative_to(parts[0].parent).as_posix()))
        with part.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield wire.UploadSlideRequest(chunk=chunk)
