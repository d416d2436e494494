"""Between assessments and the API's messages."""

import json
from importlib.metadata import version
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from gleason_grader.pipelines.judgement import Evidence
from gleason_grader.pipelines.repository import DEFAULT_PIPELINE, Pipeline
from gleason_grader.reports.wording import NOTICE
from gleason_grader.scoring.cases import SlideGrade
from gleason_grader.scoring.findings import Assessment, Core, Finding, Focus
from gleason_grader.scoring.rules import Rule, Score
from gleason_grader.v1 import grading_pb2 as wire

DIGITS = 6  # of mm², a square micrometre
ADJUSTED_SCORES = {1: Score(3, 3), 2: Score(3, 4), 3: Score(4, 3), 4: Score(4, 4)}


def to_result(request: wire.GradeSlideRequest, evidence: Evidence, pipeline: Pipeline) -> wire.SlideResult:
    manifest, rule, slide, assessment = (
        pipeline.manifest,
        pipeline.manifest.scoring_rule,
        evidence.slide,
        evidence.assessment,
    )

    def place(focus: Focus | None) -> wire.Place | None:
        across, down = manifest.geometry.cell_um / slide.mpp_x, manifest.geometry.cell_um / slide.mpp_y
        if focus is None:
            return None
        return wire.Place(
            x_px=round(focus.column * across),
            y_px=round(focus.row * down),
            width_px=round(focus.columns * across),
            height_px=round(focus.rows * down),
        )

    return wire.SlideResult(
        slide=request.slide or request.source.path or request.source.s3_uri or request.source.upload_id,
        accession=request.accession,
        specimen=request.specimen,
        site=request.site,
        pipeline=pipeline.name,
        scoring_rule=rule.value,
        finding=f"FINDING_{assessment.finding.name}",
        **_measured(assessment, rule),
        cores=[
            wire.Core(
                place=place(core.extent),
                **_measured(core, rule),
                length_mm=round(core.length_mm, 3),
                tumor_length_mm=round(core.tumour_length_mm, 3),
                tumor_span_mm=round(core.tumour_span_mm, 3),
            )
            for core in assessment.cores
        ],
        exclusions=[
            {"cause": state.name.lower(), "area_mm2": round(area, DIGITS)}
            for state, area in assessment.excluded_mm2.items()
        ],
        review_reasons=[
            wire.ReviewReason(
                code=f"REVIEW_CODE_{reason.code.name}", message=reason.message, place=place(reason.focus)
            )
            for reason in assessment.reasons
        ],
        mpp=slide.mpp,
        mpp_overridden=slide.mpp_overridden,
        slide_sha256=slide.sha256,
        pipeline_version=manifest.version,
        pipeline_sha256=manifest.sha256,
        weights_sha256=manifest.weights_sha256,
        program_version=version("gleason-grader"),
        notice=NOTICE,
    )


def describe(pipeline: Pipeline) -> wire.GetPipelineResponse:
    return wire.GetPipelineResponse(
        name=pipeline.name,
        version=pipeline.manifest.version,
        sha256=pipeline.manifest.sha256,
        scoring_rule=pipeline.manifest.scoring_rule.value,
        is_default=pipeline.name == DEFAULT_PIPELINE,
        licence=pipeline.manifest.training.licence,
    )


def _measured(part: Assessment | Core, rule: Rule) -> dict[str, Any]:
    """The fields that a slide and a core share."""
    tumour, grade = sum(part.areas_mm2.values()), grade_fields(part.score, rule)
    return {
        **grade,
        "tissue_area_mm2": round(part.tissue_mm2, DIGITS),
        "tumor_area_mm2": round(tumour, DIGITS),
        "tumor_share": round(tumour and tumour / part.tissue_mm2, DIGITS),
        "pattern_4_percent": round(100 * part.areas_mm2[4] / tumour, DIGITS)
        if grade.get("grade_group") in (2, 3)
        else None,
        "patterns": [
            {
                "pattern": rule.name_of(pattern),
                "area_mm2": round(area, DIGITS),
                "share": round(area / tumour, DIGITS),
            }
            for pattern, area in part.areas_mm2.items()
        ],
    }


def grade_fields(score: Score | None, rule: Rule | None) -> dict[str, int]:
    if score is None:
        return {}
    if rule is Rule.ADJUSTED:
        return {"adjusted_grade_group": score.grade_group}
    return {
        "grade_group": score.grade_group,
        "primary_pattern": score.primary,
        "secondary_pattern": score.secondary,
    }


def from_result(result: wire.SlideResult) -> SlideGrade:
    """What a case needs of a slide. One with no finding has failed."""
    if not result.finding:
        return SlideGrade(Finding.NOT_GRADABLE)
    isup = Score(result.primary_pattern, result.secondary_pattern) if result.grade_group else None
    return SlideGrade(
        Finding[wire.Finding.Name(result.finding).removeprefix("FINDING_")],
        Rule(result.scoring_rule),
        ADJUSTED_SCORES.get(result.adjusted_grade_group, isup),
        [
            ({int(one.pattern[-1]): one.area_mm2 for one in core.patterns}, core.tumor_length_mm)
            for core in result.cores
        ],
    )


def to_json(result: Message) -> str:
    """One line, with the proto's field names, and zeros and empty lists spelled out."""
    return json.dumps(
        MessageToDict(result, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
    )
