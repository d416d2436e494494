"""How windows, cells and tiles lie on a slide, in pixels of the pipeline's frame.

A network's windows are centred on the squares of a grid whose pitch is its stride. Votes are counted on
cells. A tile is a whole number of steps, so every grid lines up with it, and is read with a halo.
"""

import math
from typing import Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

MAX_BATCH = 32  # tiles in one request


class Network(BaseModel, frozen=True, extra="forbid"):
    name: str  # of its output in the graph
    patch_px: PositiveInt
    stride_px: PositiveInt
    vote_px: PositiveInt  # the side of the square, about its centre, that a window votes on

    @model_validator(mode="after")
    def _is_centred(self) -> Self:
        if self.patch_px < self.stride_px or (self.patch_px - self.stride_px) % 2:
            raise ValueError("a patch must exceed its stride by an even number of pixels")
        if self.vote_px < self.stride_px:
            raise ValueError("vote_px must be at least the stride, or some cells get no vote")
        return self

    @property
    def halo_px(self) -> int:
        return (self.patch_px - self.stride_px) // 2


class Geometry(BaseModel, frozen=True, extra="forbid"):
    mpp: PositiveFloat
    networks: tuple[Network, ...] = Field(min_length=1)
    dense: bool = True  # whether the graph takes a tile of any size, or only one patch of one network

    @property
    def cell_px(self) -> int:
        return math.gcd(*(network.stride_px for network in self.networks))

    @property
    def cell_um(self) -> float:
        return self.cell_px * self.mpp

    @property
    def cell_mm2(self) -> float:
        return (self.cell_um / 1000) ** 2

    @property
    def step_px(self) -> int:
        return math.lcm(*(network.stride_px for network in self.networks))

    @property
    def halo_px(self) -> int:
        return max(network.halo_px for network in self.networks)

    @property
    def least_tile_px(self) -> int:
        """The side of a tile of one step, with its halo."""
        return self.step_px + 2 * self.halo_px
