"""Labelled images, found in the layouts that people have them in, and checked before any training."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gleason_grader.arrays import Bytes
from gleason_grader.errors import DataError, GleasonError
from gleason_grader.evaluation.evaluate import GRADE_GROUPS, group_of
from gleason_grader.slides.slide import GRADABLE_MPP, Slide, open_slide
from gleason_grader.tables import Row, read_table
from gleason_grader.training.annotations import SUFFIXES, Annotations
from gleason_grader.training.labels import BENIGN, GLAND, GP3, GP4, GP5, LABEL_UM, PATTERNS, STROMA, UNKNOWN

FOLDS = 4
PATCH_LABELS = {"stroma": STROMA, "benign": BENIGN, "gp3": GP3, "gp4": GP4, "gp5": GP5}
SCORES = {"0+0": UNKNOWN, "negative": UNKNOWN} | {
    f"{first}+{second}": PATTERNS[first] | PATTERNS[second] for first, second in product(PATTERNS, repeat=2)
}


@dataclass(frozen=True)
class PandaMask:
    path: Path
    meanings: tuple[int, ...]  # the label of each value of the red channel

    def draw(self, slide: Slide) -> Bytes:
        table = np.zeros(256, np.uint8)
        table[: len(self.meanings)] = self.meanings
        with open_slide(
            self.path, slide.mpp_x, is_mask=True
        ) as mask:  # a mask's own resolution tag is often off
            return table[replace(mask, mpp_y=slide.mpp_y).whole(LABEL_UM)[..., 0]]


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
    group: str  # the patient, or else the slide: never split between folds
    labels: PandaMask | PatchLabel | Annotations
    grade_group: int | None = None  # of a whole slide; 0 is benign
    fold: int = 0

    @property
    def files(self) -> list[Path]:
        return [self.path] if isinstance(self.labels, PatchLabel) else [self.path, self.labels.path]

    @property
    def is_patch(self) -> bool:
        return isinstance(self.labels, PatchLabel)


def find_sources(folders: Sequence[Path]) -> tuple[list[Source], list[str]]:
    """Every usable image in or just below these folders, each with its fold; and every problem met."""
    places = dict.fromkeys(p.resolve() for folder in folders for p in [folder, *sorted(folder.glob("*/"))])
    sources: dict[Path, Source] = {}
    problems = []
    for make in tqdm([make for place in places for make in _entries(place)], "Checking files", disable=None):
        try:
            source = _checked(make())
            if sources.setdefault(source.path.resolve(), source) is not source:
                raise DataError(f"{source.path} is listed twice; keep one row")
        except DataError as error:
            problems.append(str(error))
    if not sources and not problems:
        raise DataError(
            "no labelled data found: a folder needs train.csv, patches.csv, slides.csv or annotations"
        )
    return deal(list(sources.values())), problems


def _entries(folder: Path) -> Iterator[Callable[[], Source]]:
    tables = [
        ("train.csv", _panda, ("image_id", "data_provider", "isup_grade", "gleason_score")),
        ("patches.csv", _patch, ("path", "label")),
        ("slides.csv", _annotated, ("path", "annotations")),
    ]
    for name, make, columns in tables:
        if (folder / name).is_file():
            yield from (partial(make, row) for row in read_table(folder / name, *columns))
    if not (folder / "slides.csv").is_file():
        named = defaultdict(list)
        for path in sorted(path for path in folder.iterdir() if path.is_file()):
            named[path.stem].append(path)
        for paths in named.values():
            for regions, slide in product(paths, paths):
                if regions.suffix.lower() in SUFFIXES and slide.suffix.lower() not in SUFFIXES:
                    yield partial(Source, slide, None, folder.name, slide.stem.lower(), Annotations(regions))


def _panda(row: Row) -> Source:
    name, folder = row["image_id"].lower(), row.file.parent
    conventions = {
        "radboud": (UNKNOWN, STROMA, GLAND, GP3, GP4, GP5),
        "karolinska": (
            UNKNOWN,
            BENIGN,
            row.choice("gleason_score", SCORES),
        ),  # "cancer" is any pattern of the score
    }
    mask = PandaMask(
        folder / "train_label_masks" / f"{name}_mask.tiff", row.choice("data_provider", conventions)
    )
    site, truth = row["data_provider"].lower(), row.choice("isup_grade", GRADE_GROUPS)
    return Source(folder / "train_images" / f"{name}.tiff", None, site, group_of(row, name), mask, truth)


def _patch(row: Row) -> Source:
    label = PatchLabel(row.choice("label", PATCH_LABELS))
    return Source(row.path("path"), row.mpp(), _site(row), group_of(row, row["path"]), label)


def _annotated(row: Row) -> Source:
    truth = row.choice("grade_group", GRADE_GROUPS) if row["grade_group"] else None
    path, regions = row.path("path"), Annotations(row.path("annotations"))
    return Source(path, row.mpp(), _site(row), group_of(row, path.stem), regions, truth)


def _site(row: Row) -> str:
    return (row["site"] or row.file.parent.name).lower()


def _checked(source: Source) -> Source:
    path = source.path
    try:
        with open_slide(path, source.mpp) as slide:
            if slide.mpp > GRADABLE_MPP:
                raise DataError(f"{path} is coarser than {GRADABLE_MPP} µm/px; leave it out")
            if isinstance(source.labels, Annotations):
                source.labels.regions(slide)
            if isinstance(source.labels, PandaMask):
                with open_slide(path := source.labels.path, slide.mpp_x) as mask:
                    if (mask.layout.width, mask.layout.height) != (slide.layout.width, slide.layout.height):
                        raise DataError(f"{path} is not the size of its slide; download both again")
    except DataError:
        raise
    except GleasonError as error:
        raise DataError(f"{path}: {str(error).replace('with --mpp', 'in an mpp column')}") from error
    return source


def deal(sources: list[Source]) -> list[Source]:
    """Deal the groups into folds, evenly for each site and diagnosis. Neither seed nor recipe moves them."""
    strata: dict[str, str] = defaultdict(str)
    for source in sources:
        kind = source.labels.label if isinstance(source.labels, PatchLabel) else f"GG{source.grade_group}"
        strata[source.group] = max(strata[source.group], f"{kind} {source.site}")
    order = sorted(strata, key=lambda group: (strata[group], hashlib.sha256(group.encode()).digest()))
    folds = {group: index % FOLDS for index, group in enumerate(order)}
    return [replace(source, fold=folds[source.group]) for source in sources]
