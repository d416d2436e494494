"""DICOM slides: a series of files, one a level, that OpenSlide joins by their series UID."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pydicom

from gleason_grader.errors import UnreadableSlideError

IDENTITY = ("StudyInstanceUID", "PatientID", "ContainerIdentifier", "FrameOfReferenceUID")


@dataclass(frozen=True)
class Instance:
    path: Path
    series: str
    identity: tuple[str, ...] = ()
    image: str = ""  # the same for copies of a file, and for the parts of one level
    image_type: tuple[str, ...] = ()
    columns: int = 0

    @property
    def is_level(self) -> bool:
        """And not a label or an overview, which show the patient's name."""
        return "VOLUME" in self.image_type or not self.image_type


def is_dicom(path: Path) -> bool:
    try:
        return path.is_file() and path.name != "DICOMDIR" and pydicom.misc.is_dicom(path)
    except OSError:
        return False


def series_in(folder: Path) -> list[list[Instance]]:
    """Each series in a folder, its finest level first. A file too damaged to tell is a series of its own."""
    found = defaultdict(list)
    for instance in map(_instance, sorted(filter(is_dicom, folder.iterdir()))):
        found[instance.series].append(instance)
    return [sorted(series, key=lambda one: (not one.is_level, -one.columns)) for series in found.values()]


def levels_of(path: Path) -> list[Instance]:
    series = next(series for series in series_in(path.parent) if any(one.path == path for one in series))
    return [one for one in series if one.is_level] or series[:1]


def check_series(path: Path) -> None:
    levels = levels_of(path)
    images = {one.image: one.columns for one in levels}
    if len({one.identity for one in levels}) > 1 or len(set(images.values())) < len(images):
        raise UnreadableSlideError(
            "two scans in this folder share a series UID; put each in a folder of its own"
        )
    if "RESAMPLED" in levels[0].image_type:
        raise UnreadableSlideError(
            "the full-resolution file of this DICOM series is missing; copy the whole series"
        )


def _instance(path: Path) -> Instance:
    try:
        with warnings.catch_warnings(action="ignore"):
            tags = pydicom.dcmread(path, stop_before_pixels=True, defer_size=2**16)
            return Instance(
                path,
                str(tags.SeriesInstanceUID),
                tuple(str(tags.get(name)) for name in IDENTITY),
                str(tags.get("ConcatenationUID") or tags.SOPInstanceUID),
                tuple(tags.ImageType),
                int(tags.get("TotalPixelMatrixColumns") or 0),
            )
    except Exception:  # pydicom has no one error for damage
        return Instance(path, series=str(path))
