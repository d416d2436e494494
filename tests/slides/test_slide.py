import cv2
import numpy as np
import pytest
import tifffile
from making import write_tiff
from PIL import Image

from gleason_grader.errors import BadRequestError, UnknownResolutionError
from gleason_grader.slides.layout import Box
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.tissue import find_tissue


def test_own_resolution_reads_the_very_pixels_and_white_outside(small_slide, drawing):
    with open_slide(small_slide) as slide:
        assert np.array_equal(slide.read(Box(100, 200, 300, 50), 1.0), drawing[200:250, 100:400])
        assert (slide.read(Box(-50, -50, 50, 400), 1.0) == 255).all()


@pytest.mark.parametrize("mpp", [(0.263, 0.263), (0.4862, 0.4862), (0.5, 0.25)])
def test_any_resolution_is_resampled_and_boxes_join_without_a_seam(tmp_path, drawing, mpp):
    soft = cv2.GaussianBlur(drawing[200:500, :300], (0, 0), 2)
    scanned = cv2.resize(soft, None, fx=1 / mpp[0], fy=1 / mpp[1], interpolation=cv2.INTER_CUBIC)
    with open_slide(write_tiff(tmp_path / "s.tiff", scanned, mpp, downsamples=(1,))) as slide:
        whole, part = slide.read(Box(10, 10, 200, 200), 1.0), slide.read(Box(73, 111, 50, 60), 1.0)
    assert np.abs(whole.astype(int) - soft[10:210, 10:210]).mean() < 1.5
    assert np.array_equal(whole[101:161, 63:113], part)


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"resolution": (72, 72), "resolutionunit": "INCH"},
        {"resolution": (300, 300), "resolutionunit": "INCH"},
        {"resolution": (10, 10), "resolutionunit": "CENTIMETER"},
        {"resolution": (0, 0), "resolutionunit": "CENTIMETER"},
    ],
)
def test_resolution_is_never_guessed(tmp_path, drawing, tags):
    path = write_tiff(tmp_path / "s.tiff", drawing, None, **tags)
    with pytest.raises(UnknownResolutionError, match="--mpp"), open_slide(path):
        pass
    with open_slide(path, 0.5) as slide:
        assert slide.size(1.0) == (350, 450)


def test_resolution_with_no_unit_is_refused(tmp_path, drawing):
    path = write_tiff(tmp_path / "s.tiff", drawing, 0.5, downsamples=(1,))
    with tifffile.TiffFile(path) as tiff:
        offset = tiff.pages.first.tags["ResolutionUnit"].offset
    with path.open("r+b") as file:
        file.seek(offset)
        file.write((297).to_bytes(2, "little"))  # now another tag
    with pytest.raises(UnknownResolutionError), open_slide(path):
        pass


@pytest.mark.parametrize("mpp", [0, -1, float("nan"), 500])
def test_impossible_mpp_is_refused(small_slide, mpp):
    with pytest.raises(BadRequestError, match="--mpp"), open_slide(small_slide, mpp):
        pass


def test_transparent_is_glass(tmp_path):
    pixels = np.zeros((400, 400, 4), np.uint8)
    pixels[..., 0] = 200
    Image.fromarray(pixels).save(tmp_path / "s.png")
    with open_slide(tmp_path / "s.png", 1.0) as slide:
        assert not find_tissue(slide, 16).states.any()
