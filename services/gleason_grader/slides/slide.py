"""A slide of known resolution, read at any other. Its resolution is never guessed."""

import math
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gleason_grader.arrays import Bytes
from gleason_grader.errors import BadRequestError, TooLargeError, UnknownResolutionError
from gleason_grader.slides.files import slide_file
from gleason_grader.slides.layout import Box, Layout
from gleason_grader.slides.workers import WORKERS, Request

# No scanner lies outside these. Printing defaults do: 72 dpi reads as 353 µm/px, and 300 dpi as 85.
FINEST_MPP, COARSEST_MPP = 0.05, 40.0
GRADABLE_MPP = 2.1  # coarser than this, nuclei and small glands are lost
MAX_SIDE_PX, MAX_SIDE_MM = 1_000_000, 220
LEVEL_TOLERANCE = 1.03  # a level this much coarser than asked still serves: downsamples such as 4.0002
PIECE_PX = 2048  # the longest side that `Slide.pieces` reads from the file at once


@dataclass(frozen=True)
class Slide:
    """Safe to read from several threads."""

    layout: Layout
    mpp_x: float
    mpp_y: float
    request: Request
    turn: AbstractContextManager[object]  # an image that is not tiled keeps to one decoding process

    @property
    def mpp(self) -> float:
        return max(self.mpp_x, self.mpp_y)

    def size(self, mpp: float) -> tuple[int, int]:
        """Width and height of the frame at `mpp`."""
        return math.ceil(self.layout.width * self.mpp_x / mpp), math.ceil(
            self.layout.height * self.mpp_y / mpp
        )

    def level(self, mpp: float) -> int:
        """The coarsest level that is fine enough."""
        wanted = mpp / self.mpp * LEVEL_TOLERANCE
        return max(0, sum(downsample <= wanted for downsample in self.layout.downsamples) - 1)

    def read(self, box: Box, mpp: float) -> Bytes:
        """sRGB pixels of `box` in the frame at `mpp`. Whatever was not scanned is white."""
        with self.turn:
            _, pixels = WORKERS.ask(
                replace(self.request, box=box, level=self.level(mpp), scale=self._scale(mpp))
            )
        return np.frombuffer(pixels, np.uint8).reshape(box.height, box.width, 3)

    def pieces(self, mpp: float) -> Iterator[Box]:
        """Boxes that cover the frame at `mpp`, each cheap to read even with no pyramid."""
        width, height = self.size(mpp)
        side = max(1, int(PIECE_PX / max(*self._scale(mpp), 2)))
        for y in range(0, height, side):
            for x in range(0, width, side):
                yield Box(x, y, min(side, width - x), min(side, height - y))

    def whole(self, mpp: float) -> Bytes:
        """The whole frame at `mpp`."""
        pixels = np.empty((*self.size(mpp)[::-1], 3), np.uint8)
        for box in self.pieces(mpp):
            pixels[box.slices] = self.read(box, mpp)
        return pixels

    def _scale(self, mpp: float) -> tuple[float, float]:
        downsample = self.layout.downsamples[self.level(mpp)]
        return mpp / self.mpp_x / downsample, mpp / self.mpp_y / downsample


def check_mpp(mpp: float | None) -> None:
    if mpp is not None and not FINEST_MPP <= mpp <= COARSEST_MPP:
        raise BadRequestError(f"--mpp must be from {FINEST_MPP} to {COARSEST_MPP:g} µm/px, not {mpp:g}")


@contextmanager
def open_slide(path: Path, mpp: float | None = None, is_mask: bool = False) -> Iterator[Slide]:
    """`mpp` is the resolution of level 0, and overrides the file's. A mask's values are never averaged."""
    check_mpp(mpp)
    with WORKERS.opened() as key:
        request = Request(key, slide_file(path).absolute(), is_mask)
        layout = Layout(**WORKERS.ask(request)[0])
        x, y = (mpp, mpp) if mpp else layout.stated_mpp or (0, 0)
        if not all(FINEST_MPP <= axis <= COARSEST_MPP for axis in (x, y)):
            raise UnknownResolutionError(
                "the file states no usable resolution; give the scanner's µm/px with --mpp"
            )
        slide = Slide(layout, x, y, request, nullcontext() if layout.is_tiled else threading.Lock())
        too_long = slide.mpp <= GRADABLE_MPP and max(slide.size(1000)) > MAX_SIDE_MM
        if too_long or max(layout.width, layout.height) > MAX_SIDE_PX:
            raise TooLargeError(
                f"a side is over {MAX_SIDE_PX:,} px or {MAX_SIDE_MM} mm; check the resolution"
            )
        yield slide
