import numpy as np

from gleason_grader.pipelines.preprocessing import Preprocessing


def test_equalisation_flattens_the_histogram_of_the_tissue():
    pixels = np.random.default_rng(0).normal(150, 20, (200, 200, 3)).astype(np.uint8)
    full = Preprocessing(equalisation=1)
    flat = full.apply(pixels, full.table(pixels.reshape(-1, 3)))
    assert np.allclose(np.percentile(flat, [25, 50, 75]), [64, 128, 191], atol=5)


def test_edge_enhancement_steepens_an_edge_and_leaves_flat_areas():
    pixels = np.full((7, 12, 3), 100, np.uint8)
    pixels[:, 6:] = 140
    edges = Preprocessing(edge_gain=0.25)
    sharp = edges.apply(pixels, edges.table(pixels[0]))
    assert sharp[0, :, 0].tolist() == [100, 100, 90, 150, 140, 140]
