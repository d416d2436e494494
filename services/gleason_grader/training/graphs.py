"""An exported graph at lower precision: 8-bit integers for a CPU, or half precision for a GPU."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from onnx.numpy_helper import from_array, to_array

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.inference import INPUT
from gleason_grader.inference.embedded import EmbeddedModel

QUANTISED = ["Conv", "Relu", "MaxPool", "Concat"]


def to_half(graph: bytes) -> bytes:
    from onnxruntime.transformers.float16 import convert_float_to_float16  # after telemetry is switched off

    return bytes(convert_float_to_float16(widened(graph), keep_io_types=True).SerializeToString())


def to_int8(graph: bytes, tiles: Sequence[Bytes]) -> bytes:
    """`tiles` show the range and the mean of each layer's values."""
    from onnxruntime import quantization

    class Tiles(quantization.CalibrationDataReader):  # type: ignore[misc]
        left = iter(tiles)

        def get_next(self) -> dict[str, Bytes] | None:
            return next(({INPUT: tile[None]} for tile in self.left), None)

    model = widened(graph)
    # The last layers stay as they are: they are small, and a class hangs on their last digits.
    last = [node.name for node in model.graph.node if "head" in node.name or "whiten" in node.name]
    convolutions = [node for node in model.graph.node if node.op_type == "Conv" and node.name not in last]
    pools = [node for node in model.graph.node if node.op_type == "AveragePool"]
    means = _channel_means(model, {node.input[0] for node in convolutions + pools}, tiles)
    for node in convolutions:
        _round_weights(model, node, means[node.input[0]])
    for node in pools:
        _as_convolution(model, node, len(means[node.input[0]]))
    logging.getLogger().addFilter(lambda record: "pre-processing" not in record.getMessage())  # done above
    with tempfile.TemporaryDirectory() as scratch:
        quantization.quantize_static(
            model,
            path := Path(scratch, "model.onnx"),
            Tiles(),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=QUANTISED,
            nodes_to_exclude=last,
        )
        return path.read_bytes()


def widened(graph: bytes) -> onnx.ModelProto:
    """Undo `export.halve`."""
    model = onnx.load_from_string(graph)
    halves = [one for one in model.graph.initializer if one.name.endswith(".half")]
    for tensor in halves:
        tensor.CopyFrom(from_array(to_array(tensor).astype(np.float32), tensor.name.removesuffix(".half")))
    del model.graph.node[: len(halves)]
    return model


def _channel_means(model: onnx.ModelProto, names: set[str], tiles: Sequence[Bytes]) -> dict[str, Floats]:
    probed, outputs = onnx.load_from_string(model.SerializeToString()), [f"{name}.mean" for name in names]
    for name, output in zip(names, outputs, strict=True):
        probed.graph.node.append(helper.make_node("ReduceMean", [name], [output], axes=[0, 2, 3], keepdims=0))
        probed.graph.output.append(helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None))
    run = EmbeddedModel(probed.SerializeToString())
    seen = zip(*(run(tile[None], outputs) for tile in tiles), strict=True)
    return {name: np.mean(values, axis=0) for name, values in zip(names, seen, strict=True)}


def _round_weights(model: onnx.ModelProto, node: onnx.NodeProto, mean: Floats) -> None:
    """Round to 8 bits here, and take the mean error that this makes out of the bias."""
    tensors = {one.name: one for one in model.graph.initializer}
    if len(node.input) < 3 or not set(node.input[1:]) <= tensors.keys():
        return
    weights, bias = (to_array(tensors[name]) for name in node.input[1:])
    step = np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / 127 + 1e-20
    rounded = (weights / step).round() * step
    inputs = mean.reshape(-1, weights.shape[1])  # [group, channel]
    error = ((weights - rounded).sum(axis=(2, 3)) * inputs.repeat(len(weights) // len(inputs), axis=0)).sum(1)
    for name, values in zip(node.input[1:], (rounded, bias + error), strict=True):
        tensors[name].CopyFrom(from_array(values.astype(np.float32), name))


def _as_convolution(model: onnx.ModelProto, node: onnx.NodeProto, channels: int) -> None:
    """In 8 bits, ONNX Runtime's average pooling takes as long as all of Inception's convolutions."""
    given = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    if not given.pop("ceil_mode", 0) and given.pop("count_include_pad", 0):
        kernel = np.full(
            (channels, 1, *given["kernel_shape"]), 1 / np.prod(given["kernel_shape"]), np.float32
        )
        model.graph.initializer.append(from_array(kernel, name := f"{node.name}.kernel"))
        node.CopyFrom(
            helper.make_node("Conv", [node.input[0], name], node.output, node.name, group=channels, **given)
        )
