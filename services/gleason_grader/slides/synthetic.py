"""A drawing of a biopsy core, for trying the program. It is no tissue, and is never trained on."""

from pathlib import Path

import cv2
import numpy as np
import tifffile

from gleason_grader.arrays import Bytes

MPP = 1.0
WIDTH_PX, HEIGHT_PX, RADIUS_PX = 3600, 1700, 300
STROMA, FIBRE, CYTOPLASM = (226, 150, 186), (206, 118, 166), (200, 150, 200)
NUCLEUS, LUMEN, GLASS, INK = (86, 48, 124), (245, 238, 244), (248, 248, 248), (70, 70, 70)
CAPTION = "SYNTHETIC DRAWING - NOT PATIENT TISSUE"


def draw_core(seed: int = 0) -> Bytes:
    """A slanted core at MPP: large folded glands to the left, small crowded ones to the right."""
    rng = np.random.default_rng(seed)
    image = np.full((HEIGHT_PX, WIDTH_PX, 3), STROMA, np.uint8)

    def blot(x: float, y: float, axes: tuple[float, float], degrees: float, colour: tuple[int, ...]) -> None:
        cv2.ellipse(image, ((x, y), (2 * axes[0], 2 * axes[1]), degrees), colour, -1, cv2.LINE_AA)

    def axis(x: float) -> float:
        return 450 + x / 5 + 60 * float(np.sin(x / 500))

    for index in range(14_000):
        x = rng.uniform(0, WIDTH_PX)
        y, degrees = axis(x) + rng.uniform(-1.2, 1.2) * RADIUS_PX, 40 * np.sin(x / 170) + rng.normal(0, 15)
        blot(x, y, *(((22, 1), degrees, FIBRE) if index % 5 else ((5, 1.6), degrees, NUCLEUS)))
    glands = np.empty((0, 3))
    for x in rng.uniform(0, WIDTH_PX, 6000):
        y = axis(x) + rng.uniform(-RADIUS_PX, RADIUS_PX)
        radius, gap, folds = (
            (rng.uniform(70, 120), 60, 0.14) if x < WIDTH_PX / 2 else (rng.uniform(18, 34), 5, 0.02)
        )
        if (np.hypot(*(glands[:, :2] - [x, y]).T) < glands[:, 2] + radius + gap).any():
            continue
        glands = np.vstack([glands, [x, y, radius]])
        turn = np.linspace(0, 2 * np.pi, int(radius * 0.7), endpoint=False) + rng.uniform(0, 7)
        rays = np.c_[np.cos(turn), np.sin(turn)]
        cv2.fillPoly(image, [(rays * radius + [x, y]).astype(np.int32)], CYTOPLASM, cv2.LINE_AA)
        inner = radius * (0.6 + folds * np.sin(7 * turn)) - 6
        cv2.fillPoly(image, [(rays * inner[:, None] + [x, y]).astype(np.int32)], LUMEN, cv2.LINE_AA)
        for at, angle in zip(rays * (radius - 5) + [x, y] + rng.normal(0, 1, rays.shape), turn, strict=True):
            blot(at[0], at[1], (3.6, 2.8), np.degrees(angle), NUCLEUS)
    image[:] = cv2.blur(image, (2, 2)) + rng.integers(-9, 10, image.shape, np.int16)
    core = np.zeros(image.shape[:2], np.uint8)
    for x in range(RADIUS_PX + 100, WIDTH_PX - RADIUS_PX - 100, 40):
        cv2.circle(core, (x, int(axis(x))), int(RADIUS_PX * rng.uniform(0.92, 1)), (1,), -1)
    image[core == 0] = GLASS
    cv2.putText(image, CAPTION, (100, HEIGHT_PX - 80), cv2.FONT_HERSHEY_SIMPLEX, 3, INK, 6)
    return image


def write_core(path: Path) -> None:
    """The drawing as a tiled TIFF that states its resolution."""
    tifffile.imwrite(
        path,
        draw_core(),
        tile=(256, 256),
        compression="jpeg",
        resolution=(1e4 / MPP, 1e4 / MPP),
        resolutionunit="CENTIMETER",
        description=CAPTION,
        metadata=None,
    )
