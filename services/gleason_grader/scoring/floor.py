"""The noise floor: which of a model's tumour cells count. The rules of scoring come after it."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from gleason_grader.arrays import Bytes, Floats, Ints, Mask
from gleason_grader.scoring.findings import Focus

PATTERNS = (3, 4, 5)


@dataclass(frozen=True)
class Floor:
    focus_mm2: float  # from this connected area, tumour under the floor is still pointed out
    area_mm2: Mapping[int, float]  # the connected area from which each pattern counts
    share: float = 0  # of the tissue, from which a pattern counts


@dataclass(frozen=True)
class Foci:
    """The connected pieces of a mask. Piece 0 is the background, with no area."""

    labels: Ints
    boxes: Ints
    areas_mm2: Floats

    @classmethod
    def of(cls, mask: Mask, cell_mm2: float) -> "Foci":
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        stats[0] = 0
        return cls(
            labels.astype(np.int32, copy=False), stats[:, :4].astype(int), stats[:, 4] * float(cell_mm2)
        )

    @property
    def largest(self) -> Focus:
        index = self.areas_mm2.argmax()
        return Focus(float(self.areas_mm2[index]), *self.boxes[index].tolist())


def over_floor(patterns: Bytes, cell_mm2: float, tissue_mm2: float, floor: Floor) -> dict[int, float]:
    """The area of each pattern that counts, within the tumours that hold a focus over the floor."""
    tumours = Foci.of(patterns > 0, cell_mm2)
    confirmed = np.zeros(len(tumours.areas_mm2), bool)
    tumour_of: dict[int, Ints] = {}  # for each cell of a pattern that counts
    for pattern in PATTERNS:
        cells = patterns == pattern
        foci = Foci.of(cells, cell_mm2)
        large = foci.areas_mm2[foci.labels[cells]] >= floor.area_mm2.get(pattern, 0)
        if large.any() and foci.areas_mm2.sum() >= floor.share * tissue_mm2:
            tumour_of[pattern] = tumours.labels[cells]
            confirmed[tumour_of[pattern][large]] = True
    return {pattern: int(confirmed[tumour].sum()) * cell_mm2 for pattern, tumour in tumour_of.items()}
