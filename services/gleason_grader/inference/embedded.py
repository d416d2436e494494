"""ONNX Runtime in this process."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.inference import INPUT

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
import onnxruntime

AVX512_VNNI = 23  # in OpenCV's list of CPU features
VERSION: str = onnxruntime.__version__


def has_gpu() -> bool:
    """Asking for CUDA where there is no driver would only print errors."""
    return (
        Path("/dev/nvidiactl").exists() and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    )


class EmbeddedModel:
    def __init__(self, graph: bytes) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers run a tile on each core, which scales better
        options.enable_mem_pattern = False  # a plan for each shape of tile would only hold memory
        if not cv2.checkHardwareSupport(AVX512_VNNI):  # 8-bit products would overflow; this way is slower
            options.add_session_config_entry("session.x64quantprecision", "1")
        providers: list[object] = ["CPUExecutionProvider"]
        if has_gpu():
            onnxruntime.preload_dlls()
            providers.insert(0, ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}))
        self._session = onnxruntime.InferenceSession(graph, options, providers)
        self.device = "GPU" if "CUDAExecutionProvider" in self._session.get_providers() else "CPU"

    def __call__(self, tiles: Bytes, outputs: Sequence[str]) -> list[Floats]:
        return list(self._session.run(list(outputs), {INPUT: tiles}))
