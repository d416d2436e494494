"""The votes at the centre of a patch: an image too small to tile."""

import math
from pathlib import Path

import cv2
import numpy as np

from gleason_grader.inference import Model
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.preprocessing import MARGIN_PX
from gleason_grader.pipelines.votes import Block, Votes, count_votes
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.tissue import find_tissue


def patch_votes(path: Path, mpp: float | None, manifest: Manifest, model: Model) -> Votes:
    """Mirror-pad the patch until it holds every window that covers its centre."""
    geometry, preprocessing = manifest.geometry, manifest.preprocessing
    with open_slide(path, mpp) as slide:
        pixels = slide.whole(geometry.mpp)[:-1, :-1]  # the last row and column are partly outside
        table = preprocessing.table(find_tissue(slide, geometry.cell_um).colours)
    core_px = geometry.step_px * math.ceil(max(n.patch_px for n in geometry.networks) / geometry.step_px)
    cells, halo_px = core_px // geometry.cell_px, geometry.halo_px + MARGIN_PX
    centre_px = halo_px + cells // 2 * geometry.cell_px + geometry.cell_px // 2
    shift = np.c_[np.eye(2), centre_px - np.array(pixels.shape[1::-1]) // 2]
    size = (core_px + 2 * halo_px,) * 2
    tile = cv2.warpAffine(pixels, shift, size, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
    outputs = model(preprocessing.apply(np.asarray(tile), table)[None], [n.name for n in geometry.networks])
    votes = count_votes([Block(0, 0, np.ones((cells, cells), bool), [o[0] for o in outputs])], geometry)
    centre = [cells // 2 * (cells + 1)]
    return Votes(votes.cells[centre], votes.shares[centre], votes.means[centre])
