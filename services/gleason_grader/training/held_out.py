"""What the networks say of images they never trained on, by the served path. Kept on disk."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gleason_grader.arrays import Bytes
from gleason_grader.pipelines.geometry import Geometry
from gleason_grader.pipelines.judgement import TiledSlide
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.pipelines.votes import Votes, count_votes, tissue_cells
from gleason_grader.slides.slide import open_slide
from gleason_grader.tiling.patches import centre_votes, tile_patch
from gleason_grader.tiling.stream import receive_whole
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.training.labels import CANCER, LABEL_UM
from gleason_grader.training.sources import PatchLabel, Source


@dataclass(frozen=True)
class Graded:
    source: Source
    tiled: TiledSlide
    labels: Bytes  # of each tissue cell in reading order; of a patch, its centre alone

    def votes(self, geometry: Geometry) -> Votes:
        return (
            centre_votes(self.tiled, geometry)
            if self.source.is_patch
            else count_votes(self.tiled.blocks, geometry)
        )

    @property
    def grade_group(self) -> int | None:
        """The slide's, unless its labels say the opposite, as some of PANDA's masks do."""
        truth = self.source.grade_group
        return truth if bool(truth) == bool((self.labels & CANCER).any()) or not self.labels.any() else None


@dataclass(frozen=True)
class HeldOut:
    source: Source
    file: Path

    def compute(self, tiler: Tiler, pipeline: Pipeline) -> None:
        source, manifest = self.source, pipeline.manifest
        if self.file.exists():
            return
        if isinstance(source.labels, PatchLabel):
            tiled = tile_patch(source.path, source.mpp, manifest, tiler.model(pipeline))
            labels = np.full(len(tiled.blocks), source.labels.label, np.uint8)
        else:
            tiled = receive_whole(tiler.tile(source.path, source.mpp, pipeline), manifest)
            with open_slide(source.path, source.mpp) as slide:
                drawn = source.labels.draw(slide)
            at = (tissue_cells(tiled.blocks) + 0.5) * manifest.geometry.cell_um / LABEL_UM
            labels = drawn[tuple(np.minimum(at.astype(int), np.array(drawn.shape) - 1).T)]
        self.file.with_suffix(".part").write_bytes(pickle.dumps((tiled, labels)))
        self.file.with_suffix(".part").replace(self.file)

    def load(self) -> Graded:
        return Graded(self.source, *pickle.loads(self.file.read_bytes()))
