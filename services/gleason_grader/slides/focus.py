"""What only full resolution shows: blur, and tissue that the overview has but the finer level lacks."""

import cv2
import numpy as np

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.scoring.findings import State

FIELD_UM = 56  # over which sharpness is judged
MIN_SHARPNESS = 0.2
NOISE = 0.5  # grey levels of fine detail that compression and rounding give by themselves


def detail(pixels: Bytes, mpp: float) -> tuple[Floats, Floats]:
    """Of about a nucleus's edge, and of about a cell, at 2 µm/px. In their ratio, stain and glass cancel."""
    green = cv2.resize(
        cv2.extractChannel(pixels, 1), None, fx=mpp / 2, fy=mpp / 2, interpolation=cv2.INTER_AREA
    )
    sharp = green.astype(np.float32)
    soft, softer = cv2.GaussianBlur(sharp, (0, 0), 0.8), cv2.GaussianBlur(sharp, (0, 0), 2.5)
    fine, coarse = (
        cv2.blur(cv2.absdiff(*pair), (FIELD_UM // 2,) * 2) for pair in ((sharp, soft), (soft, softer))
    )
    return np.asarray(fine - NOISE), np.asarray(coarse + NOISE)


def inspect(pixels: Bytes, states: Bytes, margin_px: int, mpp: float) -> Bytes:
    """`states` with blurred and blank tissue marked. `pixels` show those cells, and a margin about them."""

    def by_cell(values: Floats | Bytes) -> Floats | Bytes:
        margin = round(margin_px * len(values) / len(pixels))
        inner = values[margin : len(values) - margin, margin : values.shape[1] - margin]
        return cv2.resize(inner, states.shape[::-1], interpolation=cv2.INTER_AREA)  # type: ignore[return-value]

    fine, coarse = map(by_cell, detail(pixels, mpp))
    blurred = fine < MIN_SHARPNESS * coarse
    marked = (cv2.extractChannel(pixels, 1) < 255).astype(np.float32)
    found = np.select([by_cell(marked) == 0, blurred], [State.UNREADABLE, State.BLUR], states)
    return np.where(states == State.TISSUE, found, states).astype(np.uint8)
