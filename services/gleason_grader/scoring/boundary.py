"""Whether a slightly different reading of the same slide would give another grade group."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations

from gleason_grader.scoring.findings import Code, Reason
from gleason_grader.scoring.floor import Floor, Malignant
from gleason_grader.scoring.rules import Rule, score

FLOOR_FACTOR = 2  # either way
SHARE_SHIFT = 0.1  # of the tumour, from one pattern to another


def near_boundary(
    malignant: Malignant, areas: Mapping[int, float], floor: Floor, rule: Rule
) -> Iterator[Reason]:
    readings = list(_shifted(areas))
    for factor in (1 / FLOOR_FACTOR, FLOOR_FACTOR):
        areas_mm2 = {pattern: area * factor for pattern, area in floor.area_mm2.items()}
        moved = replace(floor, area_mm2=areas_mm2, share=floor.share * factor)
        readings.append(malignant.areas_mm2(malignant.counted(moved)))
    given = score(areas, rule).grade_group
    scores = [score(reading, rule) for reading in readings if reading]
    others = sorted({rule.spell(s) for s in scores if s.grade_group != given})
    if others := others + ["suspicious only"] * (not all(readings)):
        message = f"The grade is near a boundary: a small change would make it {' or '.join(others)}."
        yield Reason(Code.NEAR_BOUNDARY, message)


def _shifted(areas: Mapping[int, float]) -> Iterator[dict[int, float]]:
    for giver, taker in permutations(areas, 2):
        moved = min(areas[giver], SHARE_SHIFT * sum(areas.values()))
        yield {**areas, giver: areas[giver] - moved, taker: areas[taker] + moved}
