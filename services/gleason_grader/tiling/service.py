"""Tiling as the grading service sees it: in its own process, or over gRPC."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import grpc

from gleason_grader.errors import BadRequestError
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.rpc.server import Gate
from gleason_grader.rpc.status import calling
from gleason_grader.slides.store import SlideStore
from gleason_grader.tiling.stream import Stream
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.v1 import tiling_pb2_grpc
from gleason_grader.v1.tiling_pb2 import TileSlideRequest

NO_DEADLINE_S = 1e8  # gRPC reports a call with no deadline as one with centuries left


class Tiling(Protocol):
    def __call__(self, request: TileSlideRequest, context: grpc.ServicerContext) -> Stream:
        """The stream of a slide, on behalf of the call that `context` belongs to."""


@dataclass(frozen=True)
class LocalTiling:
    tiler: Tiler
    store: SlideStore
    models: Path | None = None

    def __call__(self, request: TileSlideRequest, context: grpc.ServicerContext) -> Stream:
        source = request.source
        if not source.upload_id and not source.path:
            raise BadRequestError("the request names no slide; set source.upload_id or source.path")
        path = self.store.upload(source.upload_id) if source.upload_id else self.store.file(source.path)
        mpp = source.mpp if source.HasField("mpp") else None
        return self.tiler.tile(path, mpp, load_pipeline(request.pipeline, self.models))


class RemoteTiling:
    def __init__(self, address: str) -> None:
        self._stub = tiling_pb2_grpc.TilingServiceStub(grpc.insecure_channel(address))

    def __call__(self, request: TileSlideRequest, context: grpc.ServicerContext) -> Stream:
        left_s = context.time_remaining()
        call = self._stub.TileSlide(request, timeout=left_s if left_s < NO_DEADLINE_S else None)
        if not context.add_callback(call.cancel):
            call.cancel()
        with calling("the tiling service"):
            yield from call


class TilingService:
    NAME = "gleason.v1.TilingService"

    def __init__(self, tiling: Tiling) -> None:
        self._tiling, self._gate = tiling, Gate("TileSlide")

    def register(self, server: grpc.Server) -> None:
        tiling_pb2_grpc.add_TilingServiceServicer_to_server(self, server)

    def TileSlide(self, request: TileSlideRequest, context: grpc.ServicerContext) -> Stream:
        with self._gate(context):
            yield from self._tiling(request, context)
