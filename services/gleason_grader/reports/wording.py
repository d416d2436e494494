"""How results are put in words, wherever a person reads them."""

from gleason_grader.v1.grading_pb2 import CaseResult, Core, Finding, Grade, SlideResult

NOTICE = "For research use only. Not a medical device. This result awaits review by a pathologist."
NOT_ASSESSED = (
    "Not assessed: cribriform growth, intraductal carcinoma, perineural invasion, high-grade PIN, "
    "extraprostatic extension, other tumour types, treatment effect, and whether the tissue is prostate."
)
HEADLINES = {
    Finding.FINDING_BENIGN: "No carcinoma detected by the model",
    Finding.FINDING_SUSPICIOUS: "Suspicious",
    Finding.FINDING_CARCINOMA: "Carcinoma",
    Finding.FINDING_NOT_GRADABLE: "Not gradable",
}
# The College of American Pathologists' bins, by their upper edge.
PATTERN_4_BINS = {
    2: {5: "≤5%", 10: "6–10%", 20: "11–20%", 30: "21–30%", 40: "31–40%", 100: ">40%"},
    3: {60: "<61%", 70: "61–70%", 80: "71–80%", 90: "81–90%", 100: ">90%"},
}


def grade(part: SlideResult | Core | Grade) -> str:
    """Empty if there is none."""
    if part.adjusted_grade_group:
        return f"adjusted group {part.adjusted_grade_group} of 4 (not an ISUP grade group)"
    first, second = part.primary_pattern, part.secondary_pattern
    return (
        f"Gleason {first}+{second}={first + second}, ISUP grade group {part.grade_group}"
        if part.grade_group
        else ""
    )


def shares(part: SlideResult | Core) -> str:
    return ", ".join(f"{one.share:.0%} pattern {one.pattern}" for one in part.patterns)


def pattern_4_bin(part: SlideResult | Core) -> str:
    """For grade groups 2 and 3; else empty."""
    bins = PATTERN_4_BINS.get(part.grade_group, {})
    return next((name for top, name in bins.items() if part.pattern_4_percent <= top), "")


def conclusion(case: CaseResult) -> str:
    parts = ["Incomplete: not every H&E slide was graded"] if case.incomplete else []
    parts.append(HEADLINES[case.finding])
    if case.finding == Finding.FINDING_CARCINOMA:
        parts += [f"Highest: {grade(case.highest)}", f"Global: {grade(case.overall)}"]
    parts.append(f"{case.positive_specimens} of {len(case.specimens)} specimens positive")
    if skipped := sum(bool(slide.skipped) for specimen in case.specimens for slide in specimen.slides):
        parts.append(f"Slides skipped as not H&E: {skipped}")
    return ". ".join(parts) + "."
