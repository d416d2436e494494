"""Telling H&E from glass, ink and folds by colour, in optical densities against the slide's own glass."""

from enum import IntEnum
from typing import cast

import cv2
import numpy as np

from gleason_grader.arrays import Bytes, Floats, Mask

DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
MIN_PINK = 0.025  # green's density over the mean of red's and blue's: both stains take green
MIN_PINK_SHARE = 0.22  # of the mean density, over all the tissue
MIN_MATTER = 0.12  # mean density, for what is not H&E
MAX_GLASS_CHROMA = 30
# Of green's, blue's and eosin's density to the tissue's upper quartile; either makes a fold.
DARK_FOLD, PINK_FOLD = (1.6, 1.85, -np.inf), (1.35, 1.45, 1.2)
ROWS = 256  # worked on at once


class Colour(IntEnum):
    GLASS = 0
    H_AND_E = 1
    INK = 2
    OTHER = 3  # dust, shadow, another stain


def is_stained(pixels: Bytes) -> Mask:
    """Against white glass."""
    return np.asarray(colours_of(pixels, np.full(3, 255, np.uint8)) == Colour.H_AND_E)


def glass_colour(pixels: Bytes) -> Bytes:
    """The usual colour of what is bright, near grey and not pink. Pure white is what was not scanned."""
    sample = pixels[:: 1 + len(pixels) // 512, :: 1 + pixels.shape[1] // 512].reshape(-1, 3).astype(int)
    red, green, blue = sample.T
    bare = (
        (np.ptp(sample, axis=1) <= MAX_GLASS_CHROMA)
        & (green > 150)
        & (green < 255)
        & (green + 2 >= np.minimum(red, blue))
    )
    return np.median(sample[bare], axis=0).astype(np.uint8) if bare.sum() >= 50 else np.full(3, 255, np.uint8)


def colours_of(pixels: Bytes, glass: Bytes) -> Bytes:
    """The `Colour` of each pixel."""
    kinds = np.zeros(pixels.shape[:2], np.uint8)
    for top in range(0, len(pixels), ROWS):
        red, green, blue = _density(pixels[top : top + ROWS], glass)
        mean, pink = (red + green + blue) / 3, green - (red + blue) / 2
        cool = (red > green) & (red - np.minimum(green, blue) > 0.25)  # blue and green pens
        black = (red > 0.8) & (blue > 2.3) | (mean > 0.9) & (pink < 0.08 * mean) & (blue < 1.15 * green)
        scarlet = (green > 0.9) & (red < 0.18 * green) & (blue > 0.8 * green)
        stained = (pink > MIN_PINK) & (mean > 0) & (red < 1.05 * green) & (blue < 1.15 * green)
        kinds[top : top + ROWS] = np.select(
            [cool | black | scarlet, stained, mean > MIN_MATTER],
            [Colour.INK, Colour.H_AND_E, Colour.OTHER],
        )
    return kinds


def has_eosin(colours: Bytes, glass: Bytes) -> bool:
    """An immunostain's brown and blue can mix to a grey that is faintly pink; eosin is far more than that."""
    red, green, blue = np.mean(_density(colours[None], glass), axis=(1, 2))
    return bool(green - (red + blue) / 2 > MIN_PINK_SHARE * (red + green + blue) / 3)


def is_folded(pixels: Bytes, glass: Bytes, tissue: Mask) -> Mask:
    """Two layers absorb twice as much. Crowded nuclei are dark too, but let blue through and add no eosin."""

    def measures(image: Bytes) -> tuple[Floats, Floats, Floats]:
        red, green, blue = _density(image, glass)
        return green, blue, green - 1.5 * red

    sample = pixels[tissue][:: 1 + int(tissue.sum()) // 2**20]
    usual = np.maximum(MIN_MATTER, np.quantile(measures(sample[None]), 0.75, axis=(1, 2)))
    smooth, folded = cast(Bytes, cv2.medianBlur(pixels, 5)), np.zeros(tissue.shape, np.uint8)
    for top in range(0, len(pixels), ROWS):
        found = measures(smooth[top : top + ROWS])
        for limits in (usual * DARK_FOLD, usual * PINK_FOLD):
            green, blue, eosin = map(np.greater_equal, found, limits.tolist())
            folded[top : top + ROWS] |= green & blue & eosin
    return cast(Mask, cv2.morphologyEx(folded, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)).view(bool))


def _density(pixels: Bytes, glass: Bytes) -> tuple[Floats, Floats, Floats]:
    """What is brighter than the glass is measured from its own brightest channel, and so keeps its colour."""
    channels = zip(cv2.split(np.ascontiguousarray(pixels)), glass, strict=True)
    red, green, blue = (cast(Floats, cv2.LUT(channel, DENSITY - DENSITY[bare])) for channel, bare in channels)
    least = np.minimum(np.minimum(red, green), np.minimum(blue, 0))
    return red - least, green - least, blue - least
