"""From trained networks to a pipeline folder that ONNX Runtime and Triton both load."""

import hashlib
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2 as triton

from gleason_grader.inference import INPUT, NOVELTY
from gleason_grader.inference.triton import hash_parameter
from gleason_grader.pipelines.geometry import MAX_BATCH, Geometry
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.repository import MANIFEST, Pipeline
from gleason_grader.training.novelty import Served

OPSET, IR_VERSION = 17, 9  # what the ONNX Runtime in NVIDIA's container is sure to load
MAX_QUEUE, QUEUE_TIMEOUT_S = 256, 100  # Triton's own queue has no bound
TRITON_TYPES: dict[int, int] = {
    onnx.TensorProto.UINT8: triton.TYPE_UINT8,
    onnx.TensorProto.FLOAT: triton.TYPE_FP32,
}


def to_onnx(model: Served, geometry: Geometry) -> onnx.ModelProto:
    side = geometry.least_tile_px
    names = [*(network.name for network in geometry.networks), NOVELTY]
    axes = {name: {0: "tiles"} for name in [INPUT, *names]}
    for name in axes if geometry.dense else ():
        axes[name] |= {1: f"{name}_rows", 2: f"{name}_columns"}
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the newer exporter starts at opset 18
        torch.onnx.export(
            model.eval(),
            (torch.zeros(1, side, side, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=names,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    graph.ir_version = IR_VERSION
    return graph


def halve(model: onnx.ModelProto) -> bytes:
    """Store the weights in half precision. The runtime casts them back once, as it loads."""
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
            name, half = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            model.graph.node.insert(
                0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )
    return bytes(model.SerializeToString())


def next_version(folder: Path) -> int:
    return 1 + max((int(path.parent.name) for path in folder.glob("[0-9]*/model.onnx")), default=0)


def write_pipeline(folder: Path, graph: bytes, manifest: Manifest) -> Pipeline:
    """Earlier versions stay, so that Triton can serve both during a rollout. The manifest goes last."""
    (folder / str(manifest.version)).mkdir(parents=True, exist_ok=True)
    (folder / str(manifest.version) / "model.onnx").write_bytes(graph)
    (folder / "config.pbtxt").write_text(triton_config(folder, graph))
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
    return Pipeline(folder, manifest)


def triton_config(folder: Path, graph: bytes) -> str:
    """Made from the graph, because Triton's core does not check that the two agree."""

    def tensor(value: onnx.ValueInfoProto) -> dict[str, object]:
        kind = value.type.tensor_type
        dims = [dim.dim_value or -1 for dim in kind.shape.dim[1:]]
        return {"name": value.name, "data_type": TRITON_TYPES[kind.elem_type], "dims": dims}

    signature = onnx.load_from_string(graph).graph
    policy = {"max_queue_size": MAX_QUEUE, "default_timeout_microseconds": QUEUE_TIMEOUT_S * 10**6}
    config = triton.ModelConfig(
        backend="onnxruntime",
        version_policy={"all": {}},
        max_batch_size=MAX_BATCH,
        input=map(tensor, signature.input),
        output=map(tensor, signature.output),
        dynamic_batching={"default_queue_policy": policy},
    )
    for path in folder.glob("[0-9]*/model.onnx"):
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        config.parameters[hash_parameter(int(path.parent.name))].string_value = digest
    return "# Written by `gleason train`.\n" + text_format.MessageToString(
        config, use_short_repeated_primitives=True
    )
