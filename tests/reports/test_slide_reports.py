import base64
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import simplejpeg
import tifffile
from hypothesis import example, given
from hypothesis.extra.numpy import arrays
from making import write_leica, write_tiff
from processes import gleason

from gleason_grader.errors import DataError
from gleason_grader.reports.regions import regions_of
from gleason_grader.scoring.cells import Cells
from gleason_grader.scoring.rules import Rule
from gleason_grader.slides.slide import open_slide
from gleason_grader.training.annotations import Annotations
from gleason_grader.training.labels import GP5, PATTERNS


def reported(grader, path, **options):
    files = {}
    return grader.grade(path, reports=files.__setitem__, **options), files


def tumours(files):
    features = json.loads(files["regions.geojson"])["features"]
    return [
        feature
        for feature in features
        if feature["properties"]["classification"]["name"].startswith("Gleason")
    ]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("006f6aa35a78965c92fffd1fbd53a058.tiff", []),
        ("ZT80_38_A_1_13.jpg", ["--mpp", 0.23]),
        ("ZT80_38_A_1_1.jpg", ["--mpp", 0.23]),
        ("192863a82b5a954ba0fa56b910574e1a.jpg", ["--mpp", 2]),
    ],
)
def test_report_of_a_real_biopsy_can_be_clicked_through(data, page, tmp_path, name, flags):
    assert gleason("grade", data / "biopsies" / name, "--out", tmp_path, *flags).returncode == 0
    page.goto(next(tmp_path.glob("*/report.html")).as_uri())
    group = json.loads(next(tmp_path.glob("*/result.json")).read_text()).get("grade_group")
    assert page.inner_text("h1").endswith(f"ISUP grade group {group}" if group else "Suspicious")
    seen = [page.locator("#viewer").screenshot()]

    def changes(action):
        action()
        seen.append(page.locator("#viewer").screenshot())
        return seen[-1] != seen[-2]

    def drag():
        box = page.locator("#slide").bounding_box()
        page.mouse.move(box["x"] + 200, box["y"] + 200)
        page.mouse.down()
        page.mouse.move(box["x"] + 260, box["y"] + 240, steps=3)
        page.mouse.up()

    whole = page.get_attribute("#slide", "viewBox")
    assert changes(lambda: page.fill("#fade", "0.9"))
    assert all(
        changes(page.get_by_label(layer, exact=True).check) for layer in ("Probability", "No map", "Patterns")
    )
    assert (
        changes(lambda: page.click("#in"))
        and changes(drag)
        and changes(lambda: page.mouse.wheel(0, 100) or page.wait_for_timeout(200))
    )
    page.click("#home")
    assert page.get_attribute("#slide", "viewBox") == whole
    assert page.locator("figure").count() >= 1
    for link in page.locator("[data-place]").all():
        link.click()
        x, y, width, height = map(float, link.get_attribute("data-place").split())
        left, top, across, down = map(float, page.get_attribute("#slide", "viewBox").split())
        assert (left + across / 2, top + down / 2) == pytest.approx((x + width / 2, y + height / 2))
    pixels, um = page.locator("#scale").bounding_box()["width"], page.inner_text("#scale")
    assert pixels * across / page.locator("#slide").bounding_box()["width"] == pytest.approx(
        float(um.split()[0]) * (1000 if "mm" in um else 1), rel=0.02
    )
    assert page.pdf().startswith(b"%PDF")


def test_slide_with_no_tissue_has_a_report(grader, page, tmp_path):
    _, files = reported(grader, write_tiff(tmp_path / "s.tiff", np.full((512, 512, 3), 250, np.uint8)))
    page.set_content(files["report.html"].decode())
    assert "No stained tissue" in page.inner_text("#reasons")


def test_polygons_are_valid_and_have_the_results_areas(grader, biopsy):
    result, files = reported(grader, biopsy)
    areas, polygons = {}, []
    for feature in tumours(files):
        polygons.append(shapely.geometry.shape(feature["geometry"]))
        pattern = feature["properties"]["classification"]["name"].removeprefix("Gleason ")
        areas[pattern] = areas.get(pattern, 0) + polygons[-1].area * result.mpp**2 / 1e6
    assert all(polygon.is_valid for polygon in polygons)
    assert areas == pytest.approx({one.pattern: one.area_mm2 for one in result.patterns}, rel=0.005)


