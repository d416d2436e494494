"""An assessment as the API's message, and that as JSON."""

import json
from importlib.metadata import version
from typing import Any

from google.protobuf.json_format import MessageToDict

from gleason_grader.pipelines.judgement import TiledSlide
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.scoring.findings import Assessment, Core, Focus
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

    def graded(part: Assessment | Core) -> dict[str, Any]:
        """The fields that a slide and a core share."""
        fields: dict[str, Any] = {
            "tissue_area_mm2": round(part.tissue_mm2, AREA_DIGITS),
            "tumor_area_mm2": round(sum(part.areas_mm2.values()), AREA_DIGITS),
            "patterns": [
                PatternArea(pattern=rule.name_of(p), area_mm2=round(area, AREA_DIGITS))
                for p, area in part.areas_mm2.items()
            ],
        }
        if part.score and rule is Rule.ADJUSTED:
            fields |= {"adjusted_grade_group": part.score.grade_group}
        elif score := part.score:
            fields |= {
                "grade_group": score.grade_group,
                "primary_pattern": score.primary,
                "secondary_pattern": score.secondary,
            }
        return fields

    return SlideResult(
        slide=name,
        pipeline=pipeline.name,
        scoring_rule=rule.value,
        finding=f"FINDING_{assessment.finding.name}",
        **graded(assessment),
        cores=[{"place": place(core.extent), **graded(core)} for core in assessment.cores],
        exclusions=[
            {"cause": state.name.lower(), "area_mm2": round(area, AREA_DIGITS)}
            for state, area in assessment.excluded_mm2.items()
        ],
        pipeline_sha256=manifest.sha256,
        review_reasons=[
            ReviewReason(code=f"REVIEW_CODE_{r.code.name}", message=r.message, place=place(r.focus))
            for r in assessment.reasons
        ],
        mpp=slide.mpp,
        mpp_overridden=slide.mpp_overridden,
        slide_sha256=slide.sha256,
        pipeline_version=manifest.version,
        weights_sha256=manifest.weights_sha256,
        program_version=version("gleason-grader"),
        notice=NOTICE,
    )


def to_json(result: SlideResult) -> str:
    """One line, with the proto's field names, and zeros and empty lists spelled out."""
    fields = MessageToDict(
        result, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return json.dumps(fields)
