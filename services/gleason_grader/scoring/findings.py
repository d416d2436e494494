"""What can be said of a slide."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

import numpy as np

from gleason_grader.arrays import Mask
from gleason_grader.scoring.rules import Score


class State(IntEnum):
    """Of a cell. Only tissue is graded; the later ones are tissue that is excluded."""

    GLASS = 0
    TISSUE = 1
    INK = 2
    FOLD = 3
    BLUR = 4
    UNREADABLE = 5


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
    NOT_H_AND_E = auto()
    TOO_BLURRED = auto()
    MOSTLY_EXCLUDED = auto()
    TISSUE_EXCLUDED = auto()
    ONLY_AT_EDGE = auto()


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
class Core:
    """Tissue that lies apart from the rest: a core, a fragment, or another cut level of a core."""

    extent: Focus
    tissue_mm2: float
    areas_mm2: Mapping[int, float]
    score: Score | None
    length_mm: float
    tumour_length_mm: float  # the foci summed
    tumour_span_mm: float  # from the first focus to the last


@dataclass(frozen=True)
class Assessment:
    finding: Finding
    tissue_mm2: float
    reasons: tuple[Reason, ...] = ()
    score: Score | None = None
    areas_mm2: Mapping[int, float] = field(default_factory=dict)  # of the patterns over the floor
    excluded_mm2: Mapping[State, float] = field(default_factory=dict)
    cores: tuple[Core, ...] = ()
    counted: Mask = field(default_factory=lambda: np.zeros(0, bool))  # of each cell: is it in those areas
