"""Gleason score and ISUP grade group from a scanned prostate biopsy. For research use."""

from importlib import import_module
from typing import TYPE_CHECKING

from gleason_grader.errors import GleasonError

if TYPE_CHECKING:
    from gleason_grader.cases.client import Cases
    from gleason_grader.grading.api import Grader
    from gleason_grader.rpc.channel import Credentials
    from gleason_grader.v1.cases_pb2 import Case, CaseState, Order
    from gleason_grader.v1.grading_pb2 import Finding, SlideResult

__all__ = [
    "Case",
    "CaseState",
    "Cases",
    "Credentials",
    "Finding",
    "GleasonError",
    "Grader",
    "Order",
    "SlideResult",
]
_MODULES = {
    "Cases": "cases.client",
    "Credentials": "rpc.channel",
    "Grader": "grading.api",
    **dict.fromkeys(["Case", "CaseState", "Order"], "v1.cases_pb2"),
    **dict.fromkeys(["Finding", "SlideResult"], "v1.grading_pb2"),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
