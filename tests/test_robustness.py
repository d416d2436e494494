"""The default pipeline on real tissue that has been turned, restained, saved again, or spoiled."""

import cv2
import numpy as np
import pytest
from making import SLOW, write_dicom, write_ome, write_tiff
from PIL import Image

from gleason_grader import Finding, GleasonError
from gleason_grader.v1.grading_pb2 import ReviewCode

MPP = 0.4861876369654638


def codes(result):
    return {ReviewCode.Name(reason.code).removeprefix("REVIEW_CODE_") for reason in result.review_reasons}


def stained(pixels, strength):
    return cv2.LUT(pixels, (255 * (np.arange(256) / 255) ** strength).round().astype(np.uint8))


def on_grey(pixels):
    return np.where(pixels.min(axis=-1, keepdims=True) > 235, np.uint8(215), pixels)


def slanted(pixels):
    turn = cv2.getRotationMatrix2D((1024, 3840), 33, 1) + np.array([[0, 0, 2000], [0, 0, 0]])
    return cv2.warpAffine(pixels, turn, (6100, 7680), flags=cv2.INTER_CUBIC, borderValue=(255, 255, 255))


def as_png(folder, pixels):
    Image.fromarray(pixels).save(folder / "s.png", compress_level=1)
    return folder / "s.png"


def tiff(change, mpp=MPP, **options):
    return lambda folder, pixels: write_tiff(
        folder / "s.tiff", np.ascontiguousarray(change(pixels)), mpp, **{"compression": None, **options}
    )


VARIANTS = {
    "turned": tiff(np.rot90),
    "turned 33°": tiff(slanted),
    "mirrored": tiff(np.fliplr),
    "moved": tiff(lambda p: np.pad(p, [(1237, 0), (811, 0), (0, 0)], constant_values=255)),
    "JPEG 70": tiff(np.asarray, compression="jpeg", compressionargs={"level": 70}),
    "0.263 µm/px": tiff(
        lambda p: cv2.resize(p, None, fx=MPP / 0.263, fy=MPP / 0.263, interpolation=cv2.INTER_CUBIC), 0.263
    ),
    "paler": tiff(lambda p: stained(p, 0.75)),
    "darker": tiff(lambda p: stained(p, 1.3)),
    "grey glass": tiff(on_grey),
    "dim lamp": tiff(lambda p: cv2.convertScaleAbs(p, alpha=0.86)),
    "tiled TIFF": tiff(np.asarray),
    "OME-TIFF": lambda folder, pixels: write_ome(folder / "s.ome.tif", pixels, MPP),
    "DICOM": lambda folder, pixels: write_dicom(folder, pixels, MPP)[0],
    "PNG": as_png,
}


@pytest.fixture(scope="module")
def original(biopsy, grader, pixels_of):
    return pixels_of(biopsy, MPP), grader.grade(biopsy)


def shares(result):
    areas = {one.pattern: one.area_mm2 / result.tumor_area_mm2 for one in result.patterns}
    return [areas.get(pattern, 0) for pattern in "345"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_biopsy_keeps_its_result(original, grader, tmp_path, variant):
    pixels, expected = original
    path = VARIANTS[variant](tmp_path, pixels)
    result = grader.grade(path, mpp=MPP if variant == "PNG" else None)
    path.unlink()
    assert result.finding == Finding.FINDING_CARCINOMA
    assert result.tumor_area_mm2 == pytest.approx(expected.tumor_area_mm2, rel=0.1)
    assert shares(result) == pytest.approx(shares(expected), abs=0.1)
    assert result.grade_group == expected.grade_group or "NEAR_BOUNDARY" in codes(result)


def pen(colour, opacity):
    def draw(pixels, band):
        pixels[band] = pixels[band] * (1 - opacity + opacity * np.array(colour) / 255)

    return draw


def fold(pixels, band):
    pixels[band] = pixels[band] * (np.roll(pixels, (25, 40), (0, 1))[band] / 255)


def blur(pixels, band):
    pixels[band] = cv2.GaussianBlur(pixels, (0, 0), 4)[band]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (pen((20, 60, 190), 0.85), "ink"),
        (pen((20, 140, 70), 0.85), "ink"),
        (pen((10, 10, 10), 0.95), "ink"),
        (fold, "fold"),
        (blur, "blur"),
    ],
    ids=["blue", "green", "black", "fold", "blur"],
)
@pytest.mark.parametrize("name", ["ffc70bf605de30aaa936533397a29d9c", "157d8f1bb29e1288e265e5c15d70014e"])
def test_artefacts_on_benign_tissue_are_excluded_and_make_no_cancer(
    data, grader, pixels_of, tmp_path, name, spoil, cause
):
    pixels = pixels_of(data / "panda-parts" / "train_images" / f"{name}.tiff", 1.0)
    spoil(pixels, np.arange(len(pixels)) % 800 < 180)
    result = grader.grade(write_tiff(tmp_path / "s.tiff", pixels, compression=None))
    assert result.finding != Finding.FINDING_CARCINOMA
    assert {one.cause: one.area_mm2 for one in result.exclusions}[cause] > 0.03
    assert result.finding != Finding.FINDING_BENIGN or cause == "fold"


