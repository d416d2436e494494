"""From the area of each pattern to a Gleason score and grade group."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

MINOR_SHARE = 0.05  # of the tumour: a lower pattern under this is not scored (ISUP 2014)
ROUNDING = 1e-9  # so that exactly 5% is kept, whatever the unit of area


@dataclass(frozen=True)
class Score:
    primary: int
    secondary: int

    @property
    def grade_group(self) -> int:
        total = self.primary + self.secondary
        if total == 7:
            return 2 if self.primary == 3 else 3
        return {6: 1, 8: 4, 9: 5, 10: 5}[total]

    def __str__(self) -> str:
        return f"{self.primary}+{self.secondary}"


class Rule(StrEnum):
    NEEDLE_BIOPSY = "needle-biopsy"  # ISUP 2014 and 2019
    TWO_MOST_FREQUENT = "two-most-frequent"  # Hammouda et al. 2021
    ADJUSTED = "adjusted"  # Lucas et al. 2019: 4 stands for "4 or 5", so its groups are not ISUP's

    def name_of(self, pattern: int) -> str:
        return ">=4" if self is Rule.ADJUSTED and pattern >= 4 else str(pattern)

    def spell(self, score: Score) -> str:
        return f"{self.name_of(score.primary)}+{self.name_of(score.secondary)}"


def score(areas: Mapping[int, float], rule: Rule) -> Score:
    """The score of a tumour with these areas of patterns 3, 4 and 5. A tie goes to the higher pattern."""
    if rule is Rule.ADJUSTED:
        areas = {3: areas.get(3, 0), 4: areas.get(4, 0) + areas.get(5, 0)}
    primary, *others = sorted((p for p in areas if areas[p] > 0), key=lambda p: (areas[p], p), reverse=True)
    if rule is Rule.NEEDLE_BIOPSY:
        minor = (MINOR_SHARE - ROUNDING) * sum(areas.values())
        others = sorted((p for p in others if p > primary or areas[p] >= minor), reverse=True)
    return Score(primary, others[0] if others else primary)


def decided_by_convention(areas: Mapping[int, float], rule: Rule) -> bool:
    """Whether the score rests on a choice of ours where the published rules are silent."""
    given = score(areas, rule)
    ties_to_lower = score({p: area * (1 - p * ROUNDING / 10) for p, area in areas.items()}, rule)
    two_lower = rule is Rule.NEEDLE_BIOPSY and given.primary == 5 and all(areas.get(p) for p in (3, 4))
    return two_lower or ties_to_lower != given
