"""A slide, read at any resolution.

The *frame* at some µm/px is level 0 scaled to that resolution, with the same origin.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openslide
from PIL import Image

from gleason_grader.arrays import Bytes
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
    resampling: Image.Resampling = Image.Resampling.BILINEAR

    def size(self, mpp: float) -> tuple[int, int]:
        """Width and height of the frame at `mpp`."""
        width, height = self.source.dimensions
        return math.ceil(width * self.mpp_x / mpp), math.ceil(height * self.mpp_y / mpp)

    def read(self, box: Box, mpp: float) -> Bytes:
        """RGB pixels of `box` in the frame at `mpp`. Whatever was not scanned is white."""
        level, scale_x, scale_y = self._level(mpp)
        margin = math.ceil(max(scale_x, scale_y)) + 1  # the filter's reach, so that boxes join seamlessly
        left, top = math.floor(box.x * scale_x) - margin, math.floor(box.y * scale_y) - margin
        x, y = box.x * scale_x - left, box.y * scale_y - top
        inner = (x, y, x + box.width * scale_x, y + box.height * scale_y)
        downsample = self.source.level_downsamples[level]
        try:
            region = self.source.read_region(
                (round(left * downsample), round(top * downsample)),
                level,
                (math.ceil(inner[2]) + margin, math.ceil(inner[3]) + margin),
            )
        except openslide.OpenSlideError as error:
            raise UnreadableSlideError(DAMAGED) from error
        white = Image.new("RGB", region.size, "white")
        white.paste(region, mask=region)
        return np.asarray(white.resize((box.width, box.height), self.resampling, inner))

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
