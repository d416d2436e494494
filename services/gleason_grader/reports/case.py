"""A case's reports: a page that links its slides, a FHIR bundle, and a table."""

from collections.abc import Mapping
from urllib.parse import quote

from gleason_grader.reports.fhir import to_fhir
from gleason_grader.reports.pages import render
from gleason_grader.reports.table import to_csv
from gleason_grader.v1.grading_pb2 import CaseResult, Finding, SlideOutcome

# A slide that failed has no finding, and comes before the benign ones.
URGENCY = (
    Finding.FINDING_CARCINOMA,
    Finding.FINDING_SUSPICIOUS,
    Finding.FINDING_UNSPECIFIED,
    Finding.FINDING_NOT_GRADABLE,
    Finding.FINDING_BENIGN,
)


def case_reports(case: CaseResult, folders: Mapping[str, str]) -> dict[str, bytes]:
    """`folders` gives, for each graded slide's name, the folder beside the page that holds its report."""
    slides = [slide for specimen in case.specimens for slide in specimen.slides]
    links = {slide: f"./{quote(folder)}/report.html" for slide, folder in folders.items()}
    page = render("case.html", case=case, slides=sorted(slides, key=_urgency), links=links)
    return {"case.html": page.encode(), "fhir.json": to_fhir(case), "results.csv": to_csv(slides)}


def _urgency(slide: SlideOutcome) -> tuple[float, ...]:
    result = slide.result
    group = result.grade_group or result.adjusted_grade_group
    return bool(slide.skipped), URGENCY.index(result.finding), -group, -result.tumor_area_mm2
