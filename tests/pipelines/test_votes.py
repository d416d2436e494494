import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gleason_grader.pipelines.votes import Block, Votes, count_votes, majority


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_each_cell_votes_as_its_centre_pixel_would(pyramid, seed):
    geometry, rng = pyramid.manifest.geometry, np.random.default_rng(seed)
    tissue = rng.random((12, 18)) < 0.4
    windows = [rng.dirichlet(np.ones(5), (192 // n.stride_px, 288 // n.stride_px)) for n in geometry.networks]
    votes = count_votes([Block(6, 12, tissue.astype(np.uint8), windows, np.zeros((12, 18)))], geometry)
    assert np.array_equal(votes.cells, np.argwhere(tissue) + np.array([6, 12]))
    for index, (network, probabilities) in enumerate(zip(geometry.networks, windows, strict=True)):
        # As the paper does it: paint every patch's label on all its pixels.
        painted, sums, stride = np.zeros((192, 288, 5)), np.zeros((192, 288, 5)), network.stride_px
        for row, column in np.ndindex(probabilities.shape[:2]):
            y, x = row * stride, column * stride
            if tissue[y // 16 : (y + stride) // 16, x // 16 : (x + stride) // 16].any():
                patch = tuple(
                    slice(max(0, at - network.halo_px), at + stride + network.halo_px) for at in (y, x)
                )
                painted[patch][..., probabilities[row, column].argmax()] += 1
                sums[patch] += probabilities[row, column]
        painted, sums = painted[8::16, 8::16][tissue], sums[8::16, 8::16][tissue]
        assert np.allclose(votes.shares[:, index], painted / painted.sum(1, keepdims=True), atol=1e-5)
        assert np.allclose(votes.means[:, index], sums / painted.sum(1, keepdims=True), atol=1e-5)


def winner(shares, means):
    return majority(Votes(np.zeros((1, 2), int), np.array([shares]), np.array([means])))[0]


def test_two_networks_outvote_a_surer_third():
    assert winner([[0.6, 0.4], [0.6, 0.4], [0, 1]], [[0.5, 0.5], [0.5, 0.5], [0, 1]]) == 0


def test_probability_breaks_a_tie_within_a_network():
    assert winner([[0.5, 0.5, 0]], [[0.2, 0.3, 0.5]]) == 1


def test_probability_breaks_a_tie_across_networks():
    assert winner(np.eye(3), [[0.5, 0.1, 0.4], [0.1, 0.5, 0.4], [0.1, 0.1, 0.8]]) == 2
