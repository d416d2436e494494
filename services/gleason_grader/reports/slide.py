"""A slide's reports: report.html and regions.geojson."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from gleason_grader.arrays import Mask
from gleason_grader.pipelines.judgement import Evidence
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.reports.pages import render
from gleason_grader.reports.regions import Region, regions_of, to_geojson
from gleason_grader.slides.layout import Box
from gleason_grader.v1.grading_pb2 import SlideResult

# JPEGs of boxes, each in the frame at its own µm/px. Never of a label or macro image.
Pictures = Callable[[Sequence[tuple[Box, float]]], list[bytes]]
TILE_PX = 512
VIEW_MPP, VIEW_TILES = 2.0, 64  # the slide is shown this fine, unless that takes more tiles
FIELD_UM, FIELD_PX, FIELDS_A_KIND = 320, 1280, 3


@dataclass(frozen=True)
class Field:
    """A picture of the gallery, and its centre in µm."""

    title: str
    x: float
    y: float


def slide_reports(
    evidence: Evidence, result: SlideResult, manifest: Manifest, pictures: Pictures
) -> dict[str, bytes]:
    slide, cells, regions = evidence.slide, evidence.cells, regions_of(evidence, manifest.scoring_rule)
    view_mpp, tiles = _tiles(evidence)
    fields, field_mpp = list(_fields(evidence, manifest)), max(slide.mpp, FIELD_UM / FIELD_PX)
    side = round(FIELD_UM / field_mpp)
    boxes = [
        Box(round(f.x / field_mpp - side / 2), round(f.y / field_mpp - side / 2), side, side) for f in fields
    ]
    jpegs = [
        _uri("jpeg", jpeg)
        for jpeg in pictures([*((b, view_mpp) for b in tiles), *((b, field_mpp) for b in boxes)])
    ]
    extent = cells.focus()
    page = render(
        "slide.html",
        result=result,
        manifest=manifest,
        mpp=(slide.mpp_x, slide.mpp_y),
        home=[n * cells.side_um for n in (extent.column, extent.row, extent.columns, extent.rows)],
        tiles=[
            (box.x * view_mpp, box.y * view_mpp, TILE_PX * view_mpp, uri)
            for box, uri in zip(tiles, jpegs, strict=False)
        ],
        regions=[(region, _path(region)) for region in regions],
        heat=list(_heat(evidence)),
        fields=list(zip(fields, jpegs[len(tiles) :], strict=True)),
        field_um=FIELD_UM,
    )
    return {
        "report.html": page.encode(),
        "regions.geojson": to_geojson(regions, slide.origin, result).encode(),
    }


def _tiles(evidence: Evidence) -> tuple[float, list[Box]]:
    """Squares over the tissue and the rim of glass about it."""
    mpp, cells = VIEW_MPP, evidence.cells
    rims = [
        cells.places * cells.side_um + (down, across)
        for down in (-60, 60 + cells.side_um)
        for across in (-60, 60 + cells.side_um)
    ]
    squares = np.unique((np.concatenate(rims) // (TILE_PX * mpp)).astype(int) @ [1, 1j])
    while len(squares) > VIEW_TILES:
        mpp, squares = 2 * mpp, np.unique(squares.real // 2 + 1j * (squares.imag // 2))
    return mpp, [
        Box(int(at.imag), int(at.real), 1, 1).scaled(TILE_PX) for at in squares if min(at.real, at.imag) >= 0
    ]


def _fields(evidence: Evidence, manifest: Manifest) -> Iterator[Field]:
    """The largest foci of each pattern, counted or not; and with none counted, the highest-scoring fields."""
    cells, counted, rule = evidence.cells, evidence.assessment.counted, manifest.scoring_rule

    def field(title: str, cell: int) -> Field:
        y, x = (cells.places[cell] + 0.5) * cells.side_um
        return Field(title, x, y)

    def foci(chosen: Mask, title: str, most: int) -> Iterator[Field]:
        indices, pieces = np.flatnonzero(chosen), cells[chosen].pieces()
        for own in (indices[pieces == piece] for piece in np.argsort(-np.bincount(pieces))[:most]):
            if (area_mm2 := cells[own].area_mm2) >= manifest.floor.focus_mm2:
                yield field(f"{title}, {area_mm2:.2f} mm²", own[cells[own].depths_um().argmax()])

    for pattern in (5, 4, 3):
        yield from foci(
            counted & (evidence.patterns == pattern), f"Pattern {rule.name_of(pattern)}", FIELDS_A_KIND
        )
    for pattern in (5, 4, 3):
        yield from foci(
            ~counted & (evidence.patterns == pattern), f"Under the floor: pattern {rule.name_of(pattern)}", 1
        )
    scores = np.nan_to_num(evidence.cancer, nan=-1)
    for _ in range(0 if counted.any() else FIELDS_A_KIND):
        if len(scores) and scores[best := int(scores.argmax())] >= 0:
            yield field(f"Highest-scoring field: {scores[best]:.0%}", best)
            scores[np.abs(cells.places - cells.places[best]).max(axis=1) * cells.side_um < FIELD_UM] = -1


def _heat(evidence: Evidence) -> Iterator[tuple[float, float, float, str]]:
    """The probability of cancer, a pixel a cell, as squares of (x, y, side) in µm and a picture."""
    side, graded = 256, ~np.isnan(evidence.cancer)
    squares, within = np.divmod(evidence.cells.places[graded], side)
    viridis = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_VIRIDIS).reshape(256, 3)
    colours = np.c_[viridis, np.full(256, 255)][(evidence.cancer[graded] * 255).astype(int)]
    for square in np.unique(squares, axis=0):
        image, own = np.zeros((side, side, 4), np.uint8), (squares == square).all(axis=1)
        image[tuple(within[own].T)] = colours[own]
        um = side * evidence.cells.side_um
        yield square[1] * um, square[0] * um, um, _uri("png", cv2.imencode(".png", image)[1].tobytes())


def _path(region: Region) -> str:
    rings = (shapely.get_coordinates(ring).astype(int)[:-1] for ring in shapely.get_rings(region.polygons))
    return "".join(f"M{' '.join(map(str, ring.ravel().tolist()))}Z" for ring in rings)


def _uri(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
