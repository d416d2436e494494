import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from making import write_tiff

from gleason_grader.errors import BrokenPipelineError, UnavailableError
from gleason_grader.pipelines.votes import count_votes
from gleason_grader.tiling.plan import plan_tiles
from gleason_grader.tiling.stream import receive
from gleason_grader.tiling.tiler import Tiler


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=20)), st.floats(0, 2), st.integers(1, 9))
def test_tiles_cover_the_tissue_once_and_none_is_empty(needed, halo, longest):
    covered = np.zeros(needed.shape, int)
    for box in plan_tiles(needed, halo, longest):
        covered[box.slices] += 1
        assert needed[box.slices].any()
        assert max(box.width, box.height) <= longest
    assert covered.max() <= 1
    assert covered[needed].all()


def test_tiles_on_a_slanted_core_cost_far_less_than_a_square_grid():
    rows, columns = np.indices((108, 108))
    core = np.abs(rows - columns) < 6
    planned = sum((box.width + 1.6) * (box.height + 1.6) for box in plan_tiles(core, 0.8, 12))
    squares = core.reshape(9, 12, 9, 12).any(axis=(1, 3)).sum() * 13.6**2
    assert planned < 0.6 * squares


@pytest.mark.parametrize("mpp", [1.0, 0.73])
def test_votes_do_not_depend_on_tile_size(tmp_path, drawing, pyramid, mpp):
    path, votes, counts = write_tiff(tmp_path / "s.tiff", drawing, mpp), [], set()
    for tile_px in (96, 300, 2000):
        *_, tiled = receive(Tiler(tile_px=tile_px).tile(path, None, pyramid), pyramid.manifest)
        votes.append(count_votes(tiled.blocks, pyramid.manifest.geometry))
        counts.add(len(tiled.blocks))
    assert len(counts) == 3
    for other in votes[1:]:
        assert np.array_equal(other.cells, votes[0].cells)
        assert np.allclose([other.shares, other.means], [votes[0].shares, votes[0].means], atol=1e-4)


@pytest.fixture(scope="module")
def messages(small_slide, pyramid):
    return list(Tiler(tile_px=300).tile(small_slide, None, pyramid))


@pytest.mark.parametrize("lost", [slice(0, 1), slice(1, 2), slice(-1, None), slice(1, None), slice(None)])
def test_stream_with_any_part_lost_is_an_error(messages, pyramid, lost):
    cut = list(messages)
    del cut[lost]
    with pytest.raises(UnavailableError):
        list(receive((message for message in cut), pyramid.manifest))


def test_stream_from_another_pipeline_is_an_error(messages, pyramid):
    with pytest.raises(BrokenPipelineError):
        list(receive((message for message in messages), pyramid.manifest.model_copy(update={"version": 99})))


def test_work_runs_a_bounded_way_ahead_and_stops_with_its_reader(small_slide, pyramid, monkeypatch):
    tiler, calls = Tiler(threads=1, tile_px=96), []
    model = tiler.model(pyramid)
    monkeypatch.setattr(tiler, "model", lambda _: lambda *batch: calls.append(1) or model(*batch))
    stream = tiler.tile(small_slide, None, pyramid)
    assert [next(stream).WhichOneof("part") for _ in range(2)] == ["header", "block"]
    stream.close()
    assert 1 <= len(calls) <= 2
