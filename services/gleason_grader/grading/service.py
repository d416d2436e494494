"""The public gRPC service. It stores slides' bytes, and leaves decoding them to tiling."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import grpc
from prometheus_client import Counter

from gleason_grader.errors import UnreadableSlideError
from gleason_grader.grading.grade import Updates, grade
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.rpc.server import Gate
from gleason_grader.slides.store import SlideStore
from gleason_grader.tiling.service import Tiling
from gleason_grader.v1 import grading_pb2_grpc
from gleason_grader.v1.grading_pb2 import (
    Finding,
    GetPipelineRequest,
    GetPipelineResponse,
    GradeSlideRequest,
    UploadSlideRequest,
    UploadSlideResponse,
)
from gleason_grader.v1.tiling_pb2 import TileSlideRequest

SLIDES = Counter("gleason_slides", "Slides graded.", ["pipeline", "finding", "grade_group"])
TISSUE = Counter("gleason_tissue_mm2", "Tissue graded, in square millimetres.", ["pipeline"])


class GradingService:
    NAME = "gleason.v1.GradingService"

    def __init__(self, tiling: Tiling, store: SlideStore, models: Path | None = None) -> None:
        self._tiling, self._store, self._models = tiling, store, models
        self._uploading, self._grading = Gate("UploadSlide"), Gate("GradeSlide")
        self._looking = Gate("GetPipeline")

    def register(self, server: grpc.Server) -> None:
        grading_pb2_grpc.add_GradingServiceServicer_to_server(self, server)

    def UploadSlide(
        self, requests: Iterator[UploadSlideRequest], context: grpc.ServicerContext
    ) -> UploadSlideResponse:
        with self._uploading(context):
            upload_id = self._store.add((request.file_name, request.chunk) for request in requests)
            if not context.is_active():  # a broken-off stream can end like a whole one
                self._store.remove(upload_id)
            return UploadSlideResponse(upload_id=upload_id)

    def GetPipeline(self, request: GetPipelineRequest, context: grpc.ServicerContext) -> GetPipelineResponse:
        with self._looking(context):
            found = load_pipeline(request.name, self._models)
            return GetPipelineResponse(
                name=found.name, version=found.manifest.version, sha256=found.manifest.sha256
            )

    def GradeSlide(self, request: GradeSlideRequest, context: grpc.ServicerContext) -> Updates:
        source = request.source
        with self._grading(context):
            pipeline = load_pipeline(request.pipeline, self._models)
            stream = self._tiling.tile(TileSlideRequest(source=source, pipeline=pipeline.name), context)
            pictures = partial(self._tiling.pictures, source, context)
            try:
                with closing(grade(request, stream, pictures, pipeline)) as updates:
                    for update in updates:
                        yield update
            except UnreadableSlideError:  # after any other error, the caller may try the upload again
                self._store.remove(source.upload_id)
                raise
            self._store.remove(source.upload_id)
            result = update.result
            SLIDES.labels(pipeline.name, Finding.Name(result.finding), result.grade_group or "").inc()
            TISSUE.labels(pipeline.name).inc(result.tissue_area_mm2)
