"""What the networks say of images they never trained on, by the served path. Kept on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gleason_grader.arrays import Bytes
from gleason_grader.pipelines.judgement import TiledSlide
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.pipelines.votes import Votes, count_votes
from gleason_grader.slides.slide import open_slide
from gleason_grader.tiling.patches import patch_votes
from gleason_grader.tiling.stream import receive
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.training.labels import LABEL_UM
from gleason_grader.training.sources import PatchLabel, Source


@dataclass(frozen=True)
class HeldOut:
    source: Source
    file: Path

    def compute(self, tiler: Tiler, pipeline: Pipeline) -> None:
        source, manifest = self.source, pipeline.manifest
        if self.file.exists():
            return
        if isinstance(source.labels, PatchLabel):
            votes = patch_votes(source.path, source.mpp, manifest, tiler.model(pipeline))
            labels = np.array([source.labels.label], np.uint8)
        else:
            *_, tiled = receive(tiler.tile(source.path, source.mpp, pipeline), manifest)
            assert isinstance(tiled, TiledSlide)
            votes = count_votes(tiled.blocks, manifest.geometry)
            with open_slide(source.path, source.mpp) as slide:
                drawn = source.labels.draw(slide)
            at = ((votes.cells + 0.5) * manifest.geometry.cell_um / LABEL_UM).astype(int)
            labels = drawn[tuple(np.minimum(at, np.array(drawn.shape) - 1).T)]
        with self.file.with_suffix(".part").open("wb") as file:
            np.savez_compressed(
                file, labels=labels, cells=votes.cells, shares=votes.shares, means=votes.means
            )
        self.file.with_suffix(".part").replace(self.file)

    def load(self) -> tuple[Votes, Bytes]:
        """The votes on each tissue cell, and its label."""
        with np.load(self.file) as saved:
            return Votes(saved["cells"], saved["shares"], saved["means"]), saved["labels"]
