"""Whether a slightly different reading of the same slide would give another grade group."""

from collections.abc import Iterator, Mapping
from itertools import permutations

from gleason_grader.arrays import Bytes
from gleason_grader.scoring.findings import Code, Reason
from gleason_grader.scoring.floor import Floor, over_floor
from gleason_grader.scoring.rules import Rule, score

FLOOR_FACTOR = 2  # either way
SHARE_SHIFT = 0.1  # of the tumour, from one pattern to another


def near_boundary(
    patterns: Bytes, cell_mm2: float, tissue_mm2: float, areas: Mapping[int, float], floor: Floor, rule: Rule
) -> Iterator[Reason]:
    readings = list(_shifted(areas))
    for factor in (1 / FLOOR_FACTOR, FLOOR_FACTOR):
        moved = Floor(
            floor.focus_mm2, {p: a * factor for p, a in floor.area_mm2.items()}, floor.share * factor
        )
        readings.append(over_floor(patterns, cell_mm2, tissue_mm2, moved))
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
