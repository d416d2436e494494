"""Tiles that follow the tissue.

Each tile pays for a halo, so few large tiles are cheap on a solid block; but a biopsy is a thin slanted
strip, and a large tile on it is mostly glass. So the slide is cut into bands, whose heights are chosen by
dynamic programming for the fewest pixels, and each band is covered only where it has tissue.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gleason_grader.arrays import Mask
from gleason_grader.slides.layout import Box


def plan_tiles(needed: Mask, halo: float, longest: int) -> list[Box]:
    """Disjoint boxes that cover `needed`, in whose squares `halo` and the `longest` side are given."""
    cost, across = _bands(needed, halo, longest)
    turned_cost, down = _bands(needed.T, halo, longest)
    return across if cost <= turned_cost else [Box(b.y, b.x, b.height, b.width) for b in down]


def _bands(needed: Mask, halo: float, longest: int) -> tuple[float, list[Box]]:
    best: list[tuple[float, int, list[tuple[int, int]]]] = [(0, 0, [])]  # cost, top and runs of the last band
    for bottom, row in enumerate(needed, 1):
        if not row.any():
            best.append((best[-1][0], bottom - 1, []))
            continue
        options, columns = [], np.zeros_like(row)
        for top in reversed(range(max(0, bottom - longest), bottom)):
            columns |= needed[top]
            runs = list(_runs(columns, halo, longest))
            cost = (bottom - top + 2 * halo) * sum(end - start + 2 * halo for start, end in runs)
            options.append((best[top][0] + cost, top, runs))
        best.append(min(options))
    boxes, bottom = [], len(needed)
    while bottom:
        _, top, runs = best[bottom]
        for start, end in runs:
            rows = np.flatnonzero(needed[top:bottom, start:end].any(axis=1)).tolist()
            if rows:
                boxes.append(Box(start, top + rows[0], end - start, rows[-1] - rows[0] + 1))
        bottom = top
    return best[-1][0], boxes[::-1]


def _runs(columns: Mask, halo: float, longest: int) -> Iterator[tuple[int, int]]:
    """Stretches of columns, joined over gaps that cost less than two halos, and cut evenly to length."""
    used = np.flatnonzero(columns)
    gaps = np.flatnonzero(np.diff(used) - 1 > 2 * halo).tolist()
    for before, last in pairwise([-1, *gaps, len(used) - 1]):
        start, length = int(used[before + 1]), int(used[last] - used[before + 1]) + 1
        count = math.ceil(length / longest)
        yield from pairwise(start + length * part // count for part in range(count + 1))
