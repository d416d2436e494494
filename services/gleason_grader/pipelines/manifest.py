"""`pipeline.json`: everything about a pipeline but its weights."""

import hashlib
from typing import Literal, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from gleason_grader.pipelines.geometry import Geometry
from gleason_grader.pipelines.preprocessing import Preprocessing
from gleason_grader.scoring.floor import Floor
from gleason_grader.scoring.rules import Rule

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
ClassName = Literal["stroma", "benign", "gp3", "gp4", "gp5"]
PATTERN_OF: dict[ClassName, int] = {"stroma": 0, "benign": 0, "gp3": 3, "gp4": 4, "gp5": 5}


class Svm(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A linear classifier on a cell's vote shares and mean probabilities: one row for each answer."""

    patterns: tuple[Literal[0, 3, 4, 5], ...]  # 0 is benign
    weights: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]


class Training(BaseModel, frozen=True, extra="forbid"):
    data: str
    licence: str
    caveat: str = ""  # what the weights have not been shown to do: a review reason of every carcinoma


class Manifest(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    format_version: Literal[1] = 1
    version: PositiveInt  # the folder that holds model.onnx, and Triton's model version
    weights_sha256: str = Field(pattern="^[0-9a-f]{64}$")
    geometry: Geometry
    preprocessing: Preprocessing
    classes: tuple[ClassName, ...]
    svm: Svm | None  # with none, a cell takes the plain majority vote
    floor: Floor
    scoring_rule: Rule
    training: Training

    @model_validator(mode="after")
    def _svm_fits(self) -> Self:
        features = 2 * len(self.classes) * len(self.geometry.networks)
        if self.svm and (
            {len(row) for row in self.svm.weights} != {features}
            or not len(self.svm.patterns) == len(self.svm.weights) == len(self.svm.intercepts)
        ):
            raise ValueError(f"the SVM needs an intercept and {features} weights for each pattern")
        return self

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()
