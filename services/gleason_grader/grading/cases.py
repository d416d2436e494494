"""Cases: read from a table, and rolled up once their slides are graded."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from gleason_grader.errors import GleasonError
from gleason_grader.grading.result import from_result, grade_fields
from gleason_grader.reports.wording import NOTICE
from gleason_grader.scoring.cases import summarise_case, summarise_specimen
from gleason_grader.tables import Row, read_table
from gleason_grader.v1.grading_pb2 import CaseResult, Finding, SlideOutcome

H_AND_E = re.compile(r"h(a?ematoxylin)?\W*(and\W*)?e(osin)?\b", re.IGNORECASE)
LIKE_H_AND_E = re.compile(r"(?<![a-z])h[\W_n]*(and\W*)?es?(?![a-z])|eosin|matox", re.IGNORECASE)
CORES = {str(count): count for count in range(1, 51)}


@dataclass(frozen=True)
class CaseSlide:
    """A row of the table."""

    accession: str
    subject: str
    specimen: str
    site: str
    cores_taken: int
    name: str
    path: Path
    mpp: float | None
    other_stain: str  # empty for H&E


def read_cases(table: Path) -> dict[str, list[CaseSlide]]:
    """By accession. Rows that contradict each other are refused, since a slide could go to the wrong man."""
    cases: dict[str, list[CaseSlide]] = defaultdict(list)
    stated: dict[tuple[object, ...], tuple[object, int]] = {}
    for row in read_table(table, "accession", "specimen", "site", "cores_taken", "slide", "stain"):
        slide = _slide(row)
        for what, key, value in (
            ("spelling of the accession", (slide.accession.casefold(),), slide.accession),
            ("subject", (slide.accession,), slide.subject),
            (
                "site or number of cores",
                (slide.accession, slide.specimen.casefold()),
                (slide.specimen, slide.site, slide.cores_taken),
            ),
            ("place for this slide", (slide.path.resolve(),), row.line),
        ):
            first, line = stated.setdefault((what, *key), (value, row.line))
            if first != value:
                raise row.error(f"line {line} gives another {what}; make them agree, or remove one")
        cases[slide.accession].append(slide)
    return cases


def _slide(row: Row) -> CaseSlide:
    for column in ("accession", "specimen"):
        if not row[column]:
            raise row.error(f"{column} is empty; give it in every row")
    stain = row["stain"]
    match = H_AND_E.fullmatch(stain)
    if not match and (not stain or LIKE_H_AND_E.search(stain)):  # skipping an H&E slide could hide a cancer
        raise row.error(f"stain is {stain!r}; write H&E, or the name of another stain")
    return CaseSlide(
        accession=row["accession"],
        subject=row["subject"],
        specimen=row["specimen"],
        site=row["site"],
        cores_taken=row.choice("cores_taken", CORES),
        name=row["slide"],
        path=row.path("slide"),
        mpp=row.mpp(),
        other_stain="" if match else stain,
    )


def roll_up(slides: list[CaseSlide], outcomes: list[SlideOutcome]) -> CaseResult:
    if len({outcome.result.pipeline_sha256 for outcome in outcomes if outcome.result.finding}) > 1:
        raise GleasonError("the pipeline changed while the case was graded; run it again")
    by_specimen = defaultdict(list)
    for slide, outcome in zip(slides, outcomes, strict=True):
        by_specimen[slide.specimen, slide.site, slide.cores_taken].append(outcome)
    case, summaries = CaseResult(accession=slides[0].accession, subject=slides[0].subject, notice=NOTICE), []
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
