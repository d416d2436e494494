"""Histogram equalisation and edge enhancement, neither of which depends on where a tile starts."""

from typing import cast

import cv2
import numpy as np
from pydantic import BaseModel, Field

from gleason_grader.arrays import Bytes

LAPLACIAN = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32)
IDENTITY = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]], np.float32)
MARGIN_PX = 3  # what the filters take off each side


class Preprocessing(BaseModel, frozen=True, extra="forbid"):
    equalisation: float = Field(
        default=0, ge=0, le=1
    )  # the weight of the equalising table, against no change
    edge_gain: float = Field(default=0, ge=0)  # the weight of the four-neighbour Laplacian added to the image
    blur_px: float = Field(default=0, ge=0, le=1.5)  # Gaussian sigma: makes sharp scans match upsampled ones

    def table(self, colours: Bytes) -> Bytes:
        """One look-up table a slide, [level, 1, channel], from the colours of its tissue."""
        levels = np.arange(256)[:, None]
        counts = np.stack([np.bincount(channel, minlength=256) for channel in colours.T], axis=1) + 1e-6
        equalised = 255 * counts.cumsum(axis=0) / counts.sum(axis=0)
        blend = levels + self.equalisation * (equalised - levels)
        return cast(Bytes, blend.round().astype(np.uint8)[:, None])

    def apply(self, pixels: Bytes, table: Bytes) -> Bytes:
        """Equalise, sharpen and blur. The result is MARGIN_PX smaller on each side."""
        image = cv2.LUT(pixels, table) if self.equalisation else pixels
        if self.edge_gain:
            image = cv2.filter2D(image, -1, IDENTITY + self.edge_gain * LAPLACIAN)
        if self.blur_px:
            image = cv2.GaussianBlur(image, (5, 5), self.blur_px)
        return cast(Bytes, image[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX])
