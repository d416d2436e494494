"""Pipelines on disk, in Triton's layout: `<name>/{config.pbtxt, pipeline.json, <version>/model.onnx}`."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from gleason_grader.errors import BrokenPipelineError, UnknownPipelineError
from gleason_grader.pipelines.manifest import NAME, Manifest

DEFAULT_PIPELINE = "dense"
MANIFEST = "pipeline.json"
PACKAGE = Path(__file__).parents[1]
IN_WHEEL, IN_CHECKOUT = PACKAGE / "model_repository", PACKAGE.parents[1] / "model_repository"
SHIPPED = IN_WHEEL if IN_WHEEL.is_dir() else IN_CHECKOUT


@dataclass(frozen=True)
class Pipeline:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.folder.name

    def weights(self) -> bytes:
        """The ONNX graph, checked against the manifest."""
        path = self.folder / str(self.manifest.version) / "model.onnx"
        graph = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(graph).hexdigest() != self.manifest.weights_sha256:
            raise BrokenPipelineError(f"the weights of {self.name} are missing or changed; install it again")
        return graph


def manifests(models: Path | None = None) -> dict[str, Path]:
    """By name: the shipped pipelines, and those in `models`, which come first."""
    return {
        p.parent.name: p for root in (SHIPPED, models) if root for p in sorted(root.glob(f"*/{MANIFEST}"))
    }


def load_pipeline(name: str | None, models: Path | None = None) -> Pipeline:
    """The pipeline of that name, or the default one: from `models` if it is there, else as shipped."""
    name = name or DEFAULT_PIPELINE
    found = manifests(models)
    if name not in found or not re.fullmatch(NAME, name):
        raise UnknownPipelineError(f"no such pipeline; choose from {', '.join(sorted(found))}")
    try:
        return Pipeline(found[name].parent, Manifest.model_validate_json(found[name].read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BrokenPipelineError(f"{name}/{MANIFEST} is not valid: {where}: {first['msg']}") from error
