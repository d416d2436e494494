"""Labelled crops, cut once into a database on disk and drawn from it in class-balanced batches."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
import imagecodecs
import numpy as np
from tqdm import tqdm

from gleason_grader.arrays import Bytes, Floats, Ints
from gleason_grader.errors import DataError, GleasonError
from gleason_grader.slides.layout import Box
from gleason_grader.slides.slide import Slide, open_slide
from gleason_grader.slides.tissue import find_tissue
from gleason_grader.training.annotations import Annotations
from gleason_grader.training.labels import BENIGN, LABEL_UM, PATTERNS, UNKNOWN, split_benign
from gleason_grader.training.sources import Source

CROP_LABELS = 28  # a crop's side in label pixels: 224 µm
PITCH_LABELS = 8  # at most one crop starts in each square of this side
MAX_CROPS = 400  # from one slide
MAX_UNDRAWN = 0.95  # of a crop from an annotated slide
COLOUR_SAMPLE = 1024
SLIDE_WEIGHT_POWER = 0.3  # a slide's weight grows with its crops, but far more slowly
SCHEMA = """
    CREATE TABLE IF NOT EXISTS slides (id INTEGER PRIMARY KEY, colours BLOB, gp3_mm2, gp4_mm2, gp5_mm2);
    CREATE TABLE IF NOT EXISTS crops (id INTEGER PRIMARY KEY, slide INT, label INT, labels BLOB, pixels BLOB);
"""


@dataclass(frozen=True)
class Crop:
    pixels: Bytes
    labels: Bytes  # the same field, at LABEL_UM
    colours: Bytes  # a sample of its slide's tissue
    source: int  # its slide's index


def cut_crops(sources: Sequence[Source], database: Path, mpp: float, max_background: float) -> None:
    """Fill the database. Each slide is one transaction, so a killed run goes on where it stopped."""
    with closing(sqlite3.connect(database)) as db:
        db.executescript(SCHEMA)
        (done,) = db.execute("SELECT count(*) FROM slides").fetchone()
        for index in tqdm(range(done, len(sources)), "Cutting crops", mininterval=5):
            source = sources[index]
            # Outside a mask is glass or nothing; outside an annotation is tissue like any other.
            unknown = MAX_UNDRAWN if isinstance(source.labels, Annotations) else max_background
            try:
                with db, open_slide(source.path, source.mpp) as slide:
                    _cut(db, index, slide, source.labels.draw(slide), mpp, unknown)
            except GleasonError as error:
                raise DataError(f"{source.path}: {error}") from error


def _cut(
    db: sqlite3.Connection, index: int, slide: Slide, drawn: Bytes, mpp: float, max_unknown: float
) -> None:
    rng, colours = np.random.default_rng(index), find_tissue(slide, LABEL_UM).colours
    colours = rng.choice(colours, COLOUR_SAMPLE) if len(colours) else colours
    areas = [float((drawn == label).sum()) * (LABEL_UM / 1000) ** 2 for label in PATTERNS.values()]
    db.execute("INSERT INTO slides VALUES (?, ?, ?, ?, ?)", (index, colours.tobytes(), *areas))
    boxes = list(_places(drawn, max_unknown)) if len(colours) and min(drawn.shape) > 1 else []
    for chosen in sorted(rng.permutation(len(boxes))[:MAX_CROPS]):
        pixels = slide.read(boxes[chosen].scaled(round(LABEL_UM / mpp)), mpp)
        labels = split_benign(drawn[boxes[chosen].slices], pixels, colours)
        counts = np.bincount(labels[labels != UNKNOWN], minlength=1)
        if counts[BENIGN + 1 :].sum() > 0.1 * labels.size:  # glands alone rarely fill a crop
            counts[: BENIGN + 1] = 0
        if counts.any():
            encoded = imagecodecs.png_encode(labels), imagecodecs.jpeg8_encode(pixels, 97, subsampling="444")
            db.execute("INSERT INTO crops VALUES (NULL, ?, ?, ?, ?)", (index, int(counts.argmax()), *encoded))


def pattern_areas_mm2(database: Path) -> dict[int, float]:
    with closing(sqlite3.connect(database)) as db:
        areas = db.execute("SELECT total(gp3_mm2), total(gp4_mm2), total(gp5_mm2) FROM slides").fetchone()
    return {pattern: round(area, 1) for pattern, area in zip(PATTERNS, areas, strict=True)}


def _places(labels: Bytes, max_background: float) -> Iterator[Box]:
    """The best-labelled crop of each neighbourhood, in label pixels."""
    rows, columns = (side - 1 for side in labels.shape)  # the last pixel may reach past the image
    height, width = min(CROP_LABELS, rows), min(CROP_LABELS, columns)
    sums = cv2.integral((labels[:rows, :columns] == UNKNOWN).view(np.uint8))
    unknown = (
        sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
    )
    usable = np.argwhere(unknown <= max_background * height * width)
    usable = usable[np.argsort(unknown[tuple(usable.T)], kind="stable")]
    for y, x in usable[np.unique(usable // PITCH_LABELS, axis=0, return_index=True)[1]].tolist():
        yield Box(x, y, width, height)


@dataclass(frozen=True)
class Crops:
    """The crops of some sources, and each one's chance of being drawn."""

    database: Path
    ids: Ints
    chances: Floats  # cumulative

    @classmethod
    def of(cls, database: Path, sources: Sequence[Source], chosen: Sequence[bool]) -> "Crops":
        with closing(sqlite3.connect(database)) as db:
            index: Ints = np.fromiter(db.execute("SELECT id, slide, label FROM crops"), "3i4")
        ids, slides, labels = index[np.array(chosen)[index[:, 1]]].T
        if not len(ids):
            raise DataError("a fold has no labelled tissue; add slides, or check their labels")
        sites = np.unique([source.site for source in sources], return_inverse=True)[1][slides]
        return cls(database, ids, balance(slides, sites, labels).cumsum())

    def draw(self, count: int, rng: np.random.Generator) -> list[Crop]:
        query = (
            "SELECT pixels, labels, colours, slide FROM crops c JOIN slides s ON slide = s.id WHERE c.id = ?"
        )
        chosen = self.ids[np.searchsorted(self.chances, rng.uniform(0, self.chances[-1], count))]
        with closing(sqlite3.connect(self.database)) as db:
            rows = [db.execute(query, (crop,)).fetchone() for crop in chosen.tolist()]
        return [
            Crop(
                imagecodecs.jpeg8_decode(pixels),
                imagecodecs.png_decode(labels),
                np.frombuffer(colours, np.uint8).reshape(-1, 3),
                source,
            )
            for pixels, labels, colours, source in rows
        ]


def balance(slides: Ints, sites: Ints, labels: Ints) -> Floats:
    """Weights that give each class the same share, and lean against a site predicting cancer."""
    weights = np.bincount(slides)[slides] ** (SLIDE_WEIGHT_POWER - 1)
    arms = 2 * sites + (labels > BENIGN)
    weights /= np.bincount(labels, weights)[labels]
    mass = np.bincount(arms, weights, minlength=2 * sites.max() + 2)
    weights *= np.maximum(1, mass[arms ^ 1] / mass[arms]) ** 0.75  # raise whichever a site has less of
    weights /= np.bincount(labels, weights)[labels]
    return cast(Floats, weights / weights.sum())
