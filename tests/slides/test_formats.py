"""What real files do."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openslide
import pytest
import tifffile
from making import write_dicom, write_ome, write_sparse, write_tiff
from PIL import Image, ImageCms
from pydicom.uid import generate_uid

from gleason_grader.errors import TooLargeError, UnknownResolutionError, UnreadableSlideError
from gleason_grader.scoring.findings import Code
from gleason_grader.slides import workers
from gleason_grader.slides.files import parts_of, slides_in
from gleason_grader.slides.layout import Box
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.tissue import find_tissue

CENTIMETRES = {"resolution": (1e4, 1e4), "resolutionunit": "CENTIMETER"}


def whole(path, mpp=None):
    with open_slide(path, mpp) as slide:
        return slide.whole(1.0)


def error(got, wanted):
    return np.abs(got[: wanted.shape[0], : wanted.shape[1]].astype(int) - wanted).mean()


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def blank_out(path, level, tiles):
    """Set the length of these tiles to zero."""
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        tag = tiff.pages[level].tags["TileByteCounts"]
        tag.overwrite(
            [0 if index in tiles else count for index, count in enumerate(tag.value)], dtype=tag.dtype
        )


@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 37},
        {"rowsperstrip": 10_000, "compression": "lzw"},
        {"tile": (128, 256), "compression": "zstd", "bigtiff": True},
        {"rowsperstrip": 64, "compression": "jpeg", "compressionargs": {"level": 98}},
        {"tile": (256, 256), "compression": "jpeg", "compressionargs": {"level": 98, "outcolorspace": "rgb"}},
        {
            "tile": (256, 256),
            "extratags": [(274, "H", 1, 3)],
        },  # Orientation: pixels stay as stored, as in OpenSlide
    ],
)
def test_tiff_in_any_layout_gives_the_same_pixels(tmp_path, drawing, options):
    tifffile.imwrite(tmp_path / "s.tif", drawing, **CENTIMETRES, **options)
    assert error(whole(tmp_path / "s.tif"), drawing) <= 3 * (options.get("compression") == "jpeg")


def test_tiff_in_planes_or_with_alpha(tmp_path, drawing):
    tifffile.imwrite(
        tmp_path / "planes.tif", drawing.transpose(2, 0, 1), photometric="rgb", tile=(256, 256), **CENTIMETRES
    )
    assert error(whole(tmp_path / "planes.tif"), drawing) == 0
    tifffile.imwrite(
        tmp_path / "clear.tif", np.zeros((64, 64, 4), np.uint8), photometric="rgb", **CENTIMETRES
    )
    assert (whole(tmp_path / "clear.tif") == 255).all()


def test_tiff_of_several_images_is_refused(tmp_path, drawing):
    tifffile.imwrite(tmp_path / "s.tif", np.stack([drawing] * 2), **CENTIMETRES)
    with tifffile.TiffWriter(tmp_path / "s.ome.tif") as tiff:
        for scene in (drawing, drawing[::3, ::3]):
            tiff.write(scene, tile=(256, 256), **CENTIMETRES)
    for name in ("s.tif", "s.ome.tif"):
        with pytest.raises(UnreadableSlideError, match="several images"):
            whole(tmp_path / name)


def test_ome_tiff_keeps_its_resolution_and_pyramid(tmp_path, drawing):
    with open_slide(write_ome(tmp_path / "s.ome.tif", drawing)) as slide:
        assert (slide.mpp_x, slide.mpp_y, slide.layout.downsamples[slide.level(3)]) == (1, 1, 3)
        assert error(slide.whole(1.0), drawing) < 5


def test_plain_images_need_mpp_whatever_their_dots_an_inch(tmp_path, drawing):
    for name in ("s.png", "s.JPG"):
        Image.fromarray(drawing).save(tmp_path / name, dpi=(25_400, 25_400), quality=95)
        with pytest.raises(UnknownResolutionError):
            whole(tmp_path / name)
        assert error(whole(tmp_path / name, 1.0), drawing) < 5


@pytest.mark.parametrize(
    "name", ["formats/slides/CMU-1-Small-Region.svs", "biopsies/006f6aa35a78965c92fffd1fbd53a058.tiff"]
)
def test_fast_reader_agrees_with_openslide(data, name):
    with open_slide(data / name) as slide, openslide.OpenSlide(data / name) as reference:
        assert slide.mpp == pytest.approx(float(reference.properties["openslide.mpp-x"]))
        expected = reference.read_region((700, 900), 0, (800, 800)).convert("RGB")
        assert np.array_equal(slide.read(Box(700, 900, 800, 800), slide.mpp), expected)
        assert error(slide.read(Box(350, 450, 400, 400), 2 * slide.mpp), np.asarray(expected.reduce(2))) < 2


def test_real_scanner_files(data):
    def outcome(name, mpp=None):
        with open_slide(data / "formats" / "slides" / name, mpp) as slide:
            return find_tissue(slide, 32).unsuitable

    assert outcome("CMU-1-Small-Region.svs") is outcome("tcga-cr-7395-01a-01-ts1.svs", 0.5) is None
    assert outcome("test3-TRITC 2 (560).ndpi") is Code.NOT_H_AND_E
    assert outcome("dicom_boxes") is Code.NO_TISSUE
    for name in ("tcga-cr-7395-01a-01-ts1.svs", "boxes.tiff"):
        with pytest.raises(UnknownResolutionError):
            outcome(name)
    for name in ("dicom_jpeg", "dicom_j2k"):
        with pytest.raises(UnreadableSlideError, match="full-resolution file"):
            outcome(name)


def test_level_of_downsample_4_0002_serves_for_4_and_is_read_sharp(tmp_path, drawing):
    large = np.pad(drawing.repeat(4, 0).repeat(4, 1), [(0, 1), (0, 1), (0, 0)])
    base, coarse = write_dicom(tmp_path, large, 0.25)
    with open_slide(base) as slide, openslide.OpenSlide(coarse) as reference:
        assert (slide.level(1.0), slide.layout.downsamples[1] > 4) == (1, True)
        stored = np.asarray(reference.read_region((0, 0), 1, (700, 900)).convert("RGB"))
        assert error(slide.read(Box(33, 251, 200, 200), 1.0), stored[251:451, 33:233]) < 2


def test_embedded_colour_profile_is_applied(tmp_path, drawing):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red : red + 4], profile[blue : blue + 4] = b"bXYZ", b"rXYZ"  # its red is sRGB's blue
    swapped, profile = drawing[..., ::-1].copy(), bytes(profile)
    Image.fromarray(swapped).save(tmp_path / "s.png", icc_profile=profile)
    write_tiff(tmp_path / "s.tiff", swapped, iccprofile=profile)
    for path in (
        tmp_path / "s.png",
        tmp_path / "s.tiff",
        write_dicom(tmp_path / "d", swapped, profile=profile)[0],
    ):
        assert error(whole(path, 1.0), drawing) < 5


def test_damaged_jpeg_tile_is_an_error(tmp_path, drawing):
    path = write_tiff(tmp_path / "s.tiff", drawing, compression="jpeg")
    with tifffile.TiffFile(path) as tiff:
        offset, count = tiff.pages[0].dataoffsets[4], tiff.pages[0].databytecounts[4]
    overwrite(path, offset + count // 2, bytes(count // 2))
    with pytest.raises(UnreadableSlideError, match="damaged"):
        whole(path)


def test_tile_of_no_bytes_is_blank_but_never_hides_tissue(tmp_path, drawing, grader):
    intact = grader.grade(write_tiff(tmp_path / "s.tiff", drawing, tile=(128, 128)))
    blank_out(tmp_path / "s.tiff", 1, {0})
    assert grader.grade(tmp_path / "s.tiff").tissue_area_mm2 == pytest.approx(
        intact.tissue_area_mm2, rel=0.02
    )
    blank_out(write_tiff(tmp_path / "s.tiff", drawing), 0, {4})
    assert (whole(tmp_path / "s.tiff")[256:512, 256:512] == 255).all()
    result = grader.grade(tmp_path / "s.tiff")
    assert {one.cause: one.area_mm2 for one in result.exclusions}["unreadable"] == pytest.approx(
        0.256**2, rel=0.1
    )
    assert any("missing from the file" in reason.message for reason in result.review_reasons)


def test_dicom_opens_from_any_file_or_its_folder(tmp_path, drawing):
    paths = write_dicom(tmp_path, drawing)
    assert (slides_in(tmp_path), parts_of(paths[1])) == (paths[:1], paths)
    assert all(error(whole(path), drawing) < 5 for path in (*paths, tmp_path))


def test_dicom_with_no_base_level_or_a_shared_uid_is_refused(tmp_path, drawing):
    write_dicom(tmp_path / "a", drawing, 0.25)[0].unlink()
    with pytest.raises(UnreadableSlideError, match="full-resolution file"):
        whole(tmp_path / "a")
    series = generate_uid()
    for name, pixels in (("one", drawing), ("two", drawing[:500, :500])):
        write_dicom(tmp_path / "b", pixels, series=series, name=name)
    with pytest.raises(UnreadableSlideError, match="share a series UID"):
        whole(tmp_path / "b")


def test_folder_means_its_slides_and_not_their_parts(tmp_path):
    for name in (
        "a.SVS",
        "a_mask.tiff",
        "._a.svs",
        "notes.txt",
        "m.mrxs",
        "m/Data0000.dat",
        "m/x.jpg",
        "sub/b.ndpi",
        "v.jpg",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"x")
    (tmp_path / "v.vms").write_text("ImageFile=v.jpg\n")
    assert [path.name for path in slides_in(tmp_path)] == ["a.SVS", "m.mrxs", "b.ndpi", "v.vms"]
    assert [path.name for path in parts_of(tmp_path / "m.mrxs")] == ["m.mrxs", "Data0000.dat", "x.jpg"]


def test_limits_are_refused_by_name(tmp_path, drawing):
    tifffile.imwrite(
        tmp_path / "tile.tiff",
        iter([b"x"]),
        shape=(16384, 16384, 3),
        dtype="uint8",
        tile=(16384, 16384),
        compression="zlib",
    )
    with pytest.raises(UnreadableSlideError, match="tiles are over"):
        whole(tmp_path / "tile.tiff", 1.0)
    with pytest.raises(TooLargeError, match="220 mm"):
        whole(write_tiff(tmp_path / "long.tiff", np.zeros((16, 120_000, 3), np.uint8), 2.0, (1,)))
    os.truncate(tmp_path / "long.tiff", 65 * 2**30)
    with pytest.raises(TooLargeError, match="64 GiB"):
        whole(tmp_path / "long.tiff")


def test_decoder_that_dies_hangs_or_eats_memory_fails_alone(small_slide, drawing, monkeypatch):
    with open_slide(small_slide) as slide:
        with pytest.raises(UnreadableSlideError):
            slide.read(Box(0, 0, 40_000, 40_000), 1.0)
        with monkeypatch.context() as patch, pytest.raises(UnreadableSlideError, match="ran out of time"):
            patch.setattr(workers, "TIME_LIMIT_S", 0.001)
            slide.read(Box(0, 0, 5000, 5000), 1.0)
        assert error(slide.whole(1.0), drawing) == 0


def test_slides_close_safely_beside_reads_and_leave_no_handle(small_slide, drawing):
    with ThreadPoolExecutor(3) as pool:
        assert all(error(pixels, drawing) == 0 for pixels in pool.map(whole, [small_slide] * 12))
    for worker in workers.WORKERS._idle:
        handles = Path(f"/proc/{worker.process.pid}/fd").glob("*")
        assert small_slide not in [handle.resolve() for handle in handles]


def test_huge_slide_with_no_pyramid_finds_just_its_tissue(tmp_path, drawing):
    path = write_sparse(tmp_path / "s.tiff", 100_000, {(0, 0): drawing, (90_112, 81_920): drawing})
    with open_slide(path) as huge, open_slide(write_tiff(tmp_path / "one.tiff", drawing, 0.5)) as one:
        assert np.count_nonzero(find_tissue(huge, 32).states) == pytest.approx(
            2 * np.count_nonzero(find_tissue(one, 32).states), rel=0.1
        )
