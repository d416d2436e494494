"""From preprocessed tiles to blocks: densely, or as batches of patches."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gleason_grader.arrays import Bytes, Floats, Mask
from gleason_grader.errors import BrokenPipelineError
from gleason_grader.inference import NOVELTY, Model
from gleason_grader.pipelines.geometry import MAX_BATCH, Geometry
from gleason_grader.pipelines.votes import Block
from gleason_grader.scoring.findings import State
from gleason_grader.slides.layout import Box


def infer(model: Model, tiles: Bytes, boxes: Sequence[Box], states: Bytes, geometry: Geometry) -> list[Block]:
    """`tiles` are the pixels of `boxes`, with their halo, and `states` are those of their cells."""
    names = [*(network.name for network in geometry.networks), NOVELTY]
    tissue = states == State.TISSUE
    outputs = model(tiles, names) if geometry.dense else _by_patch(model, tiles, tissue, names, geometry)
    if not all(np.isfinite(output).all() for output in outputs):
        raise BrokenPipelineError("the networks gave outputs that are not numbers; train the pipeline again")
    return [
        Block(box.y, box.x, mask, probabilities, novelty[..., 0])
        for box, mask, *probabilities, novelty in zip(boxes, states, *outputs, strict=True)
    ]


def _by_patch(model: Model, tiles: Bytes, tissue: Mask, names: list[str], geometry: Geometry) -> list[Floats]:
    (network,) = geometry.networks
    side, stride = network.patch_px, network.stride_px
    patches = sliding_window_view(tiles, (1, side, side, 3))[:, ::stride, ::stride, 0, 0]
    wanted = tissue if tissue.any() else ~tissue  # a reply is needed all the same, for its shape
    patches = patches[wanted]
    replies = [
        model(patches[start : start + MAX_BATCH], names) for start in range(0, len(patches), MAX_BATCH)
    ]
    outputs = []
    for parts in zip(*replies, strict=True):
        outputs.append(np.zeros((*tissue.shape, parts[0].shape[-1]), np.float32))
        outputs[-1][wanted] = np.concatenate(parts)[:, 0, 0]
    return outputs
