"""From a map of patterns to a finding: first the floor, then the rule."""

from collections.abc import Iterator, Mapping

import numpy as np

from gleason_grader.arrays import Bytes, Floats, Mask
from gleason_grader.scoring.boundary import near_boundary
from gleason_grader.scoring.cells import Cells
from gleason_grader.scoring.cores import Axis, find_cores, length_mm
from gleason_grader.scoring.exclusion import exclusions, hiding_places, unsuitable
from gleason_grader.scoring.findings import Assessment, Code, Core, Finding, Reason, State
from gleason_grader.scoring.floor import PATTERNS, Floor, Malignant
from gleason_grader.scoring.rules import Rule, decided_by_convention, score

MIN_CORE_MM2 = 0.05  # a smaller fragment is listed only if it holds tumour
EDGE_UM = 50  # cut and crushed glands at the edge mimic cancer


def assess(
    cells: Cells, states: Bytes, patterns: Bytes, cancer: Floats, floor: Floor, rule: Rule
) -> Assessment:
    """For each cell that is not glass: its `State`; its pattern, or 0; and its probability of cancer."""
    if not len(cells):
        return unsuitable(Code.NO_TISSUE)
    gradable, core_of = states == State.TISSUE, find_cores(cells)
    malignant = Malignant.of(
        cells[gradable], patterns[gradable], cancer[gradable] >= floor.probability, core_of[gradable]
    )
    is_malignant, counted = gradable & (patterns > 0), malignant.counted(floor)
    reasons: list[Reason] = []

    if counted.any() and cells.depths_um(fill_holes=True)[is_malignant][counted].max() <= EDGE_UM:
        message = f"What looks malignant lies only within {EDGE_UM} µm of the tissue's edge."
        reasons.append(Reason(Code.ONLY_AT_EDGE, message, malignant.cells[counted].largest()))
        counted[:] = False
    if areas := malignant.areas_mm2(counted):
        reasons += [
            *near_boundary(malignant, areas, floor, rule),
            *_under_floor(malignant, areas, floor, rule),
            *_further_foci(malignant, counted, areas, floor, rule),
            *_about_rules(areas, rule),
        ]
    elif not reasons and (focus := malignant.coherent(floor, malignant.patterns > 0)):
        message = f"A focus of {focus.area_mm2:.3f} mm² looks malignant, but no pattern reaches the floor."
        reasons.append(Reason(Code.FOCUS_UNDER_FLOOR, message, focus))
    reasons += hiding_places(cells, states)
    finding, why_not = _finding(bool(areas), bool(reasons), states, cells.cell_mm2)

    tumour = is_malignant.copy()
    tumour[is_malignant] = counted
    listed = {
        *np.flatnonzero(np.bincount(core_of, gradable) * cells.cell_mm2 >= MIN_CORE_MM2),
        *core_of[tumour],
    }
    cores = (
        _core(cells[own], gradable[own], tumour[own], malignant.areas_mm2(counted & own[is_malignant]), rule)
        for own in (core_of == number for number in sorted(listed))
    )
    return Assessment(
        finding=finding,
        tissue_mm2=cells[gradable].area_mm2,
        reasons=(*(unsuitable(why_not).reasons if why_not else ()), *reasons),
        score=score(areas, rule) if areas else None,
        areas_mm2=areas,
        excluded_mm2=exclusions(cells, states),
        cores=tuple(cores),
        counted=tumour,
    )


def _finding(tumour: bool, doubt: bool, states: Bytes, cell_mm2: float) -> tuple[Finding, Code | None]:
    """And why, if it is not gradable."""
    if tumour:
        return Finding.CARCINOMA, None
    if (states == State.TISSUE).mean() < 0.5:
        blurred = (states == State.BLUR).mean() > 0.25
        return Finding.NOT_GRADABLE, Code.TOO_BLURRED if blurred else Code.MOSTLY_EXCLUDED
    if doubt:
        return Finding.SUSPICIOUS, None
    if (states == State.TISSUE).sum() * cell_mm2 < MIN_CORE_MM2:
        return Finding.NOT_GRADABLE, Code.NO_TISSUE
    return Finding.BENIGN, None


def _core(cells: Cells, gradable: Mask, tumour: Mask, areas: Mapping[int, float], rule: Rule) -> Core:
    along = Axis.of(cells).positions_um(cells)
    span = (along >= along[tumour].min(initial=np.inf)) & (along <= along[tumour].max(initial=-np.inf))
    whole, summed, end_to_end = (
        length_mm(part, cells.side_um) for part in (along, along[tumour], along[span])
    )
    return Core(
        cells.focus(),
        cells[gradable].area_mm2,
        areas,
        score(areas, rule) if areas else None,
        whole,
        summed,
        end_to_end,
    )


def _under_floor(
    malignant: Malignant, areas: Mapping[int, float], floor: Floor, rule: Rule
) -> Iterator[Reason]:
    """Each uncounted pattern with a coherent focus, if it is a higher one or would change the score."""
    for pattern in (p for p in PATTERNS if p not in areas):
        if not (focus := malignant.coherent(floor, malignant.patterns == pattern)):
            continue
        # A small focus of a third pattern never shows under two-most-frequent, but matters all the same.
        by = Rule.NEEDLE_BIOPSY if rule is Rule.TWO_MOST_FREQUENT and pattern > max(areas) else rule
        would = score({**areas, pattern: focus.area_mm2}, by)
        if pattern > max(areas) or would != score(areas, rule):
            message = (
                f"A focus of pattern {rule.name_of(pattern)} ({focus.area_mm2:.3f} mm²) is under the floor. "
                f"Counted, it would make the score {rule.spell(would)}."
            )
            yield Reason(Code.PATTERN_UNDER_FLOOR, message, focus)


def _further_foci(
    malignant: Malignant, counted: Mask, areas: Mapping[int, float], floor: Floor, rule: Rule
) -> Iterator[Reason]:
    """Coherent foci of the counted patterns that lie apart from the tumour, each under the floor."""
    apart = ~counted & np.isin(malignant.patterns, list(areas)) & (malignant.focus_mm2 >= floor.focus_mm2)
    if apart.any():
        would = rule.spell(score(malignant.areas_mm2(counted | apart), rule))
        message = (
            f"A further {malignant.cells[apart].area_mm2:.2f} mm² looks malignant, in foci under the floor. "
            f"With them the score would be {would}."
        )
        yield Reason(Code.FOCUS_UNDER_FLOOR, message, malignant.cells[apart].largest())


def _about_rules(areas: Mapping[int, float], rule: Rule) -> Iterator[Reason]:
    if decided_by_convention(areas, rule):
        message = "The published rules leave this mix of patterns open; the score follows our convention."
        yield Reason(Code.SCORE_BY_CONVENTION, message)
    isup = score(areas, Rule.NEEDLE_BIOPSY)
    if rule is Rule.TWO_MOST_FREQUENT and isup != score(areas, rule):
        yield Reason(Code.RULES_DISAGREE, f"ISUP's rule for needle biopsies would make the score {isup}.")
