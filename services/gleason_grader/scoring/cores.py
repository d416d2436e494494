"""Cores: which pieces of tissue make one, and how far along it each cell lies."""

from dataclasses import dataclass
from itertools import combinations, product

import cv2
import numpy as np
from numpy.polynomial import Chebyshev

from gleason_grader.arrays import Floats, Ints
from gleason_grader.scoring.cells import Cells

TOUCHING_UM = 100  # nearer than this, tissue is one piece
BREAK_UM = 1000  # pieces this near, end to end and in line, are one broken core
MIN_PIECE_MM2 = 0.02  # a smaller one joins no core
ROUND_MM2 = 0.8  # a smaller one is about as wide as it is long, and has no direction
COARSE_UM = 100  # the grid on which an axis is found
WIDTHS_A_BEND = 2.5  # a core needs this many widths of length for each turn of its axis


@dataclass(frozen=True)
class Axis:
    points: Floats  # [point, (y, x)] in µm, evenly spaced, from end to end

    @classmethod
    def of(cls, cells: Cells) -> "Axis":
        """A principal curve: a smooth line through the middle, that each cell's foot on it reproduces."""
        coarse = (_centres(cells) // max(COARSE_UM, cells.side_um)).astype(int)
        _, first, square_of = np.unique(coarse @ [2**32, 1], return_index=True, return_inverse=True)
        weights = np.bincount(square_of)
        points = np.stack([np.bincount(square_of, axis) / weights for axis in _centres(cells).T], axis=1)
        along = _walk(coarse[first]) * max(COARSE_UM, cells.side_um)
        degree = int(
            min(9, np.ptp(along) ** 2 / (cells.area_mm2 * 1e6) / WIDTHS_A_BEND, len(np.unique(along)) - 1)
        )
        if degree < 2:
            centre = np.average(points, 0, weights)
            direction = np.linalg.eigh((points - centre).T * weights @ (points - centre))[1][:, -1]
            reach = (points - centre) @ direction
            return cls(centre + np.outer([reach.min() - 1, reach.max() + 1], direction))
        for _ in range(3):
            steps = np.linspace(along.min(), along.max(), int(np.ptp(along) / COARSE_UM) + 2)
            axis = cls(
                np.stack([Chebyshev.fit(along, at, degree, w=weights**0.5)(steps) for at in points.T], axis=1)
            )
            along = axis._along(points)
        return axis

    def positions_um(self, cells: Cells) -> Floats:
        return np.concatenate(
            [self._along(part) for part in np.array_split(_centres(cells), 1 + len(cells) // 4096)]
        )

    def ends(self) -> list[tuple[Floats, Floats]]:
        """Each end, and the direction out of it."""
        inward = min(5, len(self.points) - 1)
        pairs = (self.points[[0, inward]], self.points[[-1, -1 - inward]])
        return [(end, (end - inner) / np.linalg.norm(end - inner)) for end, inner in pairs]

    def _along(self, points: Floats) -> Floats:
        starts, steps = self.points[:-1], np.diff(self.points, axis=0)
        lengths, middles = np.linalg.norm(steps, axis=1), starts + steps / 2
        nearest = ((middles**2).sum(axis=1) - 2 * points @ middles.T).argmin(axis=1)
        within = ((points - starts[nearest]) * steps[nearest]).sum(axis=1) / lengths[nearest]
        return np.asarray((lengths.cumsum() - lengths)[nearest] + within)


def find_cores(cells: Cells) -> Ints:
    """For each cell, the number of its core."""
    pieces = cells.pieces(TOUCHING_UM)
    sizes, core_of = np.bincount(pieces) * cells.cell_mm2, np.arange(pieces.max() + 1)
    ends = {piece: Axis.of(cells[pieces == piece]).ends() for piece in np.flatnonzero(sizes >= MIN_PIECE_MM2)}
    for pair in combinations(ends, 2):
        larger, smaller = sorted(pair, key=lambda piece: -sizes[piece])
        for (end, out), (other, back) in product(ends[larger], ends[smaller]):
            gap = np.linalg.norm(other - end)
            if (
                gap <= BREAK_UM
                and (other - end) @ out >= 0.7 * gap
                and (out @ back < 0 or sizes[smaller] < ROUND_MM2)
            ):
                core_of[core_of == core_of[smaller]] = core_of[larger]
    return np.unique(core_of, return_inverse=True)[1][pieces]


def length_mm(positions_um: Floats, side_um: float) -> float:
    """How much of an axis has cells on it."""
    gaps = np.diff(np.sort(positions_um))
    return (
        float(np.where(gaps > 1.5 * side_um, side_um, gaps).sum() + side_um) / 1000
        if len(positions_um)
        else 0
    )


def _centres(cells: Cells) -> Floats:
    return (cells.places + 0.5) * cells.side_um


def _walk(squares: Ints) -> Floats:
    """Each square's number of steps from one end of the shape, over any gaps in it."""
    at = tuple((squares - squares.min(axis=0)).T)
    shape, square = np.zeros(np.ptp(squares, axis=0) + 1, np.uint8), np.ones((3, 3), np.uint8)
    shape[at] = 1
    while cv2.connectedComponents(shape)[0] > 2:
        shape[:] = cv2.dilate(shape, square)

    def steps_from(start: int) -> Floats:
        reached, steps = np.zeros_like(shape), np.zeros(len(squares))
        reached[at[0][start], at[1][start]] = 1
        while not reached[at].all():
            steps += 1 - reached[at]
            reached[:] = cv2.dilate(reached, square) & shape
        return steps

    return steps_from(int(steps_from(0).argmax()))
