"""Where the tissue is."""

from dataclasses import dataclass

import cv2
import numpy as np

from gleason_grader.arrays import Bytes, Mask
from gleason_grader.slides.slide import Slide

OVERVIEW_MPP = 8.0
MIN_CHROMA = 12  # of 255, between the strongest and weakest channel: glass, dust and shadow are grey
MIN_SPECK_MM2 = 0.002  # about one small gland


@dataclass(frozen=True)
class Tissue:
    cells: Mask  # on the grid of square cells that starts at the slide's origin
    colours: Bytes  # [pixel, RGB]: the stained pixels of the overview


def find_tissue(slide: Slide, cell_um: float) -> Tissue:
    """The cells that are at least half tissue, counting small lumens and gaps as tissue."""
    per_cell = max(1, round(cell_um / OVERVIEW_MPP))
    mpp = cell_um / per_cell
    overview = slide.whole(mpp)
    stained = is_stained(overview)
    closed = cv2.morphologyEx(stained.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    closed = np.pad(closed, [(0, -side % per_cell) for side in closed.shape])
    share = cv2.resize(closed * 255, None, fx=1 / per_cell, fy=1 / per_cell, interpolation=cv2.INTER_AREA)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((share >= 127).view(np.uint8))
    kept = stats[:, cv2.CC_STAT_AREA] * (cell_um / 1000) ** 2 >= MIN_SPECK_MM2
    kept[0] = False
    return Tissue(kept[pieces.astype(np.int32, copy=False)], overview[stained])


def is_stained(pixels: Bytes) -> Mask:
    red, green, blue = np.moveaxis(pixels, -1, 0)
    chroma: Bytes = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return chroma >= MIN_CHROMA
