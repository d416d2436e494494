"""Results as CSV, a row a slide."""

import csv
import io
from collections.abc import Iterable

from gleason_grader.v1.grading_pb2 import Finding, ReviewCode, SlideOutcome

FIRST = ("accession", "specimen", "site", "slide")
GRADES = ("grade_group", "primary_pattern", "secondary_pattern", "adjusted_grade_group", "pattern_4_percent")
MEASURES = ("tissue_area_mm2", "tumor_area_mm2", "scoring_rule", "pipeline", "slide_sha256", "notice")


def to_csv(outcomes: Iterable[SlideOutcome]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, [*FIRST, "finding", "problem", *GRADES, "longest_tumor_mm", "review", *MEASURES]
    )
    writer.writeheader()
    for outcome in outcomes:
        result = outcome.result
        row = {"problem": outcome.error or outcome.skipped, **{name: getattr(result, name) for name in FIRST}}
        if result.finding:
            row |= {name: getattr(result, name) for name in (*MEASURES, *filter(result.HasField, GRADES))}
            row["finding"] = Finding.Name(result.finding).removeprefix("FINDING_").lower()
            row["longest_tumor_mm"] = max((core.tumor_length_mm for core in result.cores), default=0)
            row["review"] = " ".join(
                ReviewCode.Name(r.code).removeprefix("REVIEW_CODE_") for r in result.review_reasons
            )
        writer.writerow({name: _inert(value) for name, value in row.items()})
    return text.getvalue().encode("utf-8-sig")  # with the mark, or Excel takes another encoding


def _inert(value: object) -> object:
    """A spreadsheet would run such a text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in set("=+-@") else value
