"""Training batches: augmented tiles, and the label of each window in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import Dataset
from tqdm import trange

from gleason_grader.arrays import Bytes, Floats, Ints
from gleason_grader.pipelines.geometry import Network
from gleason_grader.training.augmentation import augment
from gleason_grader.training.crops import Crops
from gleason_grader.training.devices import mixed_precision
from gleason_grader.training.labels import UNKNOWN
from gleason_grader.training.networks import Patchwise
from gleason_grader.training.recipes import Recipe

MAX_WINDOW_BACKGROUND = 0.3  # Hammouda et al. 2021, Algorithm 1
CACHED_SHARE = 0.8  # of the patches that one run looks at, so that each is seen about twice
Batch = tuple[Bytes | Floats, list[Bytes]]


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    """The batch of each step. It depends on the seed and the step alone, so a run can resume."""

    crops: Crops
    recipe: Recipe

    def __getitem__(self, step: int) -> Batch:
        return self.with_sources(step)[:2]

    def with_sources(self, step: int) -> tuple[Bytes, list[Bytes], Ints]:
        recipe, geometry = self.recipe, self.recipe.geometry
        rng = np.random.default_rng([recipe.seed, step])
        crops = self.crops.draw(recipe.batch_size, rng)
        side_px = geometry.least_tile_px
        pairs = [
            augment(crop, crops[i - 1], side_px, recipe.preprocessing, rng) for i, crop in enumerate(crops)
        ]
        tiles, labels = (np.stack(part) for part in zip(*pairs, strict=True))
        majority = recipe.window_label == "majority"
        windows = [window_labels(labels, side_px, geometry.halo_px, n, majority) for n in geometry.networks]
        return tiles, windows, np.array([crop.source for crop in crops])


def window_labels(labels: Bytes, side_px: int, halo_px: int, network: Network, majority: bool) -> Bytes:
    """Each window's central label. With `majority`, only if that is its commonest and it is not too empty."""
    label_px = side_px / labels.shape[1]
    centres = np.arange(halo_px + network.stride_px / 2, side_px - halo_px, network.stride_px)
    at = (centres / label_px).astype(int)
    centre = labels[:, at][:, :, at]
    if not majority:
        return centre
    covers = np.abs((np.arange(labels.shape[1]) + 0.5) * label_px - centres[:, None]) < network.patch_px / 2
    mean = covers / covers.sum(axis=1, keepdims=True)
    values = np.union1d(labels, [UNKNOWN]).astype(np.uint8)
    shares = np.stack([mean @ (labels == value) @ mean.T for value in values])
    selected = (values[shares.argmax(axis=0)] == centre) & (shares[0] <= MAX_WINDOW_BACKGROUND)
    return np.where(selected, centre, UNKNOWN).astype(np.uint8)


class CachedBatches(Dataset[Batch]):
    """Batches of what the frozen layers made of augmented patches: computed once, for all folds."""

    def __init__(self, folder: Path, recipe: Recipe, chosen: Sequence[bool]) -> None:
        self._recipe, self._features = recipe, np.load(folder / "features.npy", mmap_mode="r")
        self._labels, sources = np.load(folder / "labels.npy").T
        self._usable = np.flatnonzero(np.array(chosen)[sources] & (self._labels != UNKNOWN))

    def __getitem__(self, step: int) -> Batch:
        rows = np.random.default_rng([self._recipe.seed, step]).choice(self._usable, self._recipe.batch_size)
        return self._features[rows], [self._labels[rows, None, None].astype(np.uint8)]

    @staticmethod
    @torch.no_grad()
    def fill(folder: Path, model: Patchwise, batches: Batches) -> None:
        if (folder / "labels.npy").exists():
            return
        steps, size, labels = int(CACHED_SHARE * batches.recipe.steps) + 1, batches.recipe.batch_size, []
        model.to(memory_format=torch.channels_last)
        for step in trange(steps, desc="Running the frozen layers", mininterval=5):
            tiles, (windows,), sources = batches.with_sources(step)
            with mixed_precision("cpu"):
                features = torch.cat(
                    [model.features(part) for part in torch.split(torch.from_numpy(tiles), 8)]
                )
            if step == 0:
                shape = (steps * size, *features.shape[1:])
                cache = np.lib.format.open_memmap(folder / "features.npy", "w+", np.float16, shape)
            cache[step * size : (step + 1) * size] = features.half().numpy()
            labels.append(np.c_[windows.ravel(), sources])
        cache.flush()
        np.save(folder / "labels.npy", np.concatenate(labels))
