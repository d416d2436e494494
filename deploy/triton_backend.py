"""ONNX Runtime as a Python backend of Triton, for hosts that lack the native one."""

import json
import os
from pathlib import Path

import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        options = onnxruntime.SessionOptions()
        instances = json.loads(args["model_config"])["instance_group"][0]["count"]  # two, by default
        options.intra_op_num_threads = max(1, len(os.sched_getaffinity(0)) // instances)
        options.enable_mem_pattern = False
        # Spinning would take the cores from the tiling service beside it.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = Path(args["model_repository"], args["model_version"], "model.onnx")
        self.session = onnxruntime.InferenceSession(path, options)
        self.outputs = [output.name for output in self.session.get_outputs()]

    def execute(self, requests: list) -> list:
        """One at a time: on a CPU, joining requests gains nothing and multiplies the memory."""
        return [self.answer(request) for request in requests]

    def answer(self, request: object) -> object:
        results = self.session.run(
            self.outputs, {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}
        )
        return triton.InferenceResponse(
            [triton.Tensor(*pair) for pair in zip(self.outputs, results, strict=True)]
        )
