"""From a slide's stream to its result. Every way of running comes through here."""

from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING

from gleason_grader.errors import UnavailableError
from gleason_grader.grading.result import to_result
from gleason_grader.pipelines.judgement import TiledSlide, judge
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.stages import stage
from gleason_grader.storage import chunked
from gleason_grader.tiling.stream import Stream, receive
from gleason_grader.v1.grading_pb2 import (
    GradeSlideRequest,
    GradeSlideResponse,
    Progress,
    ReportChunk,
    SlideResult,
)

if TYPE_CHECKING:
    from gleason_grader.reports.slide import Pictures

Updates = Generator[GradeSlideResponse, None, None]


def grade(request: GradeSlideRequest, stream: Stream, pictures: "Pictures", pipeline: Pipeline) -> Updates:
    """Progress, any reports, and last the result."""
    with closing(receive(stream, pipeline.manifest)) as parts:
        for part in parts:
            if isinstance(part, TiledSlide):
                with stage("score"):
                    evidence = judge(part, pipeline.manifest)
            else:
                yield GradeSlideResponse(progress=Progress(done_share=part))
    result = to_result(request, evidence, pipeline)
    if request.reports:
        from gleason_grader.reports.slide import slide_reports

        with stage("report"):
            reports = slide_reports(evidence, result, pipeline.manifest, pictures)
        for name, content in reports.items():
            for chunk in chunked(content):
                yield GradeSlideResponse(report=ReportChunk(file_name=name, chunk=chunk))
    yield GradeSlideResponse(result=result)


def collect(
    updates: Updates, progress: Callable[[float], object] | None
) -> tuple[SlideResult, dict[str, bytes]]:
    """The result, and the reports by name."""
    result, chunks = None, defaultdict(list)
    with closing(updates):
        for update in updates:
            if update.HasField("result"):
                result = update.result
            elif update.HasField("report"):
                chunks[update.report.file_name].append(update.report.chunk)
            elif progress:
                progress(update.progress.done_share)
    if result is None:
        raise UnavailableError("the server gave no result; try again")
    return result, {name: b"".join(parts) for name, parts in chunks.items()}
