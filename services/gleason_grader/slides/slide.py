"""A slide, read at any resolution.

The *frame* at some µm/px is level 0 scaled to that resolution, with the same origin.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import openslide
from PIL import Image

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.errors import UnreadableSlideError
from gleason_grader.slides.files import check_readable
from gleason_grader.slides.resolution import resolution_of

LEVEL_TOLERANCE = 1.03  # a level this much coarser than asked still serves: downsamples such as 4.0002
PIECE_PX = 2048  # the longest side read from the file at once by `Slide.pieces`
DAMAGED = "the file is cut short, damaged or not a slide; copy or export it again"


@dataclass(frozen=True)
class Box:
    """A rectangle in the pixels of one frame."""

    x: int
    y: int
    width: int
    height: int

    def grown(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def scaled(self, factor: int) -> "Box":
        return Box(self.x * factor, self.y * factor, self.width * factor, self.height * factor)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


@dataclass(frozen=True)
class Slide:
    """An open slide of known resolution. Safe to read from several threads."""

    source: openslide.AbstractSlide
    mpp_x: float
    mpp_y: float
    is_mask: bool = False  # its values are labels, never to be averaged

    def size(self, mpp: float) -> tuple[int, int]:
        """Width and height of the frame at `mpp`."""
        width, height = self.source.dimensions
        return math.ceil(width * self.mpp_x / mpp), math.ceil(height * self.mpp_y / mpp)

    def read(self, box: Box, mpp: float) -> Bytes:
        """RGB pixels of `box` in the frame at `mpp`. Whatever was not scanned is white.

        Whole blocks of pixels are averaged, and the rest of the scale is interpolated. Both are anchored to
        the slide, so a pixel has the same value in whichever box it is read.
        """
        level, scale_x, scale_y = self._level(mpp)
        block_x, block_y = (1 if self.is_mask else max(1, int(scale + 0.25)) for scale in (scale_x, scale_y))
        left, xs = _samples(box.x, box.width, scale_x / block_x)
        top, ys = _samples(box.y, box.height, scale_y / block_y)
        width, height = int(xs[-1]) + 2, int(ys[-1]) + 2
        pixels = self._region(level, Box(left * block_x, top * block_y, width * block_x, height * block_y))
        blocks = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        across, down = np.meshgrid(xs, ys)
        return cast(
            Bytes, cv2.remap(blocks, across, down, cv2.INTER_NEAREST if self.is_mask else cv2.INTER_LINEAR)
        )

    def _region(self, level: int, box: Box) -> Bytes:
        downsample = self.source.level_downsamples[level]
        origin = round(box.x * downsample), round(box.y * downsample)
        try:
            region = self.source.read_region(origin, level, (box.width, box.height))
        except openslide.OpenSlideError as error:
            raise UnreadableSlideError(DAMAGED) from error
        white = Image.new("RGB", region.size, "white")
        white.paste(region, mask=region)
        return np.asarray(white)

    def pieces(self, mpp: float) -> Iterator[Box]:
        """Boxes that cover the frame at `mpp`, each cheap to read even with no pyramid."""
        width, height = self.size(mpp)
        side = max(1, int(PIECE_PX / max(*self._level(mpp)[1:], 1)))
        for y in range(0, height, side):
            for x in range(0, width, side):
                yield Box(x, y, min(side, width - x), min(side, height - y))

    def whole(self, mpp: float) -> Bytes:
        """The whole frame at `mpp`."""
        pixels = np.empty((*self.size(mpp)[::-1], 3), np.uint8)
        for box in self.pieces(mpp):
            pixels[box.slices] = self.read(box, mpp)
        return pixels

    def _level(self, mpp: float) -> tuple[int, float, float]:
        """The coarsest level that is fine enough, and its pixels to one of the frame's, across and down."""
        wanted = mpp / max(self.mpp_x, self.mpp_y) * LEVEL_TOLERANCE
        level = self.source.get_best_level_for_downsample(wanted)
        downsample = self.source.level_downsamples[level]
        return level, mpp / self.mpp_x / downsample, mpp / self.mpp_y / downsample


def _samples(start: int, count: int, scale: float) -> tuple[int, Floats]:
    """The first source pixel needed, and from there the centre of each pixel, to a 32nd: exact in float32."""
    centres = np.round(((np.arange(start, start + count) + 0.5) * scale - 0.5) * 32) / 32
    first = math.floor(centres[0])
    return first, (centres - first).astype(np.float32)


@contextmanager
def open_slide(path: Path, mpp: float | None = None) -> Iterator[Slide]:
    """Open a slide. `mpp` is the resolution of level 0, and overrides what the file says."""
    with _open(path) as source:
        yield Slide(source, *resolution_of(path, source, mpp))


def _open(path: Path) -> openslide.AbstractSlide:
    check_readable(path)
    try:
        if openslide.OpenSlide.detect_format(path):
            return openslide.OpenSlide(path)
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PNG", "JPEG"]) as image:
            return openslide.ImageSlide(image.convert("RGBA"))
    except Image.DecompressionBombError as error:
        raise UnreadableSlideError("too large for a plain image; save it as a tiled TIFF") from error
    except (openslide.OpenSlideError, OSError) as error:
        raise UnreadableSlideError(DAMAGED) from error
