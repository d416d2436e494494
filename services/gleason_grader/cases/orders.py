"""What a case may ask for, and what its slides' outcomes add up to."""

import re
from collections import defaultdict
from collections.abc import Sequence

from gleason_grader.errors import BadRequestError, TooLargeError
from gleason_grader.grading.api import Names
from gleason_grader.grading.result import from_result, grade_fields
from gleason_grader.reports.wording import NOTICE
from gleason_grader.scoring.cases import summarise_case, summarise_specimen
from gleason_grader.slides.slide import check_mpp
from gleason_grader.v1.cases_pb2 import Order, OrderedSlide
from gleason_grader.v1.grading_pb2 import (
    CaseResult,
    Finding,
    GradeSlideRequest,
    SlideOutcome,
    SlideResult,
    SlideSource,
)

H_AND_E = re.compile(r"h(a?ematoxylin)?\W*(and\W*)?e(osin)?\b", re.IGNORECASE)
LIKE_H_AND_E = re.compile(r"(?<![a-z])h[\W_n]*(and\W*)?es?(?![a-z])|eosin|matox", re.IGNORECASE)
MAX_CASE_SLIDES, MAX_CORES, MAX_TEXT = 200, 50, 256


def is_h_and_e(stain: str) -> bool:
    """Skipping an H&E slide could hide a cancer, so a name that is nearly that is refused."""
    if H_AND_E.fullmatch(stain.strip()):
        return True
    if not stain.strip() or LIKE_H_AND_E.search(stain):
        raise BadRequestError(f"stain is {stain!r}; write H&E, or the name of another stain")
    return False


def check_order(order: Order) -> None:
    if len(order.slides) > MAX_CASE_SLIDES:
        raise TooLargeError(f"a case is limited to {MAX_CASE_SLIDES} slides; split it by specimen")
    check_text(accession=order.accession)
    check_text(subject=order.subject, required=False)
    specimens: dict[str, tuple[object, ...]] = {}
    seen: set[object] = set()
    for number, slide in enumerate(order.slides):
        try:
            check_text(slide=slide.slide, specimen=slide.specimen, stain=slide.stain)
            check_text(site=slide.site, required=False)
            stated = slide.specimen, slide.site, slide.cores_taken
            if not 1 <= slide.cores_taken <= MAX_CORES:
                raise BadRequestError(f"cores_taken must be from 1 to {MAX_CORES}")
            if specimens.setdefault(slide.specimen.strip().casefold(), stated) != stated:
                raise BadRequestError(
                    "its specimen has another spelling, site or cores_taken; make them agree"
                )
            own: set[object] = {slide.slide}
            if is_h_and_e(slide.stain):
                check_source(slide.source)
                own.add((slide.source.upload_id, slide.source.path, slide.source.s3_uri))
            if own & seen:
                raise BadRequestError("an earlier slide has its name or source; give each its own")
            seen |= own
        except BadRequestError as error:
            raise BadRequestError(f"slides[{number}]: {error}") from error
    if not order.slides:
        raise BadRequestError("the case has no slides; add them to order.slides")


def check_text(required: bool = True, **fields: str) -> None:
    for name, text in fields.items():
        if len(text) > MAX_TEXT or (required and not text.strip()):
            raise BadRequestError(f"{name} must be of {int(required)} to {MAX_TEXT} characters")


def check_source(source: SlideSource) -> None:
    if not (source.upload_id or source.path or source.s3_uri):
        raise BadRequestError("it names no slide; set source.upload_id, path or s3_uri")
    check_mpp(source.mpp if source.HasField("mpp") else None)


def names(order: Order, slide: OrderedSlide) -> Names:
    return {
        "slide": slide.slide,
        "accession": order.accession,
        "specimen": slide.specimen,
        "site": slide.site,
    }


def request_for(order: Order, slide: OrderedSlide) -> GradeSlideRequest:
    return GradeSlideRequest(
        source=slide.source, pipeline=order.pipeline, reports=True, **names(order, slide)
    )


def not_graded(order: Order, slide: OrderedSlide, error: str = "") -> SlideOutcome:
    """With no error, because it has another stain."""
    skipped = "" if error else f"stained with {slide.stain}"
    return SlideOutcome(result=SlideResult(**names(order, slide)), error=error, skipped=skipped)


def roll_up(order: Order, outcomes: Sequence[SlideOutcome]) -> CaseResult:
    by_specimen = defaultdict(list)
    for slide, outcome in zip(order.slides, outcomes, strict=True):
        by_specimen[slide.specimen, slide.site, slide.cores_taken].append(outcome)
    case, summaries = CaseResult(accession=order.accession, subject=order.subject, notice=NOTICE), []
    for (specimen, site, cores_taken), own in by_specimen.items():
        summary = summarise_specimen([from_result(one.result) for one in own if not one.skipped], cores_taken)
        summaries.append(summary)
        case.specimens.add(
            specimen=specimen,
            site=site,
            cores_taken=cores_taken,
            finding=f"FINDING_{summary.finding.name}",
            incomplete=summary.incomplete,
            highest=grade_fields(summary.highest, summary.rule),
            tumor_length_mm=summary.tumour_length_mm,
            slides=own,
        )
    whole = summarise_case(summaries)
    case.MergeFrom(
        CaseResult(
            finding=f"FINDING_{whole.finding.name}",
            incomplete=whole.incomplete,
            highest=grade_fields(whole.highest, whole.rule),
            overall=grade_fields(whole.global_score, whole.rule),
            positive_specimens=sum(one.finding == Finding.FINDING_CARCINOMA for one in case.specimens),
        )
    )
    return case
