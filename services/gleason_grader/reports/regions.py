"""Cells as polygons, and those as GeoJSON for QuPath."""

import json
from dataclasses import dataclass

import numpy as np
import shapely

from gleason_grader.arrays import Mask
from gleason_grader.pipelines.judgement import Evidence
from gleason_grader.scoring.exclusion import CAUSES
from gleason_grader.scoring.findings import State
from gleason_grader.scoring.rules import Rule
from gleason_grader.v1.grading_pb2 import SlideResult

MODEL_MADE = "model-made"  # the name of each region, until a pathologist changes it to CONFIRMED
CONFIRMED = "confirmed"
AS_MADE = "Model area px^2: "  # and the class: a measurement by which a corrected region can be told
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {3: "#F0E442", 4: "#0072B2", 5: "#000000"}
UNDER_FLOOR, EXCLUDED = "#009E73", "#767676"


@dataclass(frozen=True)
class Region:
    kind: str  # its class in QuPath
    colour: str
    polygons: list[shapely.Polygon]  # in the pixels of level 0
    is_tumour: bool = False


def regions_of(evidence: Evidence, rule: Rule) -> list[Region]:
    cell_px = evidence.cells.side_um / np.array([evidence.slide.mpp_x, evidence.slide.mpp_y])

    def outline(chosen: Mask) -> list[shapely.Polygon]:
        rows, columns = evidence.cells.places[chosen].T
        starts = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(columns, prepend=-2) != 1))
        lasts = np.append(starts, len(rows))[1:] - 1
        runs = shapely.box(columns[starts], rows[starts], columns[lasts] + 1, rows[starts] + 1)
        merged = shapely.simplify(shapely.union_all(runs), 0)
        return list(shapely.get_parts(shapely.transform(merged, lambda xy: (xy * cell_px).round())))

    counted, patterns = evidence.assessment.counted, evidence.patterns
    regions = [
        Region(f"Gleason {rule.name_of(p)}", c, outline(counted & (patterns == p)), True)
        for p, c in COLOURS.items()
    ]
    regions.append(Region("Under the floor", UNDER_FLOOR, outline(~counted & (patterns > 0))))
    regions += [
        Region(f"Excluded {State(s).name.lower()}", EXCLUDED, outline(evidence.states == s)) for s in CAUSES
    ]
    return [region for region in regions if region.polygons]


def to_geojson(regions: list[Region], origin: tuple[int, int], result: SlideResult) -> str:
    """QuPath's origin is the corner of the scanned area."""
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shapely.transform(polygon, lambda xy: xy - origin)),
            "properties": {
                "objectType": "annotation",
                "name": MODEL_MADE,
                "classification": {"name": region.kind, "color": list(bytes.fromhex(region.colour[1:]))},
                "measurements": {AS_MADE + region.kind: polygon.area},
            },
        }
        for region in regions
        for polygon in region.polygons
    ]
    about = ("slide", "slide_sha256", "accession", "specimen", "pipeline", "weights_sha256", "notice")
    return json.dumps(
        {
            "type": "FeatureCollection",
            "features": features,
            "gleason_grader": {k: getattr(result, k) for k in about},
        }
    )
