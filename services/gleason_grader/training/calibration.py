"""What follows the networks, fitted on held-out slides: the refiner, the floor, and the limit of novelty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.model_selection import GroupKFold
from sklearn.svm import LinearSVC

from gleason_grader.arrays import Floats, Ints
from gleason_grader.errors import DataError
from gleason_grader.pipelines.judgement import UNFAMILIAR_SHARE, cell_map
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.refiner import Pattern, Refiner, features
from gleason_grader.scoring.floor import PATTERNS, Floor
from gleason_grader.scoring.rules import score
from gleason_grader.training.crops import balance
from gleason_grader.training.held_out import Graded, HeldOut
from gleason_grader.training.labels import PATTERN_OF_LABEL
from gleason_grader.training.recipes import Recipe

SAMPLE_CELLS = 40_000  # in all
PRIORS = np.array([0.55, 0, 0, 0.2, 0.2, 0.05])  # by pattern: most of any biopsy is benign, and 5 is rare
PENALTIES = (1, 10, 100, 1000)  # C, for weights that sum to 1
# Up to a third of a 0.5 mm focus across a core, so that no choice can hide one.
FLOORS_MM2 = (0.02, 0.035, 0.05, 0.075, 0.1)
FOCI_MM2 = (0.01, 0.015)  # a few small glands: any more, and a small cancer can read as benign
SURE = (0, 0.6, 0.7, 0.8)
JITTER = (0.7, 0.85, 1, 1.2, 1.4)
# Further costs: of calling a cancer plain benign, and benign carcinoma. Calling benign suspicious costs 1.
MISSED_CANCER, FALSE_CANCER = 10, 3
STRAY_SHARE = 1 / 3  # of a floor that is a share: benign tissue must stay well under it
# Of benign cells, that a logistic refiner may call cancer. Coarse masks would otherwise push it further.
MAX_STRAYS = 0.03
OFFSET_PENALTY = 0.01  # it keeps the offset of a pattern with few examples near zero
FALSE_ALARMS = 0.05  # the share of held-out slides that would be called unfamiliar


def calibrate(held_out: Sequence[HeldOut], plain: Manifest, recipe: Recipe) -> Manifest:
    """`plain` is the manifest of the networks alone."""
    cells = Cells.sample(held_out, plain, recipe)
    if recipe.refiner == "logistic":
        refiner = _cautious(fit_logistic(cells, plain.patterns), cells, MAX_STRAYS)
    else:
        refiner = fit_svm(cells)
    if recipe.floor_share:
        refiner = _cautious(refiner, cells, STRAY_SHARE * recipe.floor_share)
    manifest = plain.model_copy(update={"refiner": refiner})
    if recipe.floor_share:  # one cell is never a focus, even if it is much of a small fragment
        focus_mm2 = round(max(FOCI_MM2[0], 1.5 * plain.geometry.cell_mm2), 3)
        floor = Floor(focus_mm2, dict.fromkeys((3, 4), focus_mm2), recipe.floor_share)
    else:
        floor = choose_floor(held_out, manifest)
    highest = [
        np.quantile(g.tiled.novelty(), 1 - UNFAMILIAR_SHARE)
        for g in _with_tissue(held_out)
        if not g.source.is_patch
    ]
    limit = round(float(np.quantile(highest, 1 - FALSE_ALARMS)), 3) if highest else None
    return manifest.model_copy(update={"floor": floor, "novelty_limit": limit})


@dataclass(frozen=True)
class Cells:
    features: Floats
    patterns: Ints
    weights: Floats
    groups: Ints

    @classmethod
    def sample(cls, held_out: Sequence[HeldOut], plain: Manifest, recipe: Recipe) -> "Cells":
        rng, rows, truths, sources = np.random.default_rng(0), [], [], []
        for graded in _with_tissue(held_out):
            known = rng.permutation(np.flatnonzero(np.isin(graded.labels, list(PATTERN_OF_LABEL))))
            known = known[: max(20, SAMPLE_CELLS // len(held_out))]
            rows.append(features(graded.votes(plain.geometry), recipe.refiner)[known])
            truths += [PATTERN_OF_LABEL[label] for label in graded.labels[known]]
            sources.append(graded.source)
        patterns = np.minimum(truths, max(plain.patterns)).astype(int)
        if patterns.all() or not patterns.any():
            raise DataError("too few slides: every fold needs benign tissue, and cancer of a known pattern")
        slides = np.repeat(np.arange(len(sources)), [len(part) for part in rows])
        sites, groups = (
            np.unique([getattr(source, key) for source in sources], return_inverse=True)[1][slides]
            for key in ("site", "group")
        )
        weights = balance(slides, sites, patterns * 2) * PRIORS[patterns]
        return cls(np.concatenate(rows, dtype=float), patterns, weights / weights.sum(), groups)


def fit_logistic(cells: Cells, patterns: Sequence[Pattern]) -> Refiner:
    """One temperature, and an offset for each pattern. More freedom fits the sites at hand, and no other."""
    truth = np.equal.outer(cells.patterns, patterns)

    def loss(values: Floats) -> float:
        likelihood = log_softmax(values[0] * cells.features + np.r_[0, values[1:]], axis=1)[truth]
        return float(OFFSET_PENALTY * values[1:] @ values[1:] - cells.weights @ likelihood)

    scale, *offsets = minimize(loss, np.eye(len(patterns))[0]).x.round(4).tolist()
    weights = (scale * np.eye(len(patterns))).tolist()
    return Refiner(kind="logistic", patterns=tuple(patterns), weights=weights, intercepts=(0, *offsets))


def fit_svm(cells: Cells) -> Refiner:
    """A linear SVM, its penalty cross-validated over groups of slides."""

    def fitted(penalty: float, rows: Ints) -> Refiner:
        model = LinearSVC(C=penalty, dual=False)
        model.fit(cells.features[rows], cells.patterns[rows], cells.weights[rows])
        table = np.c_[model.coef_, model.intercept_].round(5)
        table = np.vstack([-table, table]) / 2 if len(table) == 1 else table  # two classes come as one row
        return Refiner(
            kind="svm",
            patterns=model.classes_.tolist(),
            weights=table[:, :-1].tolist(),
            intercepts=table[:, -1].tolist(),
        )

    def accuracy(penalty: float) -> float:
        count = min(4, len(set(cells.groups)))
        splits = GroupKFold(count).split(cells.features, groups=cells.groups) if count > 1 else []
        return sum(
            float(
                cells.weights[test]
                @ (fitted(penalty, rest).decide(cells.features[test]) == cells.patterns[test])
            )
            for rest, test in splits
            if len(set(cells.patterns[rest])) > 1
        )

    return fitted(max(PENALTIES, key=accuracy), np.arange(len(cells.patterns)))


def _cautious(refiner: Refiner, cells: Cells, strays: float) -> Refiner:
    """Lean toward benign until only that share of benign cells is called cancer."""
    benign = cells.patterns == 0
    scores = np.log(refiner.probabilities(cells.features[benign]))
    cancer = np.logaddexp.reduce(scores[:, 1:], 1) if refiner.kind == "logistic" else scores[:, 1:].max(1)
    lead = np.quantile(cancer - scores[:, 0], 1 - strays)
    first, *rest = refiner.intercepts
    return refiner.model_copy(update={"intercepts": (round(first + max(0, float(lead)), 5), *rest)})


def choose_floor(held_out: Sequence[HeldOut], manifest: Manifest) -> Floor:
    """The floor with the least squared error in grade group, if every focus were also a little larger or
    smaller: that puts it in the middle of a gap, not at its edge. A tie keeps 3 and 4 low, and 5 high."""
    truths, foci, groups = [], [], []
    for graded in _with_tissue(held_out):
        if graded.grade_group is not None:
            cells, _, patterns, cancer = cell_map(graded.tiled, manifest)
            kinds = [*(patterns == pattern for pattern in PATTERNS), patterns > 0]
            foci.append(
                [[cells[kind & (cancer >= sure)].largest().area_mm2 for kind in kinds] for sure in SURE]
            )
            # Its grade group if the highest pattern over the floor is 3, 4 or 5.
            areas = [
                {p: cells[patterns == p].area_mm2 + 1e-9 for p in PATTERNS if p <= top} for top in PATTERNS
            ]
            groups.append([0, *(score(part, manifest.scoring_rule).grade_group for part in areas)])
            truths.append(graded.grade_group)
    if not truths:
        return Floor(FOCI_MM2[0], dict(zip(PATTERNS, FLOORS_MM2[-3:], strict=True)))
    truth, group, largest = np.array(truths), np.array(groups), np.multiply.outer(JITTER, foci)

    def error(floor: Floor) -> float:
        sure = largest[:, :, SURE.index(floor.probability)]
        top = ((sure[..., :3] >= list(floor.area_mm2.values())) * [1, 2, 3]).max(axis=-1)
        called, suspicious = group[np.arange(len(truth)), top], sure[..., 3] >= floor.focus_mm2
        wrong_side = np.where(
            truth > 0,
            (called == 0) * ~suspicious * MISSED_CANCER,
            np.where(called > 0, FALSE_CANCER, suspicious),
        )
        return float(((called - truth) ** 2 + wrong_side).sum())

    choices = product(SURE, FOCI_MM2, FLOORS_MM2, FLOORS_MM2, FLOORS_MM2[::-1])
    return min(
        (Floor(focus, dict(zip(PATTERNS, areas, strict=True)), 0, sure) for sure, focus, *areas in choices),
        key=error,
    )


def _with_tissue(held_out: Sequence[HeldOut]) -> Iterator[Graded]:
    return (graded for one in held_out if (graded := one.load()).tiled.has_tissue)
