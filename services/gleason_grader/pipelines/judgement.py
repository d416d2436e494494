"""From what the networks say of a slide to its assessment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.refiner import features
from gleason_grader.pipelines.votes import Block, Votes, cells_of, count_votes, majority
from gleason_grader.scoring.assessment import assess
from gleason_grader.scoring.cells import Cells
from gleason_grader.scoring.exclusion import unsuitable
from gleason_grader.scoring.findings import Assessment, Code, Reason, State

COARSE_RATIO = 1.5  # of the slide's resolution to the model's
UNFAMILIAR_SHARE = 0.25  # of the tissue, over the manifest's limit of novelty
BARELY_TRAINED_MM2 = 10  # about one core


@dataclass(frozen=True)
class TiledSlide:
    mpp_x: float  # of level 0
    mpp_y: float
    blocks: Sequence[Block]
    sha256: str
    unsuitable: Code | None = None
    mpp_overridden: bool = False
    origin: tuple[int, int] = (0, 0)  # the corner of the scanned area, in level 0

    @property
    def mpp(self) -> float:
        return max(self.mpp_x, self.mpp_y)

    @property
    def has_tissue(self) -> bool:
        return any(block.tissue.any() for block in self.blocks)

    def novelty(self) -> Floats:
        """Of each tissue cell."""
        pitch = len(self.blocks[0].tissue) // len(self.blocks[0].novelty)
        return np.concatenate([b.novelty.repeat(pitch, 0).repeat(pitch, 1)[b.tissue] for b in self.blocks])


@dataclass(frozen=True)
class Evidence:
    """An assessment, and the map that it was made from: for each cell that is not glass, a value."""

    slide: TiledSlide
    cells: Cells
    states: Bytes
    patterns: Bytes  # 3, 4, 5 or 0
    cancer: Floats  # the probability; not a number where the cell is excluded
    assessment: Assessment


def judge(slide: TiledSlide, manifest: Manifest) -> Evidence:
    """Vote, refine, apply the floor, score, and say what is in doubt."""
    cells, states, patterns, cancer = cell_map(slide, manifest)
    if slide.unsuitable:
        assessment = unsuitable(slide.unsuitable)
    else:
        assessment = assess(cells, states, patterns, cancer, manifest.floor, manifest.scoring_rule)
        assessment = replace(assessment, reasons=(*assessment.reasons, *_doubts(slide, assessment, manifest)))
    return Evidence(slide, cells, states, patterns, cancer, assessment)


def cell_map(slide: TiledSlide, manifest: Manifest) -> tuple[Cells, Bytes, Bytes, Floats]:
    """As in `Evidence`."""
    places, states = cells_of(slide.blocks)
    patterns, cancer, refiner = np.zeros_like(states), np.full(len(states), np.nan), manifest.refiner
    if slide.has_tissue:
        votes, graded = count_votes(slide.blocks, manifest.geometry), states == State.TISSUE
        patterns[graded] = classify(votes, manifest)
        if refiner and refiner.kind == "logistic":
            cancer[graded] = refiner.probabilities(features(votes, refiner.kind)) @ (
                np.array(refiner.patterns) > 0
            )
        else:
            cancer[graded] = votes.means.mean(axis=1) @ (np.array(manifest.patterns) > 0)
    return Cells(places, manifest.geometry.cell_um), states, patterns, cancer


def classify(votes: Votes, manifest: Manifest) -> Bytes:
    if manifest.refiner:
        return manifest.refiner.decide(features(votes, manifest.refiner.kind))
    return np.array(manifest.patterns, np.uint8)[majority(votes)]


def _doubts(slide: TiledSlide, assessment: Assessment, manifest: Manifest) -> Iterator[Reason]:
    """What the weights have not been prepared for."""
    if slide.mpp >= COARSE_RATIO * manifest.geometry.mpp:
        message = f"At {slide.mpp:.2f} µm/px, the scan is coarser than the model needs."
        yield Reason(Code.COARSE_RESOLUTION, message)
    limit, training = manifest.novelty_limit, manifest.training
    if slide.has_tissue and limit and (share := (slide.novelty() > limit).mean()) >= UNFAMILIAR_SHARE:
        message = (
            f"{share:.0%} of the tissue is unlike the training data. Check the organ, stain and resolution."
        )
        yield Reason(Code.UNFAMILIAR_TISSUE, message)
    for pattern in assessment.areas_mm2:
        if (seen := training.pattern_areas_mm2.get(pattern, 0)) < BARELY_TRAINED_MM2:
            yield Reason(
                Code.BARELY_TRAINED, f"The weights were trained on only {seen:g} mm² of pattern {pattern}."
            )
    if assessment.score and training.caveat:
        yield Reason(Code.NOT_VALIDATED, training.caveat)
