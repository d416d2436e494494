"""The gRPC service for single slides. It stores slides' bytes, and leaves decoding them to tiling."""

from collections.abc import Iterator
from pathlib import Path

import grpc
from prometheus_client import Counter

from gleason_grader.errors import CancelledError, UnreadableSlideError
from gleason_grader.grading.grade import Updates, grade
from gleason_grader.grading.result import describe
from gleason_grader.pipelines.repository import load_pipeline, manifests
from gleason_grader.rpc.access import CALLER
from gleason_grader.rpc.gate import TOUCHED
from gleason_grader.rpc.server import MAX_SLIDES
from gleason_grader.storage.holdings import Holdings, upload_sha256
from gleason_grader.storage.uploads import prefix_of
from gleason_grader.tiling.service import Tiling
from gleason_grader.v1 import grading_pb2 as wire
from gleason_grader.v1 import grading_pb2_grpc

SLIDES = Counter("gleason_slides", "Slides graded.", ["pipeline", "finding", "grade_group"])
TISSUE = Counter("gleason_tissue_mm2", "Tissue graded, in square millimetres.", ["pipeline"])
REVIEWS = Counter("gleason_review_reasons", "Slides graded with each review reason.", ["pipeline", "code"])


def count(result: wire.SlideResult) -> None:
    SLIDES.labels(result.pipeline, wire.Finding.Name(result.finding), result.grade_group or "").inc()
    TISSUE.labels(result.pipeline).inc(result.tissue_area_mm2)
    for code in {reason.code for reason in result.review_reasons}:
        REVIEWS.labels(result.pipeline, wire.ReviewCode.Name(code)).inc()


class GradingService:
    name = "gleason.v1.GradingService"

    def __init__(self, tiling: Tiling, holdings: Holdings, models: Path | None = None) -> None:
        self._tiling, self._holdings, self._models = tiling, holdings, models
        self.capacities = dict.fromkeys(
            ["UploadSlide", "GradeSlide", "GetPipeline", "ListPipelines"], MAX_SLIDES
        )
        self.checks = {"database": holdings.database.check_ready, "inference": tiling.check_ready}

    def register(self, server: grpc.Server) -> None:
        grading_pb2_grpc.add_GradingServiceServicer_to_server(self, server)

    def updates(self, request: wire.GradeSlideRequest, context: grpc.ServicerContext | None) -> Updates:
        pipeline = load_pipeline(request.pipeline, self._models)
        with self._tiling.read(request.source, pipeline.name, context) as (stream, pictures):
            yield from grade(request, stream, pictures, pipeline)

    def UploadSlide(
        self, requests: Iterator[wire.UploadSlideRequest], context: grpc.ServicerContext
    ) -> wire.UploadSlideResponse:
        chunks = ((request.file_name, request.chunk) for request in requests)
        upload_id = self._holdings.upload(CALLER.get().group, chunks)
        if not context.is_active():  # a broken-off stream can end like a whole one
            self._holdings.discard(prefix_of(upload_id))
            raise CancelledError("the caller broke off")
        TOUCHED.get()["upload_id"] = upload_id
        return wire.UploadSlideResponse(upload_id=upload_id)

    def GradeSlide(self, request: wire.GradeSlideRequest, context: grpc.ServicerContext) -> Updates:
        if upload_id := request.source.upload_id:
            with self._holdings.database.begin() as db:
                upload_sha256(db, CALLER.get().group, upload_id)
            TOUCHED.get()["upload_id"] = upload_id
        spent = False  # after other errors, the caller may try the upload again
        try:
            for update in self.updates(request, context):
                yield update
            count(update.result)
            TOUCHED.get()["slide_sha256"], spent = update.result.slide_sha256, True
        except UnreadableSlideError:
            spent = True
            raise
        finally:
            if upload_id and spent:
                self._holdings.discard(prefix_of(upload_id))

    def GetPipeline(self, request: wire.GetPipelineRequest, _: object) -> wire.GetPipelineResponse:
        return describe(load_pipeline(request.name, self._models))

    def ListPipelines(self, request: wire.ListPipelinesRequest, _: object) -> wire.ListPipelinesResponse:
        found = (load_pipeline(name, self._models) for name in sorted(manifests(self._models)))
        return wire.ListPipelinesResponse(pipelines=map(describe, found))
