"""Gleason score and ISUP grade group from a scanned prostate biopsy. For research use."""

from typing import TYPE_CHECKING

from gleason_grader.errors import GleasonError

if TYPE_CHECKING:
    from gleason_grader.grading.api import Finding, Grader, SlideResult

__all__ = ["Finding", "GleasonError", "Grader", "SlideResult"]


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(name)
    from gleason_grader.grading import api

    return getattr(api, name)
