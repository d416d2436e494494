"""The noise floor: which of a model's tumour cells count. The rules of scoring come after it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gleason_grader.arrays import Bytes, Floats, Ints, Mask
from gleason_grader.scoring.cells import Cells
from gleason_grader.scoring.findings import Focus

PATTERNS = (3, 4, 5)


@dataclass(frozen=True)
class Floor:
    focus_mm2: float  # from this connected area, tumour under the floor is still pointed out
    area_mm2: Mapping[int, float]  # the connected area from which each pattern counts
    share: float = 0  # of a core's gradable tissue, from which a pattern counts
    probability: float = 0  # of cancer, from which a cell is sure enough to make up a focus


@dataclass(frozen=True)
class Malignant:
    """The cells that a model calls cancer, and what the floor needs to know of each."""

    cells: Cells
    patterns: Bytes
    sure: Mask
    tumours: Ints  # its connected piece, of any patterns
    focus_mm2: Floats  # the area of its connected piece of sure cells of its own pattern
    core_share: Floats  # of its core's tissue, the share that has its pattern

    @classmethod
    def of(cls, tissue: Cells, patterns: Bytes, sure: Mask, cores: Ints) -> "Malignant":
        """`patterns` holds 3, 4, 5 or 0 for each cell of tissue, and `cores` the number of its core."""
        focus_mm2, core_share, chosen = np.zeros(len(tissue)), np.zeros(len(tissue)), patterns > 0
        for own in (patterns == pattern for pattern in PATTERNS):
            foci = tissue[own & sure].pieces()
            focus_mm2[own & sure] = np.bincount(foci)[foci] * tissue.cell_mm2
            core_share[own] = np.bincount(cores, own)[cores[own]] / np.bincount(cores)[cores[own]]
        return cls(
            tissue[chosen],
            patterns[chosen],
            sure[chosen],
            tissue[chosen].pieces(),
            focus_mm2[chosen],
            core_share[chosen],
        )

    def counted(self, floor: Floor) -> Mask:
        """The cells of each pattern that counts, in the tumours that hold a focus over the floor.

        The floor keeps stray cells from making a cancer or raising its grade. Within a tumour that is over
        it, pattern 3 can do neither, so it needs only a coherent focus.
        """
        least_mm2 = np.array([floor.area_mm2.get(pattern, 0) for pattern in range(6)])[self.patterns]
        enough = self.core_share >= floor.share
        over = enough & (self.focus_mm2 >= least_mm2)
        within = enough & np.isin(self.tumours, self.tumours[over])
        lower = within & (self.patterns == 3) & (self.focus_mm2 >= floor.focus_mm2)
        return within & np.isin(self.patterns, self.patterns[over | lower])

    def coherent(self, floor: Floor, chosen: Mask) -> Focus | None:
        """Among the chosen cells, the focus to point out: a small one if it is sure, or else a large one."""
        if (focus := self.cells[chosen & self.sure].largest()).area_mm2 >= floor.focus_mm2:
            return focus
        focus = self.cells[chosen].largest()
        return focus if focus.area_mm2 >= max([floor.focus_mm2, *floor.area_mm2.values()]) else None

    def areas_mm2(self, chosen: Mask) -> dict[int, float]:
        counts = np.bincount(self.patterns[chosen]).tolist()
        return {pattern: count * self.cells.cell_mm2 for pattern, count in enumerate(counts) if count}
