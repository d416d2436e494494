"""From labelled data to a pipeline folder."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch.utils.data import Dataset
from tqdm import tqdm

from gleason_grader.errors import DataError
from gleason_grader.pipelines.manifest import Manifest, Training
from gleason_grader.pipelines.repository import MANIFEST, Pipeline, load_pipeline
from gleason_grader.scoring.floor import Floor
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.training.batches import Batch, Batches, CachedBatches
from gleason_grader.training.calibration import calibrate
from gleason_grader.training.crops import Crops, cut_crops, pattern_areas_mm2
from gleason_grader.training.devices import best_device
from gleason_grader.training.export import halve, next_version, to_onnx, write_pipeline
from gleason_grader.training.fitting import fit, search
from gleason_grader.training.held_out import HeldOut
from gleason_grader.training.networks import Patchwise, build
from gleason_grader.training.novelty import with_novelty
from gleason_grader.training.recipes import Recipe
from gleason_grader.training.sources import FOLDS, Source
from gleason_grader.training.validation import validate

ALL_FOLDS = set(range(FOLDS))


def train(
    sources: Sequence[Source], recipe: Recipe, about: dict[str, str], out: Path, work: Path
) -> dict[str, Any]:
    """Write the pipeline to `out`, and return its out-of-fold figures. A rerun goes on from `work`.

    Each held-out fold is graded by networks trained on the others, and the refiner and floor are fitted on
    that. With one fold, its networks are the pipeline's; with more, new ones are trained on everything.
    """
    run = Run(sources, recipe, work)
    held_out = [one for fold in range(recipe.folds) for one in run.hold_out(fold)]
    networks = run.networks(0 if recipe.folds == 1 else None)
    figures = validate(held_out, networks.manifest, run.recipe)
    training = Training(
        **about, pattern_areas_mm2=pattern_areas_mm2(run.database), recipe=run.recipe.summary()
    )
    manifest = calibrate(held_out, networks.manifest, run.recipe)
    write_pipeline(
        out,
        networks.weights(),
        manifest.model_copy(update={"version": next_version(out), "training": training}),
    )
    (out / "validation.json").write_text(json.dumps(figures) + "\n")
    return figures


class Run:
    """The steps of one training. Each keeps its outcome in the work folder, and is not done twice."""

    def __init__(self, sources: Sequence[Source], recipe: Recipe, work: Path) -> None:
        if len({source.group for source in sources}) < FOLDS:
            raise DataError(f"training needs slides of at least {FOLDS} patients, one for each fold")
        if best_device() == "cuda":
            recipe = recipe.model_copy(update={"frozen_layers": 0})
        self.sources, self.work, self.database = sources, work, work / "crops.sqlite"
        self._claim(recipe)
        cut_crops(sources, self.database, recipe.geometry.mpp, recipe.max_background)
        self._cached = bool(recipe.frozen_layers) and not recipe.geometry.dense
        if self._cached and isinstance(model := build(recipe), Patchwise):
            CachedBatches.fill(
                work, model, Batches(Crops.of(self.database, sources, [True] * len(sources)), recipe)
            )
        self.recipe = search(recipe, self.batches, work)

    def networks(self, held_out: int | None) -> Pipeline:
        """Networks trained on all but one fold, or on all, as a pipeline with the plain vote."""
        recipe, name = self.recipe, "all" if held_out is None else f"fold-{held_out}"
        if not (self.work / name / MANIFEST).exists():
            batches = self.batches(recipe, ALL_FOLDS - {held_out})
            model = fit(recipe, batches, self.work / f"{name}.pt")
            graph = halve(to_onnx(with_novelty(model, batches), recipe.geometry))
            plain = Manifest(
                version=1,
                weights_sha256=hashlib.sha256(graph).hexdigest(),
                geometry=recipe.geometry,
                preprocessing=recipe.preprocessing,
                classes=recipe.classes,
                floor=Floor(0, {}),
                scoring_rule=recipe.rule,
            )
            write_pipeline(self.work / name, graph, plain)
        return load_pipeline(name, self.work)

    def hold_out(self, fold: int) -> list[HeldOut]:
        pipeline, tiler = self.networks(fold), Tiler()
        held_out = [
            HeldOut(s, pipeline.folder / f"{i}.pickle") for i, s in enumerate(self.sources) if s.fold == fold
        ]
        for one in tqdm(held_out, f"Grading fold {fold}", mininterval=5):
            one.compute(tiler, pipeline)
        return held_out

    def batches(self, recipe: Recipe, folds: set[int]) -> Dataset[Batch]:
        chosen = [source.fold in folds for source in self.sources]
        if self._cached:
            return CachedBatches(self.work, recipe, chosen)
        return Batches(Crops.of(self.database, self.sources, chosen), recipe)

    def _claim(self, recipe: Recipe) -> None:
        """Resuming another run would mix its data into this one."""
        files = [(source, [path.stat().st_size for path in source.files]) for source in self.sources]
        settings = recipe.model_dump(exclude={"folds"})  # more folds can be added to a finished run
        fingerprint, stamp = (
            hashlib.sha256(repr((files, settings)).encode()).hexdigest(),
            self.work / "fingerprint",
        )
        self.work.mkdir(parents=True, exist_ok=True)
        if not stamp.exists():
            stamp.write_text(fingerprint)
        if stamp.read_text() != fingerprint:
            raise DataError(
                f"{self.work} holds a run with other data or settings; delete it, or choose another --work"
            )
