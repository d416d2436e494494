"""From a slide's stream to its result. Every way of running comes through here."""

from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING

from gleason_grader.grading.result import to_result
from gleason_grader.pipelines.judgement import TiledSlide, judge
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.tiling.stream import Stream, receive
from gleason_grader.v1.grading_pb2 import GradeSlideRequest, GradeSlideResponse, Progress, ReportChunk

if TYPE_CHECKING:
    from gleason_grader.reports.slide import Pictures

Updates = Generator[GradeSlideResponse, None, None]
CHUNK_BYTES = 2**20


def grade(request: GradeSlideRequest, stream: Stream, pictures: "Pictures", pipeline: Pipeline) -> Updates:
    """Progress, any reports, and last the result."""
    with closing(receive(stream, pipeline.manifest)) as parts:
        for part in parts:
            if isinstance(part, TiledSlide):
                evidence = judge(part, pipeline.manifest)
            else:
                yield GradeSlideResponse(progress=Progress(done_share=part))
    result = to_result(request, evidence, pipeline)
    if request.reports:
        from gleason_grader.reports.slide import slide_reports

        for name, content in slide_reports(evidence, result, pipeline.manifest, pictures).items():
            for start in range(0, len(content), CHUNK_BYTES):
                yield GradeSlideResponse(
                    report=ReportChunk(file_name=name, chunk=content[start : start + CHUNK_BYTES])
                )
    yield GradeSlideResponse(result=result)
