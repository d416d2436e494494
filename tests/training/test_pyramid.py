import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.patchwise import PatchNetwork
from gleason_grader.inference.embedded import EmbeddedModel
from gleason_grader.training.export import halve, to_onnx
from gleason_grader.training.novelty import Served
from gleason_grader.training.pyramid import Pyramid
from gleason_grader.training.recipes import RECIPES

GEOMETRY = RECIPES["pyramid"].geometry
NAMES = [network.name for network in GEOMETRY.networks]


@pytest.fixture
def tile(drawing):
    return np.ascontiguousarray(drawing[None, 250 : 250 + 192 + 152, : 288 + 152])


@pytest.fixture
def model(tile):
    """Untrained, but with real statistics in its normalisation, so that its outputs vary."""
    torch.manual_seed(0)
    model = Pyramid(GEOMETRY, 0.15)
    for layer in model.modules():
        if isinstance(layer, nn.Dropout):
            layer.eval()
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    model(torch.from_numpy(tile))
    return model.eval().requires_grad_(False)


def test_parameter_counts_are_the_papers(model):
    model.fold()
    counts = [sum(tensor.numel() for tensor in network.state_dict().values()) for network in model.networks]
    assert counts == [264_421, 534_757, 952_549]


def test_dense_output_equals_the_papers_network_patch_by_patch(model, tile):
    dense = model(torch.from_numpy(tile))
    model.fold()
    image = torch.from_numpy(tile).permute(0, 3, 1, 2) / 127.5 - 1
    for network, layers, logits in zip(GEOMETRY.networks, model.networks, dense, strict=True):
        convolutions = [layer for layer in layers if isinstance(layer, nn.Conv2d)]
        for row, column in np.ndindex(logits.shape[2:]):
            y, x = (GEOMETRY.halo_px - network.halo_px + at * network.stride_px for at in (row, column))
            value = image[..., y : y + network.patch_px, x : x + network.patch_px]
            for layer in convolutions[:4]:
                value = nn.functional.max_pool2d(layer(value).relu(), 2)
            for layer in convolutions[4:]:
                plain = nn.functional.linear(value.flatten(1), layer.weight.flatten(1), layer.bias)
                value = plain.relu()
            assert torch.allclose(plain[0], logits[0, :, row, column], atol=1e-4)


def test_shipped_graph_gives_the_same_densely_and_patch_by_patch(pyramid, tile):
    for network, dense in zip(GEOMETRY.networks, EmbeddedModel(pyramid.weights())(tile, NAMES), strict=True):
        margin = GEOMETRY.halo_px - network.halo_px
        field = tile[0, margin : -margin or None, margin : -margin or None]
        assert dense.std(axis=(1, 2)).max() > 0.01
        assert np.allclose(dense[0], PatchNetwork(pyramid, network)(field, network.stride_px), atol=1e-5)


def test_onnx_equals_torch(model, tile):
    expected = [logits.permute(0, 2, 3, 1).softmax(-1) for logits in model(torch.from_numpy(tile))]
    graph = to_onnx(Served(model), GEOMETRY)
    for stored, tolerance in [(graph.SerializeToString(), 1e-5), (halve(graph), 1e-3)]:
        for got, wanted in zip(EmbeddedModel(stored)(tile, NAMES), expected, strict=True):
            assert wanted.std(dim=(1, 2)).max() > 5 * tolerance
            assert np.allclose(got, wanted, atol=tolerance)
