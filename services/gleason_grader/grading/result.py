"""An assessment as the API's message, and that as JSON."""

import json
from importlib.metadata import version

from google.protobuf.json_format import MessageToDict

from gleason_grader.pipelines.judgement import TiledSlide
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.scoring.findings import Assessment, Focus
from gleason_grader.scoring.rules import Rule
from gleason_grader.v1.grading_pb2 import PatternArea, Place, ReviewReason, SlideResult

NOTICE = "For research use only. Not a medical device. This result awaits review by a pathologist."
AREA_DIGITS = 6  # a square micrometre


def to_result(name: str, assessment: Assessment, slide: TiledSlide, pipeline: Pipeline) -> SlideResult:
    manifest, rule = pipeline.manifest, pipeline.manifest.scoring_rule

    def place(focus: Focus | None) -> Place | None:
        if focus is None:
            return None
        across, down = manifest.geometry.cell_um / slide.mpp_x, manifest.geometry.cell_um / slide.mpp_y
        return Place(
            x_px=round(focus.column * across),
            y_px=round(focus.row * down),
            width_px=round(focus.columns * across),
            height_px=round(focus.rows * down),
        )

    result = SlideResult(
        slide=name,
        pipeline=pipeline.name,
        scoring_rule=rule.value,
        finding=f"FINDING_{assessment.finding.name}",
        tissue_area_mm2=round(assessment.tissue_mm2, AREA_DIGITS),
        tumor_area_mm2=round(sum(assessment.areas_mm2.values()), AREA_DIGITS),
        patterns=[
            PatternArea(pattern=rule.name_of(pattern), area_mm2=round(area, AREA_DIGITS))
            for pattern, area in assessment.areas_mm2.items()
        ],
        review_reasons=[
            ReviewReason(code=f"REVIEW_CODE_{r.code.name}", message=r.message, place=place(r.focus))
            for r in assessment.reasons
        ],
        mpp=slide.mpp,
        slide_sha256=slide.sha256,
        pipeline_version=manifest.version,
        weights_sha256=manifest.weights_sha256,
        program_version=version("gleason-grader"),
        notice=NOTICE,
    )
    if assessment.score and rule is Rule.ADJUSTED:
        result.adjusted_grade_group = assessment.score.grade_group
    elif score := assessment.score:
        result.grade_group = score.grade_group
        result.primary_pattern, result.secondary_pattern = score.primary, score.secondary
    return result


def to_json(result: SlideResult) -> str:
    """One line, with the proto's field names, and zeros and empty lists spelled out."""
    fields = MessageToDict(
        result, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return json.dumps(fields)
