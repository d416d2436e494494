"""From what the networks say of a slide to its assessment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.votes import Block, classify, count_votes
from gleason_grader.scoring.assessment import assess
from gleason_grader.scoring.findings import Assessment, Code, Finding, Reason
from gleason_grader.slides.resolution import GRADABLE_MPP

COARSE_RATIO = 1.5  # of the slide's resolution to the model's


@dataclass(frozen=True)
class TiledSlide:
    mpp_x: float  # of level 0
    mpp_y: float
    shape: tuple[int, int]  # rows and columns of cells
    blocks: Sequence[Block]
    sha256: str

    @property
    def mpp(self) -> float:
        return max(self.mpp_x, self.mpp_y)


def judge(slide: TiledSlide, manifest: Manifest) -> Assessment:
    """Vote, refine, apply the floor, score."""
    geometry, mpp = manifest.geometry, slide.mpp
    if mpp > GRADABLE_MPP:
        message = f"{mpp:.2f} µm/px is too coarse to grade. Scan at {geometry.mpp:g} µm/px or finer."
        return Assessment(Finding.NOT_GRADABLE, 0, (Reason(Code.TOO_COARSE, message),))

    patterns = np.zeros(slide.shape, np.uint8)
    if slide.blocks:
        votes = count_votes(slide.blocks, geometry)
        patterns[tuple(votes.cells.T)] = classify(votes, manifest)
    tissue_mm2 = sum(int(block.tissue.sum()) for block in slide.blocks) * geometry.cell_mm2
    assessment = assess(patterns, geometry.cell_mm2, tissue_mm2, manifest.floor, manifest.scoring_rule)

    reasons = list(assessment.reasons)
    if mpp >= COARSE_RATIO * geometry.mpp:
        message = f"The scan, at {mpp:.2f} µm/px, is coarser than the model's {geometry.mpp:g} µm/px."
        reasons.append(Reason(Code.COARSE_RESOLUTION, message))
    if assessment.score and manifest.training.caveat:
        reasons.append(Reason(Code.NOT_VALIDATED, manifest.training.caveat))
    return replace(assessment, reasons=tuple(reasons))
