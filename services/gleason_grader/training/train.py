"""From labelled data to a pipeline folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from tqdm import tqdm

from gleason_grader.errors import DataError
from gleason_grader.pipelines.manifest import Manifest, Training
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.scoring.floor import Floor
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.training.batches import Batches
from gleason_grader.training.calibration import FOCUS_MM2, choose_floor, fit_svm
from gleason_grader.training.crops import Crops, cut_crops
from gleason_grader.training.export import halve, next_version, to_onnx, write_pipeline
from gleason_grader.training.fitting import fit
from gleason_grader.training.held_out import HeldOut
from gleason_grader.training.labels import CLASSES
from gleason_grader.training.pyramid import Pyramid
from gleason_grader.training.recipes import Recipe
from gleason_grader.training.sources import Source


def train(sources: Sequence[Source], recipe: Recipe, about: Training, out: Path, work: Path) -> Pipeline:
    """Train on three folds, and fit the SVM and floor on the fourth. A rerun goes on from `work`."""
    geometry, database = recipe.geometry, work / "crops.sqlite"
    _claim(work, hashlib.sha256(repr((sources, recipe)).encode()).hexdigest())
    cut_crops(sources, database, geometry.mpp, recipe.max_background)

    torch.manual_seed(recipe.seed)
    model = Pyramid(geometry)
    fit(
        model,
        Batches(Crops.of(database, sources, [s.fold != 0 for s in sources]), recipe),
        work / "fold-0.pt",
    )
    model.fold()
    graph = halve(to_onnx(model, geometry))
    plain = Manifest(
        version=1,
        weights_sha256=hashlib.sha256(graph).hexdigest(),
        geometry=geometry,
        preprocessing=recipe.preprocessing,
        classes=CLASSES,
        svm=None,
        floor=Floor(FOCUS_MM2, {}),
        scoring_rule=recipe.rule,
        training=about,
    )

    tiler, voting = Tiler(), write_pipeline(work / "fold-0", graph, plain)
    held_out = [HeldOut(s, voting.folder / f"{i}.npz") for i, s in enumerate(sources) if s.fold == 0]
    for one in tqdm(held_out, "Grading held-out images", disable=None):
        one.compute(tiler, voting)
    svm = fit_svm(held_out)
    floor = choose_floor(held_out, svm, geometry.cell_mm2, recipe.rule)
    return write_pipeline(
        out, graph, plain.model_copy(update={"version": next_version(out), "svm": svm, "floor": floor})
    )


def _claim(work: Path, fingerprint: str) -> None:
    """Resuming another run's checkpoints would mix its data into this one."""
    work.mkdir(parents=True, exist_ok=True)
    stamp = work / "fingerprint"
    if not stamp.exists():
        stamp.write_text(fingerprint)
    if stamp.read_text() != fingerprint:
        raise DataError(
            f"{work} holds a run with other data or settings; delete it, or choose another --work"
        )