@given(arrays(bool, (8, 8)))
@example(np.pad([[False]], 1, constant_values=True))
def test_polygons_cover_exactly_their_cells_holes_and_all(mask):
    count = mask.sum()
    evidence = SimpleNamespace(
        cells=Cells(np.argwhere(mask), 32),
        slide=SimpleNamespace(mpp_x=0.5, mpp_y=0.25),
        states=np.ones(count),
        patterns=np.full(count, 4),
        assessment=SimpleNamespace(counted=np.ones(count, bool)),
    )
    polygons = [polygon for region in regions_of(evidence, Rule.NEEDLE_BIOPSY) for polygon in region.polygons]
    rows, columns = np.indices(mask.shape) + 0.5
    assert all(polygon.is_valid for polygon in polygons)
    assert np.array_equal(shapely.contains_xy(shapely.MultiPolygon(polygons), columns * 64, rows * 128), mask)


@pytest.fixture(scope="module")
def tumour(biopsy, pixels_of):
    return pixels_of(biopsy, 1.0)[2000:3000]


def test_polygons_lie_on_the_tissue_of_a_slide_with_a_bounds_offset(grader, tumour, tmp_path):
    def outline(path):
        return shapely.union_all(
            [shapely.geometry.shape(f["geometry"]) for f in tumours(reported(grader, path)[1])]
        )

    with open_slide(write_leica(tmp_path / "s.scn", tumour, (3200, 1600))) as slide:
        assert slide.layout.origin == [3200, 1600]
    plain, offset = outline(write_tiff(tmp_path / "s.tiff", tumour)), outline(tmp_path / "s.scn")
    assert (plain & offset).area > 0.9 * (plain | offset).area > 0


def test_only_confirmed_or_corrected_regions_can_be_trained_on(grader, tumour, tmp_path):
    path = write_leica(tmp_path / "s.scn", tumour, (3200, 1600))
    _, files = reported(grader, path)

    def learned(change):
        regions = json.loads(files["regions.geojson"])
        largest = max(
            regions["features"], key=lambda feature: shapely.geometry.shape(feature["geometry"]).area
        )
        change(largest)
        (tmp_path / "s.geojson").write_text(json.dumps(regions))
        with open_slide(path) as slide:
            drawn = Annotations(tmp_path / "s.geojson").draw(slide)
            assert (slide.whole(8)[drawn > 0, 1] < 235).mean() > 0.9
        assert np.count_nonzero(drawn) * 64 == pytest.approx(
            shapely.geometry.shape(largest["geometry"]).area, rel=0.15
        )
        return set(np.unique(drawn)) - {0}

    def shrink(feature):
        feature["geometry"] = shapely.geometry.mapping(shapely.geometry.shape(feature["geometry"]).buffer(-5))

    for untouched in (
        lambda f: None,
        lambda f: f["properties"].pop("name"),
        lambda f: f["properties"].pop("measurements"),
    ):
        with pytest.raises(DataError, match="confirmed"):
            learned(untouched)
    assert (
        learned(lambda f: f["properties"].update(name="Confirmed"))
        == learned(shrink)
        < set(PATTERNS.values())
    )
    assert learned(lambda f: f["properties"].update(classification={"name": "Gleason 5"})) == {GP5}


def test_label_and_macro_images_reach_no_output(grader, drawing, tmp_path):
    green = np.full((900, 700, 3), (0, 255, 0), np.uint8)
    with tifffile.TiffWriter(tmp_path / "s.svs") as tiff:
        about = "Aperio Image Library\n700x900|MPP = 1.0|Patient = Secret Name"
        tiff.write(drawing, tile=(256, 256), compression="jpeg", description=about, metadata=None)
        tiff.write(drawing[::4, ::4], description=about, metadata=None)
        for kind in ("label", "macro"):
            tiff.write(
                green[::2, ::2],
                subfiletype=1,
                description=f"Aperio Image Library\n{kind} 350x450",
                metadata=None,
            )
    result, files = reported(grader, tmp_path / "s.svs")
    pictures = [
        simplejpeg.decode_jpeg(base64.b64decode(text))
        for text in re.findall(rb'jpeg;base64,([^"]+)', files["report.html"])
    ]
    assert pictures and not any((p[..., 1].astype(int) - p[..., 0] > 100).any() for p in pictures)
    assert b"Secret" not in b"".join(files.values()) + result.SerializeToString()
