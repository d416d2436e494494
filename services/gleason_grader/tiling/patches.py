"""A patch: an image too small to tile, which takes the class of its centre."""

import math
from pathlib import Path

import cv2
import numpy as np

from gleason_grader.inference import Model
from gleason_grader.pipelines.geometry import Geometry
from gleason_grader.pipelines.judgement import TiledSlide
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.preprocessing import MARGIN_PX
from gleason_grader.pipelines.votes import Votes, count_votes
from gleason_grader.slides.layout import Box
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.tissue import OVERVIEW_MPP, find_tissue
from gleason_grader.tiling.windows import infer


def tile_patch(path: Path, mpp: float | None, manifest: Manifest, model: Model) -> TiledSlide:
    """Mirror-pad the patch until it holds every window that votes on its centre. No tissue gives no block."""
    geometry, preprocessing = manifest.geometry, manifest.preprocessing
    core_px = geometry.step_px * math.ceil(max(n.vote_px for n in geometry.networks) / geometry.step_px)
    cells, halo_px = core_px // geometry.cell_px, geometry.halo_px + MARGIN_PX
    side_px, blocks = core_px + 2 * halo_px, []
    with open_slide(path, mpp) as slide:
        tissue = find_tissue(slide, OVERVIEW_MPP)
        if not tissue.unsuitable:
            # Two pixels short, since the outermost are partly glass.
            width, height = (max(1, min(side - 2, 2 * side_px)) for side in slide.size(geometry.mpp))
            left, top = (
                (side - part) // 2
                for side, part in zip(slide.size(geometry.mpp), (width, height), strict=True)
            )
            pixels = slide.read(Box(left, top, width, height), geometry.mpp)
            centre_px = halo_px + cells // 2 * geometry.cell_px + geometry.cell_px // 2
            shift = np.array([[1.0, 0, centre_px - width // 2], [0, 1, centre_px - height // 2]])
            padded = cv2.warpAffine(
                pixels, shift, (side_px, side_px), None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT
            )
            tile = preprocessing.apply(np.asarray(padded), preprocessing.table(tissue.colours))
            blocks = infer(
                model, tile[None], [Box(0, 0, cells, cells)], np.ones((1, cells, cells), np.uint8), geometry
            )
        return TiledSlide(slide.mpp_x, slide.mpp_y, blocks, sha256="")


def centre_votes(patch: TiledSlide, geometry: Geometry) -> Votes:
    side = len(patch.blocks[0].states)
    votes, centre = count_votes(patch.blocks, geometry), [side // 2 * (side + 1)]
    return Votes(votes.cells[centre], votes.shares[centre], votes.means[centre])
