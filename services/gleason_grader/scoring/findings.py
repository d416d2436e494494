"""What can be said of a slide."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from gleason_grader.scoring.rules import Score


class Finding(Enum):
    BENIGN = auto()
    SUSPICIOUS = auto()
    CARCINOMA = auto()
    NOT_GRADABLE = auto()


class Code(Enum):
    NO_TISSUE = auto()
    TOO_COARSE = auto()
    COARSE_RESOLUTION = auto()
    FOCUS_UNDER_FLOOR = auto()
    PATTERN_UNDER_FLOOR = auto()
    SCORE_BY_CONVENTION = auto()
    RULES_DISAGREE = auto()
    NOT_VALIDATED = auto()
    NEAR_BOUNDARY = auto()
    BARELY_TRAINED = auto()
    UNFAMILIAR_TISSUE = auto()


@dataclass(frozen=True)
class Focus:
    """Connected cells, and their bounding box on the grid of cells."""

    area_mm2: float
    column: int
    row: int
    columns: int
    rows: int


@dataclass(frozen=True)
class Reason:
    """Why a pathologist should look twice."""

    code: Code
    message: str
    focus: Focus | None = None


@dataclass(frozen=True)
class Assessment:
    finding: Finding
    tissue_mm2: float
    reasons: tuple[Reason, ...] = ()
    score: Score | None = None
    areas_mm2: Mapping[int, float] = field(default_factory=dict)  # of the patterns over the floor
