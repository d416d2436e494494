"""What a slide file holds, and the readers' common shape.

The *frame* at some µm/px is level 0 scaled to that resolution, with the same origin.
"""

from dataclasses import dataclass
from typing import Protocol

from gleason_grader.arrays import Bytes

DAMAGED = "the file is cut short, damaged or not a slide; copy or export it again"


@dataclass(frozen=True)
class Box:
    """A rectangle in the pixels of one frame or level."""

    x: int
    y: int
    width: int
    height: int

    def grown(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def scaled(self, factor: int) -> "Box":
        return Box(self.x * factor, self.y * factor, self.width * factor, self.height * factor)

    def moved(self, right: int, down: int) -> "Box":
        return Box(self.x + right, self.y + down, self.width, self.height)

    def __and__(self, other: "Box") -> "Box":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(0, right - x), max(0, bottom - y))

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


@dataclass(frozen=True)
class Layout:
    format: str
    width: int  # of level 0
    height: int
    downsamples: list[float]  # of each level, rising
    stated_mpp: list[float] | None  # across and down
    origin: list[int]  # the corner of the scanned area, in level 0
    is_colour: bool = True  # 8-bit RGB
    is_tiled: bool = True  # if not, any read decodes all of it


class Reader(Protocol):
    layout: Layout
    icc_profile: bytes | None

    def read(self, level: int, box: Box) -> Bytes:
        """RGB pixels of `box`, in the level's own pixels. Whatever was not scanned is white."""

    def close(self) -> None: ...


def paste(canvas: Bytes, box: Box, pixels: Bytes, at: Box) -> None:
    """Copy what overlaps: `canvas` shows `box`, and `pixels` begin at the corner of `at`."""
    both = box & at
    canvas[both.moved(-box.x, -box.y).slices] = pixels[both.moved(-at.x, -at.y).slices]
