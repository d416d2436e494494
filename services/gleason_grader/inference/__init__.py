"""Running a pipeline's graph: on ONNX Runtime in this process, or on Triton."""

from collections.abc import Sequence
from typing import Protocol

from gleason_grader.arrays import Bytes, Floats

INPUT = "tiles"
NOVELTY = "novelty"  # an output on the first network's grid, beside each network's probabilities


class Model(Protocol):
    def __call__(self, tiles: Bytes, outputs: Sequence[str]) -> list[Floats]:
        """From [tile, row, column, RGB] to each output's [tile, row, column, class]. Thread-safe."""
