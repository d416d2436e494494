import cv2
import numpy as np
import pytest
import tifffile
from making import write_tiff

from gleason_grader.scoring.findings import Code, State
from gleason_grader.slides.focus import inspect
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.tissue import find_tissue


def found(path):
    with open_slide(path, 1.0) as slide:
        return find_tissue(slide, 16)


@pytest.mark.parametrize("glass", [(255, 255, 255), (205, 205, 205), (228, 234, 243), (240, 236, 222)])
@pytest.mark.parametrize(
    "stain", [(0.88, 0.66, 0.78), (0.98, 0.93, 0.96), (0.55, 0.15, 0.5)], ids=["usual", "pale", "dark"]
)
def test_tissue_fragments_and_the_slides_edge_are_kept_and_dust_is_not(tmp_path, glass, stain):
    pixels, colour = np.full((1200, 1500, 3), glass, np.uint8), (np.array(glass) * stain).tolist()
    for centre, radius in [((600, 0), 500), ((1300, 600), 40), ((1300, 200), 10)]:
        cv2.circle(pixels, centre, radius, colour, -1)
    cv2.circle(pixels, (1000, 1000), 100, (np.array(glass) * 0.6).tolist(), -1)
    states = found(write_tiff(tmp_path / "s.tiff", pixels)).states
    assert (states == State.TISSUE).sum() * 16**2 == pytest.approx(np.pi * 500**2 / 2, rel=0.05)
    assert states[0, 37] == states[37, 81] == State.TISSUE
    assert not states[12, 81] and not states[50:].any()


@pytest.mark.parametrize(
    "ink", [(30, 60, 170), (30, 130, 80), (25, 25, 28), (220, 30, 35)], ids=["blue", "green", "black", "red"]
)
def test_pen_is_excluded_on_tissue_and_is_nothing_on_glass(tmp_path, drawing, ink):
    pixels = np.pad(drawing, [(0, 800), (0, 0), (0, 0)], "edge")
    cv2.line(pixels, (350, 0), (350, 900), ink, 100)
    cv2.line(pixels, (0, 1500), (700, 1500), ink, 100)
    states = found(write_tiff(tmp_path / "s.tiff", pixels)).states
    assert (states[20:40, 19:25] == State.INK).all()
    assert (states[20:40, :14] == State.TISSUE).mean() > 0.95
    assert not states[80:].any()


def test_what_is_not_h_and_e_is_not_gradable(tmp_path, drawing):
    grey = cv2.cvtColor(drawing, cv2.COLOR_RGB2GRAY)
    density = -np.log(np.minimum(1, (drawing + 1.0) / 248))
    haematoxylin, brown = (
        density[..., :1] * [1, 0.9, 0.45],
        (density[..., 1:2] - density[..., :1]) * [0.6, 1.1, 1.6],
    )
    for name, pixels in {
        "greyscale": grey,
        "grey as colour": np.dstack([grey] * 3),
        "12-bit": drawing.astype(np.uint16) << 4,
        "fluorescence": np.dstack([255 - grey, grey // 40, grey // 40]),
        "immunostain": (248 * np.exp(-haematoxylin - brown)).astype(np.uint8),
        "counterstain alone": (248 * np.exp(-haematoxylin)).astype(np.uint8),
    }.items():
        tifffile.imwrite(tmp_path / "s.tiff", pixels, tile=(256, 256))
        assert found(tmp_path / "s.tiff").unsuitable is Code.NOT_H_AND_E, name


def test_fragment_wholly_under_translucent_ink_is_excluded_and_not_lost(tmp_path, drawing):
    inked = (drawing * np.array([0.25, 0.65, 0.4])).astype(np.uint8)
    states = found(
        write_tiff(tmp_path / "s.tiff", np.vstack([drawing, np.full_like(drawing, 248), inked]))
    ).states
    assert (states[135:150] == State.INK).mean() > 0.9


def test_grey_mark_on_white_glass_does_not_erase_pale_tissue(tmp_path):
    pixels = np.full((1000, 1500, 3), 255, np.uint8)
    pixels[:, :500], pixels[:, 1400:1440] = (245, 222, 236), (165, 168, 172)
    assert (found(write_tiff(tmp_path / "s.tiff", pixels)).states[:62, :31] == State.TISSUE).all()


def test_broad_dark_tumour_on_a_pale_slide_is_no_fold(tmp_path):
    pixels = np.full((500, 3000, 3), (240, 200, 220), np.uint8)
    pixels[50:450, 200:600] = pixels[:, 2000:2100] = (170, 80, 150)
    states = found(write_tiff(tmp_path / "s.tiff", pixels)).states
    assert (states[:31, :60] == State.TISSUE).all() and (states[:31, 126:130] == State.FOLD).all()


def test_glass_in_a_large_cell_is_not_blur(drawing):
    pixels = drawing[350:500, 200:350].copy()
    pixels[:, 80:] = 255
    tissue = np.ones((1, 1), np.uint8)
    assert inspect(pixels, tissue, 0, 1.0) == State.TISSUE
    assert inspect(cv2.GaussianBlur(pixels, (0, 0), 4), tissue, 0, 1.0) == State.BLUR