def test_slide_out_of_focus_is_not_gradable(original, grader, tmp_path):
    result = grader.grade(
        write_tiff(tmp_path / "s.tiff", cv2.GaussianBlur(original[0][4000:6000], (0, 0), 8), MPP)
    )
    assert (result.finding, "TOO_BLURRED" in codes(result)) == (Finding.FINDING_NOT_GRADABLE, True)


@pytest.mark.parametrize("name", ["1e4bf9d3", "faa8152b", "0954f0bb", "5b2c1fcb", "00a26aaa"])
def test_dark_stain_and_dense_tumour_are_not_taken_for_artefacts(data, grader, name):
    result = grader.grade(next(data.glob(f"panda-parts/train_images/{name}*")))
    assert sum(one.area_mm2 for one in result.exclusions) < 0.02 * result.tissue_area_mm2


def test_tissue_of_another_organ_is_pointed_out(data, grader, original):
    assert "UNFAMILIAR_TISSUE" in codes(grader.grade(data / "formats" / "slides" / "CMU-1-Small-Region.svs"))
    assert "UNFAMILIAR_TISSUE" not in codes(original[1])


@pytest.fixture(scope="module")
def intact(tmp_path_factory, drawing, grader):
    folder, pixels = tmp_path_factory.mktemp("intact"), drawing[:512, :384].copy()
    Image.fromarray(pixels).save(folder / "s.jpg")
    paths = [
        write_tiff(folder / "jpeg.tiff", pixels, compression="jpeg"),
        write_tiff(folder / "zlib.tiff", pixels),
        write_ome(folder / "s.ome.tif", pixels),
        write_dicom(folder, pixels)[0],
        as_png(folder, pixels),
        folder / "s.jpg",
    ]
    return [(path, grader.grade(path, mpp=1.0).tissue_area_mm2) for path in paths]


@pytest.mark.parametrize("seed", range(500 if SLOW else 25))
def test_damaged_file_is_refused_or_loses_no_tissue_unreported(intact, grader, tmp_path, capfd, seed):
    rng, (path, tissue_mm2) = np.random.default_rng(seed), intact[seed % len(intact)]
    content = bytearray(path.read_bytes())
    at, length = int(rng.integers(rng.choice([600, len(content)]))), int(rng.choice([1, 4, 64, 4096]))
    match rng.integers(3):
        case 0:
            del content[at:]
        case 1:
            content[at : at + length] = bytes(length)
        case 2:
            content[at : at + length] = rng.bytes(length)
    (tmp_path / path.name).write_bytes(content)
    try:
        result = grader.grade(tmp_path / path.name, mpp=1.0)
    except GleasonError as error:
        assert error.reason != "INTERNAL"
    else:
        accounted = result.tissue_area_mm2 + sum(one.area_mm2 for one in result.exclusions)
        assert accounted > 0.9 * tissue_mm2 or result.finding == Finding.FINDING_NOT_GRADABLE
    assert capfd.readouterr().err == ""
