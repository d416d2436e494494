"""The pyramidal paper's way, one patch at a time: the tests' oracle and the benchmark's baseline."""

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper

from gleason_grader.inference import INPUT
from gleason_grader.inference.embedded import EmbeddedModel
from gleason_grader.training.graphs import widened

BATCH = 8


def patch_graph(pipeline, network):
    """One network cut out of a pipeline's graph, with the same weights, that takes bare patches."""
    whole = onnx.shape_inference.infer_shapes(widened(pipeline.weights()))
    model = onnx.utils.Extractor(whole).extract_model([INPUT], [network.name])
    for node in model.graph.node:  # the dense graph crops the largest halo down to this network's
        if node.op_type == "Slice":
            node.CopyFrom(helper.make_node("Identity", node.input[:1], node.output))
    return (
        onnx.utils.Extractor(model).extract_model([INPUT], [network.name]).SerializeToString()
    )  # less the unused


class PatchNetwork:
    def __init__(self, pipeline, network):
        self.network, self.model = network, EmbeddedModel(patch_graph(pipeline, network))

    def __call__(self, image, stride_px, wanted=None):
        """[row, column, class] for patches `stride_px` apart; zeros where `wanted` is false."""
        side = self.network.patch_px
        patches = sliding_window_view(image, (side, side, 3))[::stride_px, ::stride_px, 0]
        places = np.argwhere(np.ones(patches.shape[:2]) if wanted is None else wanted)
        result = np.zeros((*patches.shape[:2], 5), np.float32)
        for start in range(0, len(places), BATCH):
            batch = tuple(places[start : start + BATCH].T)
            result[batch] = self.model(patches[batch], [self.network.name])[0][:, 0, 0]
        return result
