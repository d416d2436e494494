"""One process of one peer, in that peer's environment: `runner.py PEER TASK.json`."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

BATCH = 8  # the fastest on one core


def wsinfer():
    import h5py
    import pandas
    import torch
    from wsinfer.modellib import run_inference as inference
    from wsinfer.modellib.models import LocalModelTorchScript
    from wsinfer.wsi import set_backend
    from wsinfer_zoo.client import ModelConfiguration, TransformConfigurationItem

    class Logits(torch.nn.Module):
        def __init__(self, network):
            super().__init__()
            self.network = network

        def forward(self, batch):
            return self.network((batch.permute(0, 2, 3, 1) * 255).contiguous()).flatten(1).log()

    def infer(job, folder):
        (folder / "slides").mkdir()
        (folder / "patches").mkdir()
        (folder / "slides" / "slide.tiff").symlink_to(job["slide"])
        with h5py.File(folder / "patches" / "slide.h5", "w") as file:
            corners = file.create_dataset(
                "coords", data=(np.array(job["corners"]) * job["scale"]).astype(int)
            )
            corners.attrs.update(patch_size=round(job["patch_px"] * job["scale"]), patch_level=0)
        classes = [str(n) for n in range(len(job["expected"][0]))]
        steps = [
            TransformConfigurationItem("Resize", {"size": job["patch_px"]}),
            TransformConfigurationItem("ToTensor", None),
        ]
        config = ModelConfiguration("own", len(classes), classes, job["patch_px"], job["mpp"], steps)
        torch.jit.script(Logits(torch.jit.load(job["stem"] + ".pt"))).save(weights := folder / "model.pt")
        inference.run_inference(folder / "slides", folder, LocalModelTorchScript(config, str(weights)), BATCH)
        return pandas.read_csv(folder / "model-outputs-csv" / "slide.csv").filter(like="prob_").to_numpy()

    set_backend("openslide")
    return infer


def tiatoolbox():
    import torch
    import zarr
    from tiatoolbox import rcParam
    from tiatoolbox.models.engine.patch_predictor import PatchPredictor
    from tiatoolbox.models.models_abc import ModelABC
    from tiatoolbox.tools.patchextraction import PatchExtractor

    class Model(ModelABC):
        def __init__(self, network):
            super().__init__()
            self.network = network

        def forward(self, batch):
            return self.network(batch).flatten(1)

        @staticmethod
        @torch.inference_mode()
        def infer_batch(model, batch_data, *, device):
            return model(batch_data).numpy()

    def infer(job, folder):
        corners, side = np.array(job["corners"]), job["patch_px"]
        PatchExtractor.get_coordinates = staticmethod(lambda **_: np.c_[corners, corners + side])
        predictor = PatchPredictor(Model(torch.jit.load(job["stem"] + ".pt")), BATCH)
        (stored,) = predictor.run(
            [Path(job["slide"])],
            patch_mode=False,
            auto_get_mask=False,
            input_resolutions=[{"units": "mpp", "resolution": job["mpp"]}],
            patch_input_shape=(side, side),
            stride_shape=(side, side),
            save_dir=folder / "out",
            output_type="zarr",
            return_probabilities=True,
        ).values()
        return zarr.open(stored, mode="r")["probabilities"][:]

    rcParam["torch_compile_mode"] = "disable"  # the graph is frozen already
    return infer


def openslide():
    """The papers' own method, on our runtime."""
    import cv2
    import openslide

    from gleason_grader.inference.embedded import EmbeddedModel

    def infer(job, _):
        slide, model = (
            openslide.OpenSlide(job["slide"]),
            EmbeddedModel(Path(job["stem"] + ".onnx").read_bytes()),
        )
        side, scale, found = job["patch_px"], job["scale"], []
        for start in range(0, len(job["corners"]), BATCH):
            regions = [
                slide.read_region((int(x * scale), int(y * scale)), 0, (round(side * scale),) * 2)
                for x, y in job["corners"][start : start + BATCH]
            ]
            patches = [
                cv2.resize(np.asarray(one), (side, side), interpolation=cv2.INTER_AREA)[..., :3]
                for one in regions
            ]
            found.append(model(np.stack(patches), [])[0][:, 0, 0])
        return np.concatenate(found)

    cv2.setNumThreads(0)
    return infer


if __name__ == "__main__":
    infer, jobs, found = globals()[sys.argv[1]](), json.loads(Path(sys.argv[2]).read_text()), []
    start = time.perf_counter()
    for job in jobs:
        with tempfile.TemporaryDirectory() as scratch:
            found.append(infer(job, Path(scratch)))
    seconds = time.perf_counter() - start
    print(
        "\n"
        + json.dumps(
            {
                "seconds": seconds,
                "patches": sum(map(len, found)),
                "first": [one[:8].tolist() for one in found],
            }
        )
    )
