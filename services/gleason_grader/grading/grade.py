"""From a slide's stream to its result. Every way of running comes through here."""

from collections.abc import Generator
from contextlib import closing

from gleason_grader.grading.result import to_result
from gleason_grader.pipelines.judgement import TiledSlide, judge
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.tiling.stream import Stream, receive
from gleason_grader.v1.grading_pb2 import GradeSlideResponse, Progress

Updates = Generator[GradeSlideResponse, None, None]


def grade(name: str, stream: Stream, pipeline: Pipeline) -> Updates:
    """Progress, and then the result."""
    with closing(receive(stream, pipeline.manifest)) as parts:
        for part in parts:
            if isinstance(part, TiledSlide):
                yield GradeSlideResponse(
                    result=to_result(name, judge(part, pipeline.manifest), part, pipeline)
                )
            else:
                yield GradeSlideResponse(progress=Progress(done_share=part))
