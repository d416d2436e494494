"""A pipeline at lower precision, and how well it agrees with the original."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.errors import DataError, GleasonError
from gleason_grader.inference import Model
from gleason_grader.pipelines.judgement import Evidence, judge
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.tiling.stream import receive_whole
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.training.export import write_pipeline
from gleason_grader.training.graphs import to_half, to_int8

MAX_CHANGED_SHARE = 0.01  # of the tissue
SAMPLE_TILES, SAMPLE_PX = 100, 384  # for the ranges of 8-bit values: the middle of some tiles


@dataclass
class Agreement:
    changed_slides: list[Path] = field(default_factory=list)  # in finding or score
    changed_cells: int = 0
    cells: int = 0

    @property
    def holds(self) -> bool:
        return not self.changed_slides and self.changed_cells < MAX_CHANGED_SHARE * self.cells


class Sampler(Tiler):
    """Keeps the middle of a tile from each of a slide's first batches."""

    def __init__(self, from_a_slide: int) -> None:
        super().__init__(threads=1)  # so that the same tiles come first in every run
        self.tiles, self._from_a_slide = list[Bytes](), from_a_slide

    def model(self, pipeline: Pipeline) -> Model:
        model, wanted = super().model(pipeline), min(SAMPLE_TILES, len(self.tiles) + self._from_a_slide)
        side = max(SAMPLE_PX, pipeline.manifest.geometry.least_tile_px)

        def sampled(tiles: Bytes, outputs: Sequence[str]) -> list[Floats]:
            if len(self.tiles) < wanted:
                top, left = (max(0, (length - side) // 2) for length in tiles.shape[1:3])
                self.tiles.append(tiles[len(tiles) // 2, top : top + side, left : left + side].copy())
            return model(tiles, outputs)

        return sampled


def reduced(
    pipeline: Pipeline, precision: str, slides: Sequence[Path], folder: Path
) -> tuple[Pipeline, Agreement]:
    """Write it to `folder`, and grade the slides with both."""
    sampler, before = Sampler(max(1, SAMPLE_TILES // len(slides))), []
    for slide in tqdm(slides, "Grading at full precision", disable=None):
        evidence = _graded(sampler, slide, pipeline)
        before.append((evidence.assessment.finding, evidence.assessment.score, evidence.patterns))
    if not sampler.tiles:
        raise DataError("the slides hold no tissue to compare on; give ones that can be graded")
    graph = to_half(pipeline.weights()) if precision == "half" else to_int8(pipeline.weights(), sampler.tiles)
    training = pipeline.manifest.training
    changes = {
        "weights_sha256": hashlib.sha256(graph).hexdigest(),
        "training": training.model_copy(update={"recipe": {**training.recipe, "precision": precision}}),
    }
    lower = write_pipeline(folder, graph, pipeline.manifest.model_copy(update=changes))
    tiler, agreement = Tiler(), Agreement()
    for slide, (*call, patterns) in zip(
        tqdm(slides, f"Grading in {precision}", disable=None), before, strict=True
    ):
        after = _graded(tiler, slide, lower)
        if call != [after.assessment.finding, after.assessment.score]:
            agreement.changed_slides.append(slide)
        agreement.changed_cells += int((after.patterns != patterns).sum())
        agreement.cells += len(patterns)
    return lower, agreement


def _graded(tiler: Tiler, slide: Path, pipeline: Pipeline) -> Evidence:
    try:
        return judge(receive_whole(tiler.tile(slide, None, pipeline), pipeline.manifest), pipeline.manifest)
    except GleasonError as error:
        raise DataError(f"{slide}: {error}") from error
