"""Both papers' measures, with intervals bootstrapped by slide."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gleason_grader.arrays import Floats

RESAMPLES = 1000
MISSES = ("suspicious", "not_gradable", "failed")


@dataclass(frozen=True)
class Scale:
    """Ordered classes. The first is benign."""

    names: tuple[str, ...]
    high: int  # the first class that holds pattern 4 or 5

    def merged(self) -> "Scale":
        """With the last two classes as one, for a pipeline that does not tell pattern 5 from 4."""
        return Scale((*self.names[:-2], f"{self.names[-2]}+"), self.high)


PATCHES = Scale(("benign", "gp3", "gp4", "gp5"), high=2)
SLIDES = Scale(("benign", "GG1", "GG2", "GG3", "GG4", "GG5"), high=2)


@dataclass(frozen=True)
class Outcome:
    truth: int  # on a scale
    called: int | str  # on the same scale, or one of MISSES
    group: str  # what is resampled as one: the slide, or the patient
    site: str = ""


def quadratic_kappa(confusion: Floats) -> Floats:
    """Cohen's κ with quadratic weights, of [..., truth, called]."""
    classes = np.arange(confusion.shape[-1])
    weights = (classes[:, None] - classes) ** 2
    chance = confusion.sum(-1, keepdims=True) * confusion.sum(-2, keepdims=True)
    total = confusion.sum((-2, -1))
    return 1 - _ratio((weights * confusion).sum((-2, -1)) * total, (weights * chance).sum((-2, -1)))


def measure(outcomes: Sequence[Outcome], scale: Scale) -> dict[str, Any]:
    """The report, ready for JSON. A measure with nothing to be taken over is None."""
    size = len(scale.names)
    groups = np.unique([outcome.group for outcome in outcomes], return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, size, size + 1))  # the last column holds the misses
    for group, outcome in zip(groups, outcomes, strict=True):
        called = size if isinstance(outcome.called, str) else min(outcome.called, size - 1)
        counts[group, min(outcome.truth, size - 1), called] += 1
    rng, confusion = np.random.default_rng(0), counts.sum(0)
    resampled = np.stack(
        [counts[rng.integers(len(counts), size=len(counts))].sum(0) for _ in range(RESAMPLES)]
    )
    misses, sites = Counter(outcome.called for outcome in outcomes), sorted({o.site for o in outcomes})
    report = {
        "n": len(outcomes),
        **{name: _plain(value) for name, value in _overall(confusion, scale).items()},
        **{miss: misses[miss] for miss in MISSES},
        "intervals_95": {name: _interval(values) for name, values in _overall(resampled, scale).items()},
        "classes": {
            name: {"n": int(confusion[i].sum()), **{k: _plain(v[i]) for k, v in _by_class(confusion).items()}}
            for i, name in enumerate(scale.names)
        },
        "confusion": {
            "truth": scale.names,
            "called": (*scale.names, "missed"),
            "counts": confusion.astype(int).tolist(),
        },
    }
    if len(sites) > 1:
        report["sites"] = {site: measure([o for o in outcomes if o.site == site], scale) for site in sites}
    return report


def _by_class(confusion: Floats) -> dict[str, Floats]:
    """Each class against the rest."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    true, called, total = confusion.sum(-1), confusion.sum(-2)[..., :-1], confusion.sum((-2, -1))[..., None]
    neither = total - true - called + right
    return {
        "precision": np.where((true > 0) & (called == 0), 0, _ratio(right, called)),
        "recall": _ratio(right, true),
        "f1": _ratio(2 * right, true + called),
        "accuracy": (right + neither) / total,
        "npv": _ratio(neither, total - called),
    }


def _overall(confusion: Floats, scale: Scale) -> dict[str, Floats]:
    def share(classes: slice) -> Floats:
        return _ratio(
            confusion[..., :-1][..., classes, classes].sum((-2, -1)), confusion[..., classes, :].sum((-2, -1))
        )

    # κ needs a class for a miss. It gets the wrong side of the line between benign and cancer.
    forced = confusion[..., :-1].copy()
    forced[..., 0, 1] += confusion[..., 0, -1]
    forced[..., 1:, 0] += confusion[..., 1:, -1]
    overall = {
        "accuracy": _ratio(np.trace(confusion, axis1=-2, axis2=-1), confusion.sum((-2, -1))),
        "quadratic_kappa": quadratic_kappa(forced),
        "sensitivity": share(slice(1, None)),
        "specificity": share(slice(1)),
        "high_grade_sensitivity": share(slice(scale.high, None)),
        "high_grade_specificity": share(slice(scale.high)),
    }
    support = confusion.sum(-1)
    for name, values in _by_class(confusion).items():
        for kind, weights in (("macro", support > 0), ("weighted", support)):
            overall[f"{kind}_{name}"] = _ratio(
                np.nansum(values * weights, -1), (weights * ~np.isnan(values)).sum(-1)
            )
    return overall


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.where(below > 0, above, np.nan) / np.where(below > 0, below, 1)


def _plain(value: Floats) -> float | None:
    return None if np.isnan(value) else round(float(value), 6)


def _interval(values: Floats) -> list[float] | None:
    return (
        None
        if np.isnan(values).all()
        else [round(float(v), 3) for v in np.nanpercentile(values, [2.5, 97.5])]
    )
