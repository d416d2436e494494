"""Tiling as the grading service sees it: in its own process, or over gRPC."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import grpc

from gleason_grader.errors import BadRequestError
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.rpc.server import Gate
from gleason_grader.rpc.status import calling
from gleason_grader.slides.layout import Box
from gleason_grader.slides.store import SlideStore
from gleason_grader.tiling.stream import Stream
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.v1 import tiling_pb2_grpc
from gleason_grader.v1.grading_pb2 import SlideSource
from gleason_grader.v1.tiling_pb2 import ReadRegionsRequest, ReadRegionsResponse, TileSlideRequest

Regions = Sequence[tuple[Box, float]]
NO_DEADLINE_S = 1e8  # gRPC reports a call with no deadline as one with centuries left


class Tiling(Protocol):
    """Each works on behalf of the call that `context` belongs to."""

    def tile(self, request: TileSlideRequest, context: grpc.ServicerContext) -> Stream: ...

    def pictures(
        self, source: SlideSource, context: grpc.ServicerContext, regions: Regions
    ) -> list[bytes]: ...


@dataclass(frozen=True)
class LocalTiling:
    tiler: Tiler
    store: SlideStore
    models: Path | None = None

    def tile(self, request: TileSlideRequest, context: grpc.ServicerContext) -> Stream:
        return self.tiler.tile(*self._locate(request.source), load_pipeline(request.pipeline, self.models))

    def pictures(self, source: SlideSource, context: grpc.ServicerContext, regions: Regions) -> list[bytes]:
        return self.tiler.pictures(*self._locate(source), regions)

    def _locate(self, source: SlideSource) -> tuple[Path, float | None]:
        if not source.upload_id and not source.path:
            raise BadRequestError("the request names no slide; set source.upload_id or source.path")
        path = self.store.upload(source.upload_id) if source.upload_id else self.store.file(source.path)
        return path, source.mpp if source.HasField("mpp") else None


class RemoteTiling:
    def __init__(self, address: str) -> None:
        self._stub = tiling_pb2_grpc.TilingServiceStub(grpc.insecure_channel(address))

    def tile(self, request: TileSlideRequest, context: grpc.ServicerContext) -> Stream:
        return _relay(self._stub.TileSlide, request, context)

    def pictures(self, source: SlideSource, context: grpc.ServicerContext, regions: Regions) -> list[bytes]:
        request = ReadRegionsRequest(
            source=source, regions=[{**asdict(box), "mpp": mpp} for box, mpp in regions]
        )
        return [reply.jpeg for reply in _relay(self._stub.ReadRegions, request, context)]


def _relay(method: Any, request: object, context: grpc.ServicerContext) -> Generator[Any, None, None]:
    """Pass on the caller's deadline and cancellation."""
    left_s = context.time_remaining()
    call = method(request, timeout=left_s if left_s < NO_DEADLINE_S else None)
    if not context.add_callback(call.cancel):
        call.cancel()
    with calling("the tiling service"):
        yield from call


class TilingService:
    NAME = "gleason.v1.TilingService"

    def __init__(self, tiling: Tiling) -> None:
        self._tiling, self._tiles, self._regions = tiling, Gate("TileSlide"), Gate("ReadRegions")

    def register(self, server: grpc.Server) -> None:
        tiling_pb2_grpc.add_TilingServiceServicer_to_server(self, server)

    def TileSlide(self, request: TileSlideRequest, context: grpc.ServicerContext) -> Stream:
        with self._tiles(context):
            yield from self._tiling.tile(request, context)

    def ReadRegions(
        self, request: ReadRegionsRequest, context: grpc.ServicerContext
    ) -> Iterator[ReadRegionsResponse]:
        with self._regions(context):
            regions = [(Box(one.x, one.y, one.width, one.height), one.mpp) for one in request.regions]
            for jpeg in self._tiling.pictures(request.source, context, regions):
                yield ReadRegionsResponse(jpeg=jpeg)
