"""Slides to time: slanted strips, built from squares of a real slide's tissue, on noisy glass."""

import math

import cv2
import numpy as np
import simplejpeg
import tifffile

from gleason_grader.slides.layout import Box
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.tissue import find_tissue

MPP, TILE_PX = 0.5, 512
WIDTH_MM, PITCH_MM, MARGIN_MM, SLANT = 0.9, 2.5, 0.5, math.radians(30)


def squares_of(path):
    """Its squares with the most tissue, each in eight orientations."""
    with open_slide(path) as slide:
        tissue = find_tissue(slide, 32).states == 1
        share = cv2.boxFilter(tissue.astype(np.float32), -1, (8, 8), anchor=(0, 0))[:-8:4, :-8:4]
        best = np.column_stack(
            np.unravel_index(np.argsort(-share, axis=None, kind="stable")[:24], share.shape)
        )
        squares = [slide.read(Box(256 * x, 256 * y, TILE_PX, TILE_PX), MPP) for y, x in best.tolist()]
    return [np.rot90(one[::flip], turns) for one in squares for flip in (1, -1) for turns in range(4)]


def write_strips(path, squares, length_mm, count=1):
    """A JPEG TIFF with levels at 1/4 and 1/16. No two tiles have the same bytes, so no cache can help."""
    rng, px = np.random.default_rng(0), 1000 / MPP
    across, down = (
        length_mm * math.cos(SLANT),
        length_mm * math.sin(SLANT) + WIDTH_MM + (count - 1) * PITCH_MM,
    )
    columns, rows = (math.ceil((mm + 2 * MARGIN_MM) * px / TILE_PX) for mm in (across, down))
    glass = cv2.GaussianBlur(rng.normal(243, 4, (2048, 2048, 3)), (0, 0), 1).astype(np.uint8)
    small = np.empty((rows * TILE_PX // 4, columns * TILE_PX // 4, 3), np.uint8)

    def tiles():
        for row, column in np.ndindex(rows, columns):
            y, x = (
                (at * TILE_PX + np.arange(TILE_PX, dtype=np.float32)) / px - MARGIN_MM for at in (row, column)
            )
            under = y[:, None] - x * math.tan(SLANT)  # the first strip's upper edge
            inside = (
                (under % PITCH_MM < WIDTH_MM / math.cos(SLANT)) & (under > 0) & (under < count * PITCH_MM)
            )
            tile = glass[Box(*rng.integers(1536, size=2), TILE_PX, TILE_PX).slices].copy()
            if (inside := inside & (x > 0) & (x < across)).any():
                tissue = squares[rng.integers(len(squares))]
                tile[inside] = np.clip(tissue + (tile - 243.0), 0, 255)[inside]
            small[Box(column, row, 1, 1).scaled(TILE_PX // 4).slices] = _quarter(tile)
            yield simplejpeg.encode_jpeg(tile, 80, colorsubsampling="420")

    options = {"tile": (TILE_PX, TILE_PX), "compression": "jpeg", "metadata": None}
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        scale = {"resolution": (1e4 / MPP, 1e4 / MPP), "resolutionunit": "CENTIMETER"}
        shape = (rows * TILE_PX, columns * TILE_PX, 3)
        tiff.write(tiles(), shape=shape, dtype="uint8", photometric="ycbcr", **scale, **options)
        for level in (small, _quarter(small)):
            tiff.write(level, subfiletype=1, compressionargs={"level": 80}, **options)
    return path


def _quarter(pixels):
    return cv2.resize(pixels, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
