"""`gleason doctor`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from gleason_grader.cli import options
from gleason_grader.errors import GleasonError


@click.command()
@click.argument("slide", required=False, type=options.PATH)
@options.pipeline
@click.option("--mpp", type=float, help="The scan's µm/px, as for `grade`.")
@options.models
@options.setting("--triton", metavar="HOST:PORT", help="Check that this Triton server holds the pipeline.")
@options.server
def doctor(
    slide: Path | None,
    pipeline: str | None,
    mpp: float | None,
    models: Path | None,
    triton: str | None,
    server: str | None,
    credentials: Any,
) -> None:
    """Say what is installed and reachable, and what would be read from SLIDE."""
    from importlib.metadata import version

    import openslide

    from gleason_grader.grading.api import Grader
    from gleason_grader.inference.embedded import VERSION, EmbeddedModel, has_gpu
    from gleason_grader.pipelines.repository import DEFAULT_PIPELINE, load_pipeline, manifests
    from gleason_grader.tiling.tiler import Tiler

    def weights(name: str) -> str:
        loaded = load_pipeline(name, models)
        device, default = EmbeddedModel(loaded.weights()).device, ", the default" * (name == DEFAULT_PIPELINE)
        return f"version {loaded.manifest.version}{default}; weights whole; runs on the {device}"

    def on_triton() -> str:
        Tiler(triton).model(load_pipeline(pipeline, models))
        return "holds the pipeline's weights"

    def on_server() -> str:
        with Grader(server, credentials=credentials, timeout_s=10) as grader:
            return f"answers, with pipeline {grader.pipeline_sha256(pipeline)[:12]}"

    checks: dict[str, Callable[[], str]] = {
        "gleason-grader": lambda: version("gleason-grader"),
        "OpenSlide": lambda: openslide.__library_version__,
        "ONNX Runtime": lambda: VERSION,
        "GPU": lambda: "NVIDIA driver found; it needs the `gpu` extra" if has_gpu() else "none",
        **{f"Pipeline {name}": partial(weights, name) for name in manifests(models)},
        "Triton": on_triton if triton else lambda: "not checked; give --triton",
        "Server": on_server if server else lambda: "not checked; give --server",
    }
    if slide:
        checks["Slide"] = lambda: _describe(slide, mpp, load_pipeline(pipeline, models).manifest.geometry.mpp)
    failed = False
    for name, check in checks.items():
        try:
            text = check()
        except GleasonError as error:
            text, failed = f"PROBLEM: {error}", True
        click.echo(f"{name:<20}" + text.replace("\n", "\n" + " " * 20))
    sys.exit(failed)


def _describe(path: Path, mpp: float | None, model_mpp: float) -> str:
    from gleason_grader.scoring.exclusion import WHY_NOT
    from gleason_grader.slides.slide import open_slide
    from gleason_grader.slides.tissue import find_tissue

    with open_slide(path, mpp) as slide:
        layout, tissue = slide.layout, find_tissue(slide, 32)
    downsample, found_mm2 = layout.downsamples[slide.level(model_mpp)], (tissue.states > 0).sum() * 0.032**2
    return (
        f"{layout.format}, {layout.width} × {layout.height} px\n"
        f"{slide.mpp_x:.4g} × {slide.mpp_y:.4g} µm/px, as {'--mpp' if mpp else 'the file'} says\n"
        f"read at level {slide.level(model_mpp)} (1/{downsample:.4g}, {slide.mpp * downsample:.3g} µm/px), "
        f"and resampled to {model_mpp:g} µm/px\n"
    ) + (
        f"not gradable: {WHY_NOT[tissue.unsuitable]}"
        if tissue.unsuitable
        else f"{found_mm2:.2f} mm² of tissue"
    )
