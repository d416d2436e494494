"""A pipeline against a table of slides or patches with their truth."""

from pathlib import Path
from typing import Any

from tqdm import tqdm

from gleason_grader.errors import BrokenPipelineError, DataError, GleasonError
from gleason_grader.evaluation.measures import PATCHES, SLIDES, Outcome, Scale, measure
from gleason_grader.pipelines.judgement import TiledSlide, classify, judge
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.scoring.findings import Finding
from gleason_grader.scoring.rules import Rule
from gleason_grader.tables import Row, read_table
from gleason_grader.tiling.patches import centre_votes, tile_patch
from gleason_grader.tiling.stream import receive_whole
from gleason_grader.tiling.tiler import Tiler

GRADE_GROUPS = {str(group): group for group in range(6)}
LABELS = {"benign": 0, "stroma": 0, "gp3": 1, "gp4": 2, "gp5": 3}
PATCH_CLASS = {0: 0, 3: 1, 4: 2, 5: 3}  # of each pattern


def evaluate(table: Path, pipeline: Pipeline, tiler: Tiler) -> dict[str, Any]:
    """An image that fails is a miss, and is listed with its cause."""
    rows, manifest = read_table(table, "path"), pipeline.manifest
    patches = "label" in rows[0].cells
    if patches == ("grade_group" in rows[0].cells):
        raise DataError(f"{table} needs one truth column: grade_group for slides, or label for patches")
    column, truths = ("label", LABELS) if patches else ("grade_group", GRADE_GROUPS)
    cases = [
        (row, row.path("path"), row.mpp(), row.choice(column, truths)) for row in rows
    ]  # all, before any work
    scale, outcomes, items = scale_of(patches, manifest), [], []
    for row, path, mpp, truth in tqdm(cases, "Evaluating", disable=None):
        item = {"path": row["path"], "truth": scale.names[min(truth, len(scale.names) - 1)]}
        try:
            if patches:
                called = call_patch(tile_patch(path, mpp, manifest, tiler.model(pipeline)), manifest)
            else:
                called = call_slide(receive_whole(tiler.tile(path, mpp, pipeline), manifest), manifest)
        except BrokenPipelineError:
            raise
        except GleasonError as error:
            called, item["error"] = "failed", str(error)
        outcomes.append(Outcome(truth, called, group_of(row, row["path"]), row["site"].lower()))
        items.append({**item, "called": called if isinstance(called, str) else scale.names[called]})
    return {"pipeline": pipeline.name, **measure(outcomes, scale), "items": items}


def group_of(row: Row, otherwise: str) -> str:
    return (row["patient"] or row["group"] or otherwise).lower()


def scale_of(patches: bool, manifest: Manifest) -> Scale:
    scale = PATCHES if patches else SLIDES
    return scale.merged() if manifest.scoring_rule is Rule.ADJUSTED else scale


def call_patch(patch: TiledSlide, manifest: Manifest) -> int | str:
    """The class at its centre, with no floor."""
    if not patch.blocks:
        return "not_gradable"
    return PATCH_CLASS[classify(centre_votes(patch, manifest.geometry), manifest)[0]]


def call_slide(slide: TiledSlide, manifest: Manifest) -> int | str:
    assessment = judge(slide, manifest).assessment
    if assessment.score:
        return assessment.score.grade_group
    return 0 if assessment.finding is Finding.BENIGN else assessment.finding.name.lower()
