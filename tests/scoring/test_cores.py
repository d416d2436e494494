"""Cores of known geometry, and real masks, in place of a model's output."""

import csv

import numpy as np
import pytest
from shapely import LineString, contains_xy, union_all
from shapely.ops import substring

from gleason_grader.scoring.assessment import assess
from gleason_grader.scoring.cells import Cells
from gleason_grader.scoring.floor import Floor
from gleason_grader.scoring.rules import Rule
from gleason_grader.slides.slide import open_slide

FLOOR = Floor(0.01, dict.fromkeys((3, 4, 5), 0.02))
TURN = np.linspace(0, 1, 400)
AXES = {
    "straight": LineString([(0, 0), (12_000, 0)]),
    "slanted": LineString([(0, 0), (9_600, 7_200)]),
    "curved": LineString(np.c_[np.cos(TURN * 3), np.sin(TURN * 3)] * 4000),
    "S-shaped": LineString(np.c_[TURN * 10_000, 1100 * np.sin(TURN * 2 * np.pi)]),
}


def stretches(axis, *spans):
    return union_all([substring(axis, *span).buffer(350, cap_style="flat") for span in spans])


def cores_of(tissue, tumour, side_um=32):
    places = np.indices((700, 700)).reshape(2, -1).T - 200
    y, x = (places.T + 0.5) * side_um
    inside = contains_xy(tissue, x, y)
    patterns = (4 * contains_xy(tumour, x[inside], y[inside])).astype(np.uint8)
    return assess(
        Cells(places[inside] + 200, side_um),
        np.ones_like(patterns),
        patterns,
        np.sign(patterns),
        FLOOR,
        Rule.NEEDLE_BIOPSY,
    ).cores


@pytest.mark.parametrize("broken", [False, True])
@pytest.mark.parametrize("shape", AXES)
def test_lengths_are_within_3_percent_and_areas_within_2(shape, broken):
    axis = AXES[shape]
    tissue = stretches(axis, *([(0, 5000), (5500, 11_000)] if broken else [(0, 11_000)]))
    tumour = stretches(axis, (1000, 3000), (7000, 8500))
    (core,) = cores_of(tissue, tumour)
    lengths = core.length_mm, core.tumour_length_mm, core.tumour_span_mm
    assert lengths == pytest.approx((11 - broken / 2, 3.5, 7.5 - broken / 2), rel=0.03)
    assert (core.tissue_mm2, core.areas_mm2[4]) == pytest.approx(
        (tissue.area / 1e6, tumour.area / 1e6), rel=0.02
    )


def test_cores_side_by_side_are_measured_apart():
    first, second = (AXES["slanted"].offset_curve(offset) for offset in (0, 950))
    cores = cores_of(
        stretches(first, (0, 10_000)) | stretches(second, (0, 6000)), stretches(second, (0, 2000))
    )
    lengths = sorted((core.length_mm, core.tumour_length_mm) for core in cores)
    assert np.ravel(lengths) == pytest.approx([6, 2, 10, 0], rel=0.03)


def test_real_masks_give_sensible_cores(data):
    with (data / "panda-masks" / "masks.csv").open() as file:
        rows, widths_mm = list(csv.DictReader(file)), []
    for row in rows:
        with open_slide(data / "panda-masks" / row["file"], is_mask=True) as mask:
            values = mask.whole(32)[:-1, :-1, 0]
        known = values[values > 0]
        patterns = (
            known * (known > 2) if row["provider"] == "radboud" else (3 * (known == 2)).astype(np.uint8)
        )
        result = assess(
            Cells(np.argwhere(values), 32),
            np.ones_like(known),
            patterns,
            np.sign(patterns),
            FLOOR,
            Rule.NEEDLE_BIOPSY,
        )
        longest = max(result.cores, key=lambda core: core.length_mm)
        assert 1 <= len(result.cores) <= 5
        assert 3 < longest.length_mm < 25
        widths_mm.append(longest.tissue_mm2 / longest.length_mm)
        assert all(c.tumour_length_mm <= c.tumour_span_mm + 1e-9 <= c.length_mm + 2e-9 for c in result.cores)
    assert sum(0.25 < width < 1.3 for width in widths_mm) == 10  # a needle's width; the eleventh is a clump
