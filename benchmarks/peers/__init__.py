"""The same weights on the same patches through WSInfer, TIAToolbox, and plain OpenSlide.

Each peer gets every advantage that we could find: a process for each core, a frozen TorchScript graph in
channels-last layout, the patches' places for free, and a clock that starts after its imports. None of them
preprocesses, votes or scores.
"""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx2torch
import torch
from making import ROOT
from processes import run

from benchmarks.patchwise import patch_graph
from gleason_grader.inference.embedded import EmbeddedModel
from gleason_grader.scoring.findings import State
from gleason_grader.slides.layout import Box
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.tissue import find_tissue

HERE = Path(__file__).parent
PEERS = {"WSInfer": "wsinfer", "TIAToolbox": "tiatoolbox", "OpenSlide, patch by patch": "openslide"}
CORES = len(os.sched_getaffinity(0))


def python_of(peer):
    """Of its own environment, installed on first use."""
    if not (wanted := HERE / f"{peer}.txt").exists():
        return sys.executable
    python, uv = ROOT / f".venv-{peer}" / "bin" / "python", [sys.executable, "-m", "uv"]
    run(*uv, "venv", "--allow-existing", "--python", sys.executable, python.parents[1])
    run(*uv, "pip", "install", "--python", python, "-r", wanted)
    return python


def prepare(pipeline, path, folder):
    """For each network: its weights, the corners of its patches in level 0, and its answer for the first."""
    geometry, jobs = pipeline.manifest.geometry, []
    with open_slide(path) as slide:
        tissue = find_tissue(slide, geometry.cell_um).states == State.TISSUE
        for network in geometry.networks:
            side, stem = network.patch_px, folder / f"{pipeline.name}-{network.name}"
            stride = round(side / 4) if geometry.dense else network.stride_px
            ys, xs = (np.arange(stride // 2, cells * geometry.cell_px, stride) for cells in tissue.shape)
            rows, columns = np.nonzero(tissue[np.ix_(ys // geometry.cell_px, xs // geometry.cell_px)])
            corners = np.c_[xs[columns], ys[rows]] - side // 2
            graph, patches = (
                patch_graph(pipeline, network),
                [slide.read(Box(*at, side, side), geometry.mpp) for at in corners[:8].tolist()],
            )
            onnx.save(model := onnx.load_from_string(graph), stem.with_suffix(".onnx"))
            with warnings.catch_warnings(action="ignore"), torch.no_grad():
                module = onnx2torch.convert(model).eval().to(memory_format=torch.channels_last)
                torch.jit.freeze(torch.jit.trace(module, torch.from_numpy(np.stack(patches)))).save(
                    stem.with_suffix(".pt")
                )
            expected = EmbeddedModel(graph)(np.stack(patches), [network.name])[0][:, 0, 0]
            jobs.append(
                {
                    "slide": str(path),
                    "stem": str(stem),
                    "patch_px": side,
                    "mpp": geometry.mpp,
                    "scale": geometry.mpp / slide.mpp,
                    "corners": corners.tolist(),
                    "expected": expected.tolist(),
                }
            )
    return jobs


def time_peer(peer, jobs, folder):
    """The seconds of the slowest of its processes."""
    env, processes = (
        os.environ | {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"},
        [],
    )
    for core in range(CORES):
        share = [job | {"corners": np.array_split(job["corners"], CORES)[core].tolist()} for job in jobs]
        (task := folder / f"{peer}-{core}.json").write_text(json.dumps(share))
        processes.append([python_of(peer), "-P", HERE / "runner.py", peer, task])
    started = [
        subprocess.Popen(one, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for one in processes
    ]
    outputs = [one.communicate()[0] for one in started]
    assert not any(one.returncode for one in started), f"this failed: {processes[0]}"
    reports = [json.loads(output.splitlines()[-1]) for output in outputs]
    for job, first in zip(jobs, reports[0]["first"], strict=True):  # resamplers differ a little
        assert np.abs(np.array(first) - job["expected"]).mean() < 0.05, f"{peer} gives other answers"
    assert sum(report["patches"] for report in reports) == sum(len(job["corners"]) for job in jobs)
    return max(report["seconds"] for report in reports)
