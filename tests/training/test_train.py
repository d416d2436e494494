"""Training, on two textures that a few steps can tell apart. These pipelines are thrown away."""

import json

import cv2
import numpy as np
import pytest
import timm
import torch
from making import qupath_region, write_tiff
from processes import GLEASON, Server, Service, Triton, eventually, gleason

from gleason_grader import Finding, Grader
from gleason_grader.errors import DataError
from gleason_grader.inference.embedded import EmbeddedModel
from gleason_grader.training import fitting, networks
from gleason_grader.training.export import to_onnx
from gleason_grader.training.novelty import Served
from gleason_grader.training.recipes import RECIPES
from gleason_grader.training.sources import find_sources
from gleason_grader.training.train import Run, train


def texture(seed, dotted):
    rng = np.random.default_rng(seed)
    pixels = (np.array([225, 150, 190]) + rng.normal(0, 4, (512, 512, 3))).astype(np.uint8)
    for x, y in rng.integers(0, 512, (1200 * dotted, 2)).tolist():
        cv2.circle(pixels, (x, y), 4, (80, 40, 120), -1)
    return pixels


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("annotated")
    regions = [qupath_region("Benign", (0, 0, 512, 512)), qupath_region("Gleason 4", (512, 0, 512, 512))]
    for seed in range(8):
        write_tiff(folder / f"{seed}.tiff", np.hstack([texture(seed, False), texture(seed, True)]))
        (folder / f"{seed}.geojson").write_text(json.dumps(regions))
    return folder


@pytest.fixture
def untrained(monkeypatch):
    """Backbones as timm builds them, with nothing downloaded."""
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, _, **options: create(name, False, **options))


def test_killed_training_resumes_and_its_pipeline_grades_everywhere(annotated, tmp_path, triton):
    models, work = tmp_path / "models", tmp_path / "work"
    command = [
        "train",
        annotated,
        "--out",
        models / "mine",
        "--work",
        work,
        "--recipe",
        "pyramid",
        "--folds",
        1,
        "--steps",
        30,
    ]
    with Server([GLEASON, *command], tmp_path / "log", work.exists):
        eventually((work / "fold-0.pt").exists, 300)
    run = gleason(*command)
    assert run.returncode == 0, run.stderr

    benign, cancer = (
        write_tiff(tmp_path / f"{dotted}.tiff", texture(99, dotted)) for dotted in (False, True)
    )
    grader = Grader(models=models)
    assert grader.grade(benign, pipeline="mine").finding == Finding.FINDING_BENIGN
    expected = grader.grade(cancer, pipeline="mine")
    assert expected.grade_group == 4
    with (
        Triton(tmp_path, models) as own,
        Service("serve", tmp_path, "--models", models, "--triton", own.address) as server,
        Grader(server.address) as remote,
    ):
        assert remote.grade(cancer, pipeline="mine") == expected


def test_resumed_run_gives_the_weights_of_an_unbroken_one(annotated, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_STEPS", 2)
    recipe = RECIPES["pyramid"].model_copy(update={"steps": 4, "batch_size": 4})
    batches = Run(find_sources([annotated])[0], recipe, tmp_path).batches(recipe, {0, 1})
    with pytest.raises(IndexError):
        fitting.fit(recipe, [batches[step] for step in range(3)], tmp_path / "broken.pt")
    resumed = fitting.fit(recipe, [None, None, batches[2], batches[3]], tmp_path / "broken.pt")
    whole = fitting.fit(recipe, batches, tmp_path / "whole.pt")
    assert all(map(torch.equal, resumed.state_dict().values(), whole.state_dict().values()))
    with pytest.raises(DataError, match="other data or settings"):
        Run(find_sources([annotated])[0], recipe.model_copy(update={"seed": 1}), tmp_path)


def test_folds_on_cached_features_with_a_search_give_out_of_fold_figures(annotated, tmp_path, untrained):
    changes = {
        "backbone": "test_resnet",
        "frozen_layers": 4,
        "steps": 60,
        "batch_size": 8,
        "learning_rate": 3e-3,
        "search_trials": 2,
    }
    recipe = RECIPES["inception"].model_copy(update=changes)
    figures = train(find_sources([annotated])[0], recipe, {}, tmp_path / "mine", tmp_path / "work")
    assert figures["pipeline"]["cells"]["accuracy"] > 0.8
    assert (tmp_path / "work" / "features.npy").exists()
    assert (tmp_path / "work" / "trial-1.pt").exists()
    result = Grader(models=tmp_path).grade(
        write_tiff(tmp_path / "a.tiff", texture(99, True)), pipeline="mine"
    )
    assert (result.adjusted_grade_group, result.HasField("grade_group")) == (4, False)


@pytest.mark.parametrize(
    ("kind", "backbone", "dense"),
    [
        ("dense", "convnext_atto", True),
        ("dense", "resnet18", True),
        ("dense", "test_vit", False),
        ("baseline", "resnet50", False),
        ("baseline", "vgg16", False),
    ],
)
def test_any_backbone_exports_and_onnx_equals_torch(untrained, drawing, kind, backbone, dense):
    recipe = networks.with_backbone(RECIPES[kind], backbone)
    geometry, served = recipe.geometry, Served(networks.build(recipe)).eval().requires_grad_(False)
    side = geometry.least_tile_px
    tiles = np.stack([drawing[y : y + side, : side + 64 * dense] for y in (0, 300)])
    outputs = EmbeddedModel(to_onnx(served, geometry).SerializeToString())(
        tiles, [*(n.name for n in geometry.networks), "novelty"]
    )
    assert (geometry.dense, outputs[0].shape) == (dense, (2, 1, 1 + 2 * dense, len(recipe.classes)))
    for got, wanted in zip(outputs, served(torch.from_numpy(tiles)), strict=True):
        assert np.allclose(got, wanted, rtol=1e-3, atol=1e-5)


def test_bad_files_stop_training_before_it_starts(tmp_path):
    (tmp_path / "patches.csv").write_text("path,label,mpp\na.png,gp3,1\nb.png,gp9,1\n")
    run = gleason("train", tmp_path, "--out", tmp_path / "mine", cwd=tmp_path)
    assert run.returncode == 1
    assert all(word in run.stderr for word in ("a.png", "gp9", "--skip-bad"))
    assert [path.name for path in tmp_path.iterdir()] == ["patches.csv"]
