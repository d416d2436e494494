"""A slide's resolution: stated by the caller or by the file, and never guessed."""

from pathlib import Path

import openslide
import tifffile

from gleason_grader.errors import BadRequestError, UnknownResolutionError

# No scanner lies outside these. Printing defaults do: 72 dpi reads as 353 µm/px, and 300 dpi as 85.
FINEST_MPP, COARSEST_MPP = 0.05, 40.0
GRADABLE_MPP = 2.1  # coarser than this, nuclei and small glands are lost


def resolution_of(path: Path, source: openslide.AbstractSlide, given: float | None) -> tuple[float, float]:
    """Micrometres to a pixel of level 0, across and down."""
    if given is not None:
        if not FINEST_MPP <= given <= COARSEST_MPP:
            raise BadRequestError(f"--mpp must be from {FINEST_MPP} to {COARSEST_MPP:g} µm/px, not {given:g}")
        return given, given
    x, y = (float(source.properties.get(f"openslide.mpp-{axis}", "nan")) for axis in "xy")
    if not all(FINEST_MPP <= mpp <= COARSEST_MPP for mpp in (x, y)) or _unit_is_assumed(path, source):
        raise UnknownResolutionError(
            "the file states no usable resolution; give the scanner's µm/px with --mpp"
        )
    return x, y


def _unit_is_assumed(path: Path, source: openslide.AbstractSlide) -> bool:
    """OpenSlide takes a TIFF with no unit to be in inches, which turns 0.5 µm/px into 1.27."""
    if source.properties.get("openslide.vendor") != "generic-tiff":
        return False
    with tifffile.TiffFile(path) as tiff:
        return "ResolutionUnit" not in tiff.pages.first.tags
