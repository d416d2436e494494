"""Where the tissue is, and which of it lies under ink or in a fold."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from gleason_grader.arrays import Bytes, Mask
from gleason_grader.scoring.findings import Code, State
from gleason_grader.slides.overview import read_overview
from gleason_grader.slides.slide import GRADABLE_MPP, Slide
from gleason_grader.slides.stains import Colour, colours_of, glass_colour, has_eosin, is_folded

OVERVIEW_MPP = 8.0
MIN_SPECK_MM2 = 0.002  # about one small gland
INK_REACH_UM = 160  # ink this near to tissue may lie over more of it
ARTEFACT_MARGIN_UM = 24  # the networks see past a cell's edge
MIN_STAINED_SHARE = 0.35  # of what is on the glass in and about the tissue, for it to be H&E
MIN_MATTER_MM2 = 0.05  # for a slide with no H&E to hold something else
MIN_GRAIN = 2  # per cent, from one pixel of the overview to its neighbours
MAX_FOLD_UM = 280  # in width: anything broader is more likely a dense tumour, and is graded
MAX_COLOURS = 2**20


@dataclass(frozen=True)
class Tissue:
    states: Bytes  # of each square cell of a grid that starts at the slide's origin
    colours: Bytes  # [pixel, RGB]: the overview's pixels of tissue
    unsuitable: Code | None = None  # if set, every cell is glass


def find_tissue(slide: Slide, cell_um: float) -> Tissue:
    """A cell that is at least half tissue counts as tissue, and so do small lumens and gaps."""
    if slide.mpp > GRADABLE_MPP or not slide.layout.is_colour:
        return _unsuitable(Code.TOO_COARSE if slide.layout.is_colour else Code.NOT_H_AND_E)
    per_cell = max(1, round(cell_um / OVERVIEW_MPP))
    overview, mpp = read_overview(slide, cell_um, per_cell), cell_um / per_cell
    if not overview.pixels.size:
        return _unsuitable(Code.NO_TISSUE)
    glass, pixel_mm2 = glass_colour(overview.pixels), (mpp / 1000) ** 2
    kinds = colours_of(overview.pixels, glass)
    ink = _shaped(kinds == Colour.INK, cv2.MORPH_OPEN, 2 * mpp, mpp)
    inked = _shaped(ink, cv2.MORPH_DILATE, 2 * ARTEFACT_MARGIN_UM + mpp, mpp)
    stained = (kinds == Colour.H_AND_E) & ~inked
    matter, near = kinds >= Colour.H_AND_E, _shaped(stained, cv2.MORPH_DILATE, 2 * INK_REACH_UM, mpp)
    # Whatever else lies within the tissue is tissue too, of an odd colour.
    within = _shaped(near, cv2.MORPH_ERODE, 2 * INK_REACH_UM, mpp) & matter & ~inked
    tissue = _without_specks(_shaped(within, cv2.MORPH_CLOSE, 3 * mpp, mpp), MIN_SPECK_MM2 / pixel_mm2)
    near, colours = (
        _shaped(tissue, cv2.MORPH_DILATE, 2 * INK_REACH_UM, mpp),
        overview.pixels[stained & tissue],
    )
    colours = colours[:: 1 + len(colours) // MAX_COLOURS]
    if (
        not len(colours)
        or not has_eosin(colours, glass)
        or stained[near].sum() < MIN_STAINED_SHARE * matter[near].sum()
    ):
        return _unsuitable(Code.NOT_H_AND_E if matter.sum() * pixel_mm2 >= MIN_MATTER_MM2 else Code.NO_TISSUE)
    folds = _folds(is_folded(overview.pixels, glass, stained & tissue), mpp)

    def cells(mask: Mask) -> Mask:
        share = cv2.resize(
            mask.view(np.uint8) * 255,
            (len(overview.columns), len(overview.rows)),
            interpolation=cv2.INTER_AREA,
        )
        return np.asarray(share >= 127)

    covered = _shaped(_over_something(overview.pixels, ink, mpp), cv2.MORPH_DILATE, 2 * INK_REACH_UM, mpp)
    present = cells(tissue | (inked & (near | covered)))
    packed = np.select(
        [~present, cells(inked), cells(folds)],
        [State.GLASS, State.INK, State.FOLD],
        State.TISSUE,
    )
    states = np.zeros(overview.shape, np.uint8)
    states[np.ix_(overview.rows, overview.columns)] = packed
    return Tissue(states, colours)


def _folds(dark: Mask, mpp: float) -> Mask:
    """What is dark and narrow, with a margin."""
    broad = _shaped(_shaped(dark, cv2.MORPH_CLOSE, MAX_FOLD_UM / 3, mpp), cv2.MORPH_OPEN, MAX_FOLD_UM, mpp)
    narrow = dark & ~_shaped(broad, cv2.MORPH_DILATE, MAX_FOLD_UM, mpp)
    return _shaped(narrow, cv2.MORPH_DILATE, 2 * ARTEFACT_MARGIN_UM + mpp, mpp)


def _over_something(pixels: Bytes, ink: Mask, mpp: float) -> Mask:
    """Where a texture shows through the ink, as tissue does and glass does not."""
    inside = _shaped(ink, cv2.MORPH_ERODE, 7 * mpp, mpp)
    if not inside.any():
        return inside
    tone = cv2.LUT(
        cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (100 * np.log1p(np.arange(256) / 30)).astype(np.uint8)
    )
    grain = cv2.blur(cv2.absdiff(tone, cv2.blur(tone, (3, 3))), (5, 5))
    return _shaped(inside & (grain >= MIN_GRAIN), cv2.MORPH_OPEN, 5 * mpp, mpp)


def _unsuitable(code: Code) -> Tissue:
    return Tissue(np.zeros((1, 1), np.uint8), np.zeros((0, 3), np.uint8), code)


def _shaped(mask: Mask, operation: int, side_um: float, mpp: float) -> Mask:
    square = np.ones((round(side_um / mpp) | 1,) * 2, np.uint8)
    return cast(Mask, cv2.morphologyEx(mask.view(np.uint8), operation, square).view(bool))


def _without_specks(mask: Mask, least_px: float) -> Mask:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return mask & (stats[:, cv2.CC_STAT_AREA] >= least_px)[pieces.astype(np.int32, copy=False)]
