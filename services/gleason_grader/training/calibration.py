"""The SVM and the floor, both chosen on held-out slides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.svm import LinearSVC

from gleason_grader.arrays import Floats, Ints
from gleason_grader.errors import DataError
from gleason_grader.pipelines.manifest import Svm
from gleason_grader.pipelines.votes import refine
from gleason_grader.scoring.floor import PATTERNS, Floor, Foci
from gleason_grader.scoring.rules import Rule, score
from gleason_grader.training import labels
from gleason_grader.training.crops import balance
from gleason_grader.training.held_out import HeldOut

SAMPLE_CELLS = 40_000  # in all
PATTERN_OF_LABEL = {labels.STROMA: 0, labels.GLAND: 0, labels.BENIGN: 0} | {
    v: k for k, v in labels.PATTERNS.items()
}
PRIORS = np.array([0.55, 0, 0, 0.2, 0.2, 0.05])  # by pattern: most of any biopsy is benign, and 5 is rare
PENALTIES = (1, 10, 100, 1000)  # the SVM's C, for weights that sum to 1
# Up to a third of a 0.5 mm focus across a core, so that no choice can hide one.
FLOORS_MM2 = (0.02, 0.035, 0.05, 0.075, 0.1)
FOCUS_MM2 = 0.01  # a few small glands


@dataclass(frozen=True)
class Cells:
    features: Floats
    patterns: Ints
    weights: Floats
    groups: Ints

    @classmethod
    def sample(cls, held_out: Sequence[HeldOut]) -> "Cells":
        rng, features, patterns = np.random.default_rng(0), [], []
        for one in held_out:
            votes, truth = one.load()
            known = rng.permutation(np.flatnonzero(np.isin(truth, list(PATTERN_OF_LABEL))))
            known = known[: max(20, SAMPLE_CELLS // len(held_out))]
            features.append(votes.features[known])
            patterns += [PATTERN_OF_LABEL[label] for label in truth[known]]
        if 0 not in patterns or not any(patterns):
            raise DataError("the held-out slides need both benign tissue and cancer; add slides of each")
        slides = np.repeat(np.arange(len(held_out)), [len(f) for f in features])
        sites, groups = (
            np.unique([getattr(one.source, key) for one in held_out], return_inverse=True)[1][slides]
            for key in ("site", "group")
        )
        weights = balance(slides, sites, np.array(patterns) * 2) * PRIORS[patterns]
        return cls(np.concatenate(features), np.array(patterns), weights / weights.sum(), groups)

    def fit(self, penalty: float, chosen: Ints) -> Svm:
        svm = LinearSVC(C=penalty, dual=False).fit(
            self.features[chosen], self.patterns[chosen], self.weights[chosen]
        )
        rows = np.c_[svm.coef_, svm.intercept_].round(5)
        rows = np.vstack([-rows, rows]) if len(rows) == 1 else rows  # two classes come as one row
        return Svm(
            patterns=svm.classes_.tolist(), weights=rows[:, :-1].tolist(), intercepts=rows[:, -1].tolist()
        )


def fit_svm(held_out: Sequence[HeldOut]) -> Svm:
    """A linear SVM, its penalty cross-validated over groups of slides."""
    cells = Cells.sample(held_out)
    splits = list(StratifiedGroupKFold(4).split(cells.features, cells.patterns, cells.groups))

    def accuracy(penalty: float) -> float:
        return sum(
            float(
                cells.weights[test]
                @ (refine(cells.features[test], cells.fit(penalty, train)) == cells.patterns[test])
            )
            for train, test in splits
            if len(set(cells.patterns[train])) > 1
        )

    return cells.fit(max(PENALTIES, key=accuracy), np.arange(len(cells.patterns)))


def choose_floor(held_out: Sequence[HeldOut], svm: Svm, cell_mm2: float, rule: Rule) -> Floor:
    """The floors with the least squared error in grade group. A tie keeps 3 and 4 low, and 5 high."""
    slides = []
    for one in held_out:
        if one.source.grade_group is not None:
            votes, _ = one.load()
            patterns = np.zeros(votes.cells.max(axis=0) + 1, np.uint8)
            patterns[tuple(votes.cells.T)] = refine(votes.features, svm)
            areas = {p: Foci.of(patterns == p, cell_mm2).areas_mm2 for p in PATTERNS}
            slides.append((one.source.grade_group, {p: (a.max(), a.sum()) for p, a in areas.items()}))

    def error(floors: Mapping[int, float]) -> int:
        counted = (
            (truth, {p: total for p, (largest, total) in areas.items() if largest >= floors[p]})
            for truth, areas in slides
        )
        return sum(
            (truth - (score(areas, rule).grade_group if areas else 0)) ** 2 for truth, areas in counted
        )

    candidates = (
        dict(zip(PATTERNS, floors, strict=True))
        for floors in product(FLOORS_MM2, FLOORS_MM2, FLOORS_MM2[::-1])
    )
    return Floor(FOCUS_MM2, min(candidates, key=error))
