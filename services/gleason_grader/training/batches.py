"""Training batches: augmented tiles, and the label of each window in them."""

from dataclasses import dataclass

import numpy as np
from torch.utils.data import Dataset

from gleason_grader.arrays import Bytes
from gleason_grader.pipelines.geometry import Network
from gleason_grader.training.augmentation import augment
from gleason_grader.training.crops import Crops
from gleason_grader.training.labels import UNKNOWN
from gleason_grader.training.recipes import Recipe

MAX_WINDOW_BACKGROUND = 0.3  # Hammouda et al. 2021, Algorithm 1
Batch = tuple[Bytes, list[Bytes]]


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    """The batch of each step. It depends on the seed and the step alone, so a run can resume."""

    crops: Crops
    recipe: Recipe

    def __getitem__(self, step: int) -> Batch:
        recipe, geometry = self.recipe, self.recipe.geometry
        rng = np.random.default_rng([recipe.seed, step])
        crops = self.crops.draw(recipe.batch_size, rng)
        side_px = geometry.step_px + 2 * geometry.halo_px
        pairs = [
            augment(crop, crops[i - 1], side_px, recipe.preprocessing, rng) for i, crop in enumerate(crops)
        ]
        tiles, labels = (np.stack(part) for part in zip(*pairs, strict=True))
        return tiles, [window_labels(labels, side_px, geometry.halo_px, n) for n in geometry.networks]


def window_labels(labels: Bytes, side_px: int, halo_px: int, network: Network) -> Bytes:
    """The paper's selection: a window's commonest label, if its centre has it too and it is not too empty."""
    label_px = side_px / labels.shape[1]
    centres = np.arange(halo_px + network.stride_px / 2, side_px - halo_px, network.stride_px)
    at = (centres / label_px).astype(int)
    centre = labels[:, at][:, :, at]
    covers = np.abs((np.arange(labels.shape[1]) + 0.5) * label_px - centres[:, None]) < network.patch_px / 2
    mean = covers / covers.sum(axis=1, keepdims=True)
    values = np.union1d(labels, [UNKNOWN]).astype(np.uint8)
    shares = np.stack([mean @ (labels == value) @ mean.T for value in values])
    selected = (values[shares.argmax(axis=0)] == centre) & (shares[0] <= MAX_WINDOW_BACKGROUND)
    return np.where(selected, centre, UNKNOWN).astype(np.uint8)
