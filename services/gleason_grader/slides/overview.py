"""A slide at low resolution, less its empty rows and columns, so that memory follows the tissue."""

from dataclasses import dataclass

import cv2
import numpy as np

from gleason_grader.arrays import Bytes, Ints
from gleason_grader.slides.layout import Box
from gleason_grader.slides.slide import Slide

BLANK_SPREAD = 4  # of 255: what the channels of bare glass may differ by
BLANK_BRIGHTNESS = 150
MARGIN_UM = 600  # of glass kept about anything, so that what was apart stays apart


@dataclass(frozen=True)
class Overview:
    pixels: Bytes
    rows: Ints  # of the grid of cells, for each run of pixels that makes a cell
    columns: Ints
    shape: tuple[int, int]  # of the whole grid


def read_overview(slide: Slide, cell_um: float, per_cell: int) -> Overview:
    mpp = cell_um / per_cell
    shape = tuple(-(-side // per_cell) for side in slide.size(mpp)[::-1])
    kept: list[tuple[Box, Bytes]] = []
    used = [np.zeros(side * per_cell, np.uint8) for side in shape]
    for box in slide.pieces(mpp):
        pixels = slide.read(box, mpp)
        x, y, width, height = cv2.boundingRect(_is_marked(pixels))
        if width:
            part = Box(x, y, width, height).grown(8) & Box(0, 0, box.width, box.height)
            kept.append((part.moved(box.x, box.y), pixels[part.slices].copy()))
            for axis, span in zip(used, kept[-1][0].slices, strict=True):
                axis[span] = 1
    reach = np.ones(2 * int(MARGIN_UM / cell_um) + 1)
    rows, columns = (
        np.flatnonzero(cv2.dilate(axis.reshape(-1, per_cell).max(axis=1, keepdims=True), reach[:, None]))
        for axis in used
    )
    packed = np.full((len(rows) * per_cell, len(columns) * per_cell, 3), 255, np.uint8)
    while kept:
        box, pixels = kept.pop()
        x, y = (
            int(np.searchsorted(axis, at // per_cell)) * per_cell + at % per_cell
            for axis, at in ((columns, box.x), (rows, box.y))
        )
        packed[Box(x, y, box.width, box.height).slices] = pixels
    return Overview(packed, rows, columns, (shape[0], shape[1]))


def _is_marked(pixels: Bytes) -> Bytes:
    red, green, blue = cv2.split(pixels)
    darkest = cv2.min(cv2.min(red, green), blue)
    spread = cv2.subtract(cv2.max(cv2.max(red, green), blue), darkest)
    return np.asarray((spread > BLANK_SPREAD) | (darkest < BLANK_BRIGHTNESS)).view(np.uint8)
