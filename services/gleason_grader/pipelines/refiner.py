"""The linear classifier that turns a cell's votes into benign, 3, 4 or 5."""

from typing import Literal, cast

import numpy as np
from pydantic import BaseModel

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.pipelines.votes import Votes

Kind = Literal["svm", "logistic"]
Pattern = Literal[0, 3, 4, 5]  # 0 is benign
LEAST_PROBABILITY = 1e-4


def features(votes: Votes, kind: Kind) -> Floats:
    """An SVM takes the vote shares and mean probabilities; a logistic regression, the latter's logarithms."""
    parts = [votes.shares, votes.means] if kind == "svm" else [np.log(votes.means + LEAST_PROBABILITY)]
    return np.concatenate(parts, axis=1).reshape(len(votes.cells), -1)


class Refiner(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    kind: Kind
    patterns: tuple[Pattern, ...]  # of each row
    weights: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]

    def decide(self, cells: Floats) -> Bytes:
        """The pattern of each row of features, or 0."""
        scores, patterns = self.probabilities(cells), np.array(self.patterns, np.uint8)
        if self.kind == "logistic":
            # Doubt between patterns is no reason to call a cell benign: benign has to outweigh them together.
            scores[:, patterns == 0] = scores[:, patterns == 0] > 0.5
        return cast(Bytes, patterns[scores.argmax(axis=1)])

    def probabilities(self, cells: Floats) -> Floats:
        """Of each pattern. An SVM's only rank them."""
        scores = cells @ np.array(self.weights).T + self.intercepts
        return cast(Floats, np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)))
