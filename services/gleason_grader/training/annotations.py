"""Regions drawn in QuPath (GeoJSON) or ASAP (XML). What is not drawn is unknown, never benign."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import shapely

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.errors import DataError
from gleason_grader.reports.regions import AS_MADE, CONFIRMED, MODEL_MADE
from gleason_grader.slides.slide import Slide
from gleason_grader.tables import read_text
from gleason_grader.training.labels import BENIGN, CANCER, LABEL_UM, PATTERNS, STROMA, UNKNOWN

SUFFIXES = (".geojson", ".json", ".xml")
NAMES = {
    **dict.fromkeys(("benign", "normal", "negative"), BENIGN),
    **dict.fromkeys(("tumor", "tumour", "cancer", "carcinoma", "malignant"), CANCER),
    **dict.fromkeys(("ignore", "other", "artefact", "artifact", "necrosis"), UNKNOWN),
    "stroma": STROMA,
    "gleason>=4": PATTERNS[4] | PATTERNS[5],
    **{
        f"{prefix}{pattern}": label
        for pattern, label in PATTERNS.items()
        for prefix in ("gleason", "gleasonpattern", "pattern", "gp", "g")
    },
}
FRAMES = ("", "none", "region")  # outlines that say nothing of what is in them
Region = tuple[str, list[Floats]]  # a class name, and the outline and holes in the pixels of level 0


@dataclass(frozen=True)
class Annotations:
    path: Path

    def draw(self, slide: Slide) -> Bytes:
        """Large regions first, so that one drawn inside another wins."""
        labels = np.zeros(slide.size(LABEL_UM)[::-1], np.uint8)
        regions = sorted(
            self.regions(slide), key=lambda region: -cv2.contourArea(region[1][0].astype(np.float32))
        )
        for label, rings in regions:
            scaled = [ring * [slide.mpp_x, slide.mpp_y] / LABEL_UM - 0.5 for ring in rings]
            cv2.fillPoly(labels, [(ring * 16).round().astype(np.int32) for ring in scaled], (label,), shift=4)
        return labels

    def regions(self, slide: Slide) -> list[tuple[int, list[Floats]]]:
        text = read_text(self.path)
        try:
            if self.path.suffix.lower() == ".xml":
                found = list(_asap(ElementTree.fromstring(text.strip())))
            else:  # QuPath's origin is the corner of the scanned area
                found = [
                    (name, [r + slide.layout.origin for r in rings])
                    for name, rings in _qupath(json.loads(text))
                ]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, SyntaxError) as error:
            raise DataError(
                f"{self.path} is not QuPath GeoJSON or ASAP XML ({error}); export it again"
            ) from error
        keyed = [(re.sub(r"[\s_*-]", "", name.lower()), name, rings) for name, rings in found]
        if strange := sorted({name for key, name, _ in keyed if key not in NAMES and key not in FRAMES}):
            raise DataError(
                f"{self.path} has unknown classes: {', '.join(strange)}; "
                "use Gleason 3, Gleason 4, Gleason 5, Tumor, Benign, Stroma or Ignore"
            )
        regions = [(NAMES[key], rings) for key, _, rings in keyed if key in NAMES]
        if not any(label for label, _ in regions):
            raise DataError(f"{self.path} has no region with a class that a person gave or confirmed")
        size = np.array([slide.layout.width, slide.layout.height])
        if not all((np.abs(ring / size - 0.5) < 0.6).all() for _, rings in regions for ring in rings):
            raise DataError(f"{self.path} has regions outside the slide; check that it belongs to this slide")
        return regions


def _qupath(node: Any) -> Iterator[Region]:
    if isinstance(node, list) or "features" in node:
        for feature in node if isinstance(node, list) else node["features"]:
            yield from _qupath(feature)
        return
    properties = node.get("properties") or {}
    if properties.get("objectType", "annotation") == "annotation":  # detections are a program's work
        kind = properties.get("classification") or ""
        name = kind if isinstance(kind, str) else kind.get("name") or ": ".join(kind["names"])
        polygons = [
            [np.array(ring, float)[:, [0, 1]] for ring in rings] for rings in _polygons(node["geometry"])
        ]
        if _is_a_persons(properties, name, polygons):
            yield from ((name, rings) for rings in polygons)


def _is_a_persons(properties: Any, kind: str, polygons: list[list[Floats]]) -> bool:
    """A region from our own report counts only once it is confirmed, or its class or outline changed."""
    title, measured = str(properties.get("name", "")).strip().lower(), properties.get("measurements") or {}
    pairs = (
        measured.items() if isinstance(measured, dict) else [(one["name"], one["value"]) for one in measured]
    )
    as_made = {key.removeprefix(AS_MADE): value for key, value in pairs if key.startswith(AS_MADE)}
    if not as_made:
        return title != MODEL_MADE
    area = sum(shapely.Polygon(rings[0], rings[1:]).area for rings in polygons)
    changed = kind not in as_made or not math.isclose(area, as_made[kind], rel_tol=1e-3)
    return (changed or title == CONFIRMED) and not kind.startswith(("Excluded", "Under the floor"))


def _polygons(geometry: Any) -> list[Any]:
    """Points and lines have no area, so they label nothing."""
    match geometry["type"].lower():
        case "polygon":
            return [geometry["coordinates"]]
        case "multipolygon":
            return list(geometry["coordinates"])
        case "geometrycollection":
            return [polygon for part in geometry["geometries"] for polygon in _polygons(part)]
    return []


def _asap(root: ElementTree.Element) -> Iterator[Region]:
    if root.tag != "ASAP_Annotations":
        raise ValueError(f"its root is <{root.tag}>")
    for annotation in root.iter("Annotation"):
        points = sorted(annotation.iter("Coordinate"), key=lambda point: int(point.attrib["Order"]))
        if annotation.attrib["Type"].lower() in ("polygon", "spline", "rectangle") and len(points) > 2:
            # ASAP writes decimal commas in some locales, and never groups digits.
            ring = [[float(point.attrib[axis].replace(",", ".")) for axis in "XY"] for point in points]
            yield annotation.attrib["PartOfGroup"], [np.array(ring)]
