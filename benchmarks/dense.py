"""Dense evaluation against batched patches at 75% overlap.

Both run the same weights on ONNX Runtime, on one thread. Only the networks are timed: the best of three.
"""

import timeit

import numpy as np

from benchmarks.measuring import row, table
from benchmarks.patchwise import PatchNetwork
from gleason_grader.inference.embedded import EmbeddedModel
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.synthetic import draw_core
from gleason_grader.slides.tissue import find_tissue
from gleason_grader.tiling.tiler import TILE_PX, batches, in_whole_steps

pipeline = load_pipeline("pyramid")
geometry = pipeline.manifest.geometry
dense = EmbeddedModel(pipeline.weights())
patchwise = [PatchNetwork(pipeline, network) for network in geometry.networks]


def stride_px(one):
    return round(one.network.patch_px / 4)


def compare(title, tiles, image, wanted):
    def run_dense():
        for batch in tiles:
            dense(batch, [network.name for network in geometry.networks])

    def run_patches():
        for one, chosen in zip(patchwise, wanted, strict=True):
            one(image, stride_px(one), chosen)

    fast, slow = (min(timeit.repeat(run, number=1, repeat=3)) for run in (run_dense, run_patches))
    row(title, slow, fast, slow / fast)


def on_slide(path):
    """Dense pays for its halos and the glass in its tiles; patches run only where centred on tissue."""
    with open_slide(path) as slide:
        cells = in_whole_steps(find_tissue(slide, geometry.cell_um).states, geometry) > 0
        tiles = [
            np.stack(
                [slide.read(b.scaled(geometry.cell_px).grown(geometry.halo_px), geometry.mpp) for b in boxes]
            )
            for boxes in batches(cells, geometry, TILE_PX)
        ]
        image = slide.whole(geometry.mpp)
    wanted = []
    for one in patchwise:
        half = one.network.patch_px // 2
        centres = (np.arange(half, side - half + 1, stride_px(one)) for side in image.shape[:2])
        wanted.append(cells[np.ix_(*(at // geometry.cell_px for at in centres))])
    waste = sum(batch[..., 0].size for batch in tiles) / (cells.sum() * geometry.cell_px**2)
    compare(f"A fragment, in tiles of {waste:.2f}× the tissue", tiles, image, wanted)


def dense_against_patches(path):
    table("The pyramid's networks on one thread", "Input", "Patches, s", "Dense, s", "Ratio")
    tile = np.tile(draw_core()[800:1312, 2200:2712], (4, 4, 1))
    compare("A 2048 px tile", [tile[None]], tile, [None] * 3)
    on_slide(path)
