"""`pipeline.json`: everything about a pipeline but its weights."""

import hashlib
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from gleason_grader.pipelines.geometry import Geometry
from gleason_grader.pipelines.preprocessing import Preprocessing
from gleason_grader.pipelines.refiner import Pattern, Refiner
from gleason_grader.scoring.floor import Floor
from gleason_grader.scoring.rules import Rule

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
ClassName = Literal["stroma", "benign", "gp3", "gp4", "gp5", "gp4+"]
PATTERN_OF: dict[ClassName, Pattern] = {"stroma": 0, "benign": 0, "gp3": 3, "gp4": 4, "gp5": 5, "gp4+": 4}


class Training(BaseModel, frozen=True, extra="forbid"):
    data: str = ""
    licence: str = ""
    caveat: str = ""  # what the weights have not been shown to do: a review reason of every carcinoma
    pattern_areas_mm2: dict[int, float] = {}  # labelled, in the training data
    recipe: dict[str, Any] = {}


class Manifest(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    format_version: Literal[1] = 1
    version: PositiveInt  # the folder that holds model.onnx, and Triton's model version
    weights_sha256: str = Field(pattern="^[0-9a-f]{64}$")
    geometry: Geometry
    preprocessing: Preprocessing
    classes: tuple[ClassName, ...]
    refiner: Refiner | None = None  # with none, a cell takes the plain majority vote
    floor: Floor
    scoring_rule: Rule
    novelty_limit: float | None = None  # above it, tissue is unlike the training data
    training: Training = Training()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if refiner := self.refiner:
            features = len(self.classes) * len(self.geometry.networks) * (2 if refiner.kind == "svm" else 1)
            rows = {len(refiner.patterns), len(refiner.weights), len(refiner.intercepts)}
            if len(rows) > 1 or {len(row) for row in refiner.weights} != {features}:
                raise ValueError(f"the refiner needs an intercept and {features} weights for each pattern")
        if ("gp4+" in self.classes) != (self.scoring_rule is Rule.ADJUSTED):
            raise ValueError("the class gp4+ and the adjusted rule go only with each other")
        return self

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        """Of each class; 0 is benign."""
        return tuple(PATTERN_OF[name] for name in self.classes)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()
