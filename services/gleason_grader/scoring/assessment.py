"""From a map of patterns to a finding: first the floor, then the rule."""

from collections.abc import Iterator, Mapping

from gleason_grader.arrays import Bytes
from gleason_grader.scoring.boundary import near_boundary
from gleason_grader.scoring.findings import Assessment, Code, Finding, Reason
from gleason_grader.scoring.floor import PATTERNS, Floor, Foci, over_floor
from gleason_grader.scoring.rules import Rule, decided_by_convention, score


def assess(patterns: Bytes, cell_mm2: float, tissue_mm2: float, floor: Floor, rule: Rule) -> Assessment:
    """`patterns` holds 3, 4 or 5 for each tumour cell, and 0 for every other."""
    if not tissue_mm2:
        reason = Reason(Code.NO_TISSUE, "No stained tissue was found. Check the scan and its resolution.")
        return Assessment(Finding.NOT_GRADABLE, 0, (reason,))
    if areas := over_floor(patterns, cell_mm2, tissue_mm2, floor):
        reasons = (
            *near_boundary(patterns, cell_mm2, tissue_mm2, areas, floor, rule),
            *_under_floor(patterns, cell_mm2, areas, floor, rule),
            *_about_rules(areas, rule),
        )
        return Assessment(Finding.CARCINOMA, tissue_mm2, reasons, score(areas, rule), areas)
    focus = Foci.of(patterns > 0, cell_mm2).largest
    if focus.area_mm2 >= floor.focus_mm2:
        message = f"A focus of {focus.area_mm2:.3f} mm² looks malignant, but no pattern reaches the floor."
        return Assessment(Finding.SUSPICIOUS, tissue_mm2, (Reason(Code.FOCUS_UNDER_FLOOR, message, focus),))
    return Assessment(Finding.BENIGN, tissue_mm2)


def _under_floor(
    patterns: Bytes, cell_mm2: float, areas: Mapping[int, float], floor: Floor, rule: Rule
) -> Iterator[Reason]:
    """Each uncounted pattern with a coherent focus, if it is a higher one or would change the score."""
    for pattern in (p for p in PATTERNS if p not in areas):
        focus = Foci.of(patterns == pattern, cell_mm2).largest
        # A small focus of a third pattern never shows under two-most-frequent, but matters all the same.
        by = Rule.NEEDLE_BIOPSY if rule is Rule.TWO_MOST_FREQUENT and pattern > max(areas) else rule
        would = score({**areas, pattern: focus.area_mm2}, by)
        if focus.area_mm2 >= floor.focus_mm2 and (pattern > max(areas) or would != score(areas, rule)):
            message = (
                f"A focus of pattern {rule.name_of(pattern)} ({focus.area_mm2:.3f} mm²) is under the floor. "
                f"Counted, it would make the score {rule.spell(would)}."
            )
            yield Reason(Code.PATTERN_UNDER_FLOOR, message, focus)


def _about_rules(areas: Mapping[int, float], rule: Rule) -> Iterator[Reason]:
    if decided_by_convention(areas, rule):
        message = "The published rules leave this mix of patterns open; the score follows our convention."
        yield Reason(Code.SCORE_BY_CONVENTION, message)
    isup = score(areas, Rule.NEEDLE_BIOPSY)
    if rule is Rule.TWO_MOST_FREQUENT and isup != score(areas, rule):
        yield Reason(Code.RULES_DISAGREE, f"ISUP's rule for needle biopsies would make the score {isup}.")
