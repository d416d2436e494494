"""Out-of-fold figures. No image's own group had a part in its networks, refiner or floor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gleason_grader.errors import DataError
from gleason_grader.evaluation.evaluate import PATCH_CLASS, call_patch, call_slide, scale_of
from gleason_grader.evaluation.measures import Outcome, measure
from gleason_grader.pipelines.judgement import classify
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.refiner import Refiner
from gleason_grader.training.calibration import calibrate
from gleason_grader.training.held_out import Graded, HeldOut
from gleason_grader.training.labels import PATTERN_OF_LABEL
from gleason_grader.training.recipes import Recipe
from gleason_grader.training.sources import FOLDS, PatchLabel, deal

CELLS_A_SLIDE = 50


def validate(held_out: Sequence[HeldOut], plain: Manifest, recipe: Recipe) -> dict[str, Any]:
    """For each way of deciding, the measures on patches, on slides, and on a sample of the slides' cells."""
    sources = [one.source for one in held_out]
    quarters = [source.fold for source in (sources if recipe.folds == FOLDS else deal(sources))]
    outcomes: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for quarter in range(FOLDS):
        try:
            manifest = calibrate(
                [h for h, q in zip(held_out, quarters, strict=True) if q != quarter], plain, recipe
            )
        except DataError as error:
            return {"not_validated": str(error)}
        for graded in (h.load() for h, q in zip(held_out, quarters, strict=True) if q == quarter):
            for name, variant in _variants(manifest):
                for unit, truth, called in _calls(graded, variant):
                    outcomes[name][unit].append(
                        Outcome(truth, called, graded.source.group, graded.source.site)
                    )
    return {
        name: {unit: measure(found, scale_of(unit != "slides", plain)) for unit, found in units.items()}
        for name, units in outcomes.items()
    }


def _variants(manifest: Manifest) -> Iterator[tuple[str, Manifest]]:
    """The whole pipeline; the plain vote; and, where there are several, each network's own vote."""
    yield "pipeline", manifest
    yield "plain vote", manifest.model_copy(update={"refiner": None})
    count, classes = len(manifest.geometry.networks), np.eye(len(manifest.classes))
    for index, network in enumerate(manifest.geometry.networks if count > 1 else ()):
        # As a refiner that looks at this network's shares of the vote, and for ties at its probabilities.
        weights = np.kron(np.kron([1, 1e-3], np.eye(count)[index]), classes)
        alone = Refiner(
            kind="svm", patterns=manifest.patterns, weights=weights.tolist(), intercepts=(0,) * len(classes)
        )
        yield network.name, manifest.model_copy(update={"refiner": alone})


def _calls(graded: Graded, manifest: Manifest) -> Iterator[tuple[str, int, int | str]]:
    if isinstance(label := graded.source.labels, PatchLabel):
        yield "patches", PATCH_CLASS[PATTERN_OF_LABEL[label.label]], call_patch(graded.tiled, manifest)
        return
    if graded.grade_group is not None:
        yield "slides", graded.grade_group, call_slide(graded.tiled, manifest)
    if len(known := np.flatnonzero(np.isin(graded.labels, list(PATTERN_OF_LABEL)))):
        called = classify(graded.votes(manifest.geometry), manifest)
        for cell in np.random.default_rng(0).permutation(known)[:CELLS_A_SLIDE]:
            yield (
                "cells",
                PATCH_CLASS[PATTERN_OF_LABEL[int(graded.labels[cell])]],
                PATCH_CLASS[int(called[cell])],
            )
