"""Tiling as the grading service sees it: in its own process, or over gRPC."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import grpc

from gleason_grader.errors import BadRequestError
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.rpc.server import MAX_SLIDES
from gleason_grader.slides.layout import Box
from gleason_grader.stages import stage
from gleason_grader.storage.sources import Sources
from gleason_grader.tiling.stream import Stream
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.v1 import tiling_pb2_grpc
from gleason_grader.v1.grading_pb2 import SlideSource
from gleason_grader.v1.tiling_pb2 import (
    CheckSourceRequest,
    CheckSourceResponse,
    ReadSlideRequest,
    ReadSlideResponse,
)

Reading = tuple[Stream, Callable[[Sequence[tuple[Box, float]]], list[bytes]]]


class Tiling(Protocol):
    def read(
        self, source: SlideSource, pipeline: str, context: grpc.ServicerContext | None
    ) -> AbstractContextManager[Reading]:
        """The slide's stream, and after it pictures; on behalf of the call that `context` belongs to."""

    def check_source(self, source: SlideSource) -> None: ...

    def check_ready(self) -> None: ...


@dataclass(frozen=True)
class LocalTiling:
    tiler: Tiler
    sources: Sources
    models: Path | None = None

    @contextmanager
    def read(self, source: SlideSource, pipeline: str, context: object) -> Iterator[Reading]:
        loaded, mpp = load_pipeline(pipeline, self.models), source.mpp if source.HasField("mpp") else None
        self.tiler.model(loaded)  # before a copy is made for nothing
        with ExitStack() as stack:
            with stage("fetch"):
                path = stack.enter_context(self.sources.open(source))
            stream = stack.enter_context(closing(self.tiler.tile(path, mpp, loaded)))
            yield stream, partial(self.tiler.pictures, path, mpp)

    def check_source(self, source: SlideSource) -> None:
        self.sources.check(source)

    def check_ready(self) -> None:
        self.tiler.check_ready()


class TilingService:
    name = "gleason.v1.TilingService"

    def __init__(self, tiling: Tiling) -> None:
        self._tiling, self.checks = tiling, {"inference": tiling.check_ready}
        self.capacities = {"ReadSlide": MAX_SLIDES, "CheckSource": 32}

    def register(self, server: grpc.Server) -> None:
        tiling_pb2_grpc.add_TilingServiceServicer_to_server(self, server)

    def ReadSlide(
        self, requests: Iterator[ReadSlideRequest], context: grpc.ServicerContext
    ) -> Iterator[ReadSlideResponse]:
        if (first := next(requests, None)) is None:
            raise BadRequestError("the first message must name the slide")
        with self._tiling.read(first.source, first.pipeline, context) as (stream, pictures):
            yield from stream
            for request in requests:
                regions = [(Box(one.x, one.y, one.width, one.height), one.mpp) for one in request.regions]
                yield from (ReadSlideResponse(jpeg=jpeg) for jpeg in pictures(regions))

    def CheckSource(self, request: CheckSourceRequest, context: grpc.ServicerContext) -> CheckSourceResponse:
        self._tiling.check_source(request.source)
        return CheckSourceResponse()
