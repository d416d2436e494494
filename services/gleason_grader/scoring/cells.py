"""Sets of square cells on a slide, and their shapes. Work follows the cells, not the glass between them."""

from dataclasses import dataclass

import cv2
import numpy as np

from gleason_grader.arrays import Bytes, Floats, Ints, Mask
from gleason_grader.scoring.findings import Focus


@dataclass(frozen=True)
class Cells:
    places: Ints  # [cell, (row, column)]
    side_um: float

    def __getitem__(self, chosen: Mask | Ints) -> "Cells":
        return Cells(self.places[chosen], self.side_um)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def cell_mm2(self) -> float:
        return (self.side_um / 1000) ** 2

    @property
    def area_mm2(self) -> float:
        return len(self) * self.cell_mm2

    def focus(self) -> Focus:
        """Their area and bounding box."""
        if not len(self):
            return Focus(0, 0, 0, 0, 0)
        (top, left), (bottom, right) = self.places.min(axis=0).tolist(), self.places.max(axis=0).tolist()
        return Focus(self.area_mm2, left, top, right - left + 1, bottom - top + 1)

    def pieces(self, gap_um: float = 0) -> Ints:
        """For each cell, the number of its connected piece, from 0. Gaps up to `gap_um` are bridged."""
        reach = int(gap_um / self.side_um) + 1
        grid, at = self._packed(reach + 1)
        labels = cv2.connectedComponents(cv2.dilate(grid, np.ones((reach, reach), np.uint8)))[1]
        return np.unique(labels[at], return_inverse=True)[1]

    def largest(self) -> Focus:
        """The largest connected piece."""
        pieces = self.pieces()
        return self[pieces == np.bincount(pieces, minlength=1).argmax()].focus()

    def depths_um(self, fill_holes: bool = False) -> Floats:
        """From each cell's centre to the nearest edge of the set."""
        grid, at = self._packed(2)
        if fill_holes:
            grid = (cv2.floodFill(grid, None, (0, 0), (2,))[1] != 2).view(np.uint8)
        return np.asarray(
            (cv2.distanceTransform(grid, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[at] - 0.5) * self.side_um
        )

    def _packed(self, widest_gap: int) -> tuple[Bytes, tuple[Ints, ...]]:
        """A picture of the cells with wide empty bands narrowed, and where each cell is in it."""
        at = []
        for axis in self.places.T:
            values, index = np.unique(axis, return_inverse=True)
            at.append(
                np.minimum(np.diff(values, prepend=values[:1] - widest_gap), widest_gap).cumsum()[index]
            )
        grid = np.zeros([axis.max(initial=0) + widest_gap + 1 for axis in at], np.uint8)
        grid[tuple(at)] = 1
        return grid, tuple(at)
