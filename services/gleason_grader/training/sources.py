"""Labelled images, found in the layouts that people have them in."""

import csv
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gleason_grader.arrays import Bytes
from gleason_grader.errors import DataError
from gleason_grader.slides.slide import Slide, open_slide
from gleason_grader.training.labels import BENIGN, GLAND, GP3, GP4, GP5, LABEL_UM, PATTERNS, STROMA, UNKNOWN

FOLDS = 4
PATCH_LABELS = {"stroma": STROMA, "benign": BENIGN, "gp3": GP3, "gp4": GP4, "gp5": GP5}


@dataclass(frozen=True)
class PandaMask:
    path: Path
    meanings: tuple[int, ...]  # the label of each value of the red channel

    def draw(self, slide: Slide) -> Bytes:
        table = np.zeros(256, np.uint8)
        table[: len(self.meanings)] = self.meanings
        with open_slide(self.path, slide.mpp_x) as mask:  # a mask's own resolution tag is often off
            exact = replace(mask, mpp_y=slide.mpp_y, is_mask=True)
            return table[exact.whole(LABEL_UM)[..., 0]]


@dataclass(frozen=True)
class PatchLabel:
    label: int

    def draw(self, slide: Slide) -> Bytes:
        return np.full(slide.size(LABEL_UM)[::-1], self.label, np.uint8)


@dataclass(frozen=True)
class Source:
    path: Path
    mpp: float | None
    site: str
    group: str  # the patient or slide: never split between folds
    labels: PandaMask | PatchLabel
    grade_group: int | None = None  # of a whole slide; 0 is benign
    fold: int = 0


def find_sources(folders: Sequence[Path]) -> list[Source]:
    """Every labelled image in or just below these folders, each with its fold."""
    sources: list[Source] = []
    for folder in folders:
        for place in [folder, *sorted(folder.glob("*/"))]:
            if (place / "train.csv").is_file():
                sources += _panda(place)
            if (place / "patches.csv").is_file():
                sources += _patches(place)
    if not sources:
        raise DataError("no labelled data found: a folder needs PANDA's train.csv, or a patches.csv")
    return _deal(sources)


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file)


def _panda(folder: Path) -> Iterator[Source]:
    for row in _rows(folder / "train.csv"):
        name, site = row["image_id"], row["data_provider"]
        cancer = sum(label for pattern, label in PATTERNS.items() if str(pattern) in row["gleason_score"])
        meanings = (UNKNOWN, STROMA, GLAND, GP3, GP4, GP5) if site == "radboud" else (UNKNOWN, BENIGN, cancer)
        mask = PandaMask(folder / "train_label_masks" / f"{name}_mask.tiff", meanings)
        yield Source(folder / "train_images" / f"{name}.tiff", None, site, name, mask, int(row["isup_grade"]))


def _patches(folder: Path) -> Iterator[Source]:
    for row in _rows(folder / "patches.csv"):
        label = PatchLabel(PATCH_LABELS[row["label"]])
        yield Source(folder / row["path"], float(row["mpp"]), row["site"], row["group"] or row["path"], label)


def _deal(sources: list[Source]) -> list[Source]:
    """Deal the groups into folds, evenly for each site and diagnosis. Neither seed nor recipe moves them."""
    strata: dict[str, str] = defaultdict(str)
    for source in sources:
        kind = source.labels.label if isinstance(source.labels, PatchLabel) else f"GG{source.grade_group}"
        strata[source.group] = max(strata[source.group], f"{kind} {source.site}")
    order = sorted(strata, key=lambda group: (strata[group], hashlib.sha256(group.encode()).digest()))
    folds = {group: index % FOLDS for index, group in enumerate(order)}
    return [replace(source, fold=folds[source.group]) for source in sources]
