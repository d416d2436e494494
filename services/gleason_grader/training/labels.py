"""Labels are sets of classes, one bit a class, because much of the data says only "one of these"."""

from collections.abc import Sequence

import cv2
import numpy as np

from gleason_grader.arrays import Bytes
from gleason_grader.pipelines.manifest import ClassName

CLASSES: tuple[ClassName, ...] = ("stroma", "benign", "gp3", "gp4", "gp5")
UNKNOWN = 0
STROMA, GLAND, GP3, GP4, GP5 = (1 << bit for bit in range(len(CLASSES)))
BENIGN = STROMA | GLAND
CANCER = GP3 | GP4 | GP5
PATTERNS = {3: GP3, 4: GP4, 5: GP5}
PATTERN_OF_LABEL = {STROMA: 0, GLAND: 0, BENIGN: 0, GP3: 3, GP4: 4, GP5: 5}  # the labels that leave no doubt
LABEL_UM = 8.0  # the pitch of label maps

NUCLEUS_DENSITY = 1.45  # red optical density, mostly haematoxylin, against the slide's median
EPITHELIUM_SHARE = 0.18  # of nuclei, within EPITHELIUM_UM
EPITHELIUM_UM = 24.0


def labels_of(classes: Sequence[ClassName]) -> list[int]:
    """What each of a network's classes stands for."""
    benign = GLAND if "stroma" in classes else BENIGN
    labels = {"stroma": STROMA, "benign": benign, "gp3": GP3, "gp4": GP4, "gp5": GP5, "gp4+": GP4 | GP5}
    return [labels[name] for name in classes]


def split_benign(labels: Bytes, pixels: Bytes, colours: Bytes) -> Bytes:
    """Narrow "stroma or gland" to one of the two, model-labelled by how densely the nuclei lie."""
    density = -np.log((pixels[..., 0] + np.float32(1)) / 256)
    usual = -np.log((np.median(colours[:, 0]) + 1) / 256)
    nuclei = (density > NUCLEUS_DENSITY * usual + 0.05).astype(np.float32)
    share = cv2.resize(nuclei, labels.shape[::-1], interpolation=cv2.INTER_AREA)
    epithelium = cv2.GaussianBlur(share, (0, 0), EPITHELIUM_UM / LABEL_UM) > EPITHELIUM_SHARE
    return np.where(labels == BENIGN, np.where(epithelium, GLAND, STROMA), labels).astype(np.uint8)
