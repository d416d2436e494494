"""One crop as another laboratory, scanner and knife might have made it."""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from gleason_grader.arrays import Bytes, Floats, Mask
from gleason_grader.pipelines.preprocessing import MARGIN_PX, Preprocessing
from gleason_grader.slides.stains import DENSITY, is_stained
from gleason_grader.training.crops import Crop
from gleason_grader.training.labels import UNKNOWN

# Optical densities of haematoxylin, eosin and a third stain (Ruifrok and Johnston 2001), one a column.
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]]).T
LABEL_SIDE = 32  # of the label map that goes with an augmented tile


def augment(
    crop: Crop, donor: Crop, side_px: int, preprocessing: Preprocessing, rng: np.random.Generator
) -> tuple[Bytes, Bytes]:
    """A preprocessed tile of `side_px` in roughly the donor's colours, and its labels."""
    if rng.random() < 0.6:
        crop = _match(crop, donor, rng)
        crop = _match_detail(crop, donor, rng) if rng.random() < 0.7 else crop
    pixels, labels = _turn(crop, side_px + 2 * MARGIN_PX, rng)
    if rng.random() < 0.35:
        _cut(pixels, labels, rng)
    mixing, glass = _staining(crop.colours, donor.colours, rng), 0.2 * rng.random() ** 3
    pixels = _rescan(_restain(pixels, mixing, glass), rng)
    table = preprocessing.table(_restain(crop.colours[None], mixing, glass)[0])
    # A slide's table depends on how much of it is tumour. Bend it, so that it cannot give the label away.
    bent = 255 * (table / 255) ** np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.07, 3))
    return preprocessing.apply(pixels, bent.astype(np.uint8)), labels


def _match(crop: Crop, donor: Crop, rng: np.random.Generator) -> Crop:
    """Move each channel's histogram toward the donor's. The donor is random, so colour says little after."""
    samples = [pixels[is_stained(pixels)] for pixels in (crop.pixels[::5, ::5], donor.pixels[::5, ::5])]
    if min(map(len, samples)) < 200:
        return crop
    levels, shares = np.arange(256), np.linspace(0.02, 0.98, 13)
    own, wanted = (np.quantile(sample, shares, axis=0).T for sample in samples)
    matched = np.stack(
        [np.interp(levels, [0, *a, 255], [0, *b, 255]) for a, b in zip(own, wanted, strict=True)]
    )
    table = (levels + rng.uniform(0.5, 1) * (matched - levels)).T.astype(np.uint8, order="C")[:, None]
    return replace(crop, pixels=cast(Bytes, cv2.LUT(crop.pixels, table)), colours=donor.colours)


def _match_detail(crop: Crop, donor: Crop, rng: np.random.Generator) -> Crop:
    """Give the two finest scales the donor's contrast and colours. They tell scanners apart, too."""
    stained = [is_stained(one.pixels[::4, ::4]) for one in (crop, donor)]
    if min(mask.sum() for mask in stained) < 300:
        return crop

    def bands(pixels: Bytes) -> list[Floats]:
        fine = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.8)
        return [pixels - fine, fine - cv2.GaussianBlur(fine, (0, 0), 2.2)]

    def spread(band: Floats, mask: Mask, power: float) -> Floats:
        variances, axes = np.linalg.eigh(np.cov(band[::4, ::4][mask].T) + 0.3 * np.eye(3))
        return cast(Floats, axes * variances**power @ axes.T)

    pixels, share = crop.pixels.astype(np.float32), rng.uniform(0.5, 1)
    for own, wanted in zip(bands(crop.pixels), bands(donor.pixels), strict=True):
        change = spread(wanted, stained[1], 0.5) @ spread(own, stained[0], -0.5) - np.eye(3)
        pixels += cv2.transform(own, share * change)
    return replace(crop, pixels=pixels.clip(0, 255).astype(np.uint8))


def _turn(crop: Crop, side_px: int, rng: np.random.Generator) -> tuple[Bytes, Bytes]:
    """Rotate, mirror, stretch and shift; what falls outside the crop is its mirror image."""
    size = np.array(crop.pixels.shape[1::-1])
    angle = rng.uniform(0, 2 * np.pi)
    stretch = np.exp(rng.uniform(-0.18, 0.18) + rng.uniform(-0.08, 0.08, 2)) * [rng.choice([-1, 1]), 1]
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch
    centre = size * rng.uniform(0.35, 0.65, 2)

    def warp(image: Bytes, side: int, interpolation: int) -> Bytes:
        scale = image.shape[1] / size[0]
        step = linear * scale * side_px / side
        matrix = np.c_[step, centre * scale - 0.5 - step @ np.full(2, (side - 1) / 2)]
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cast(Bytes, cv2.warpAffine(image, matrix, (side, side), None, flags, cv2.BORDER_REFLECT))

    return warp(crop.pixels, side_px, cv2.INTER_LINEAR), warp(crop.labels, LABEL_SIDE, cv2.INTER_NEAREST)


def _cut(pixels: Bytes, labels: Bytes, rng: np.random.Generator) -> None:
    """Turn a side or two into glass, whatever the label, so that the tissue's outline says nothing."""
    for _ in range(rng.integers(1, 3)):
        angle = rng.integers(4) * np.pi / 2 if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi)
        out, along = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
        edge = 0.5 + rng.uniform(0.03, 0.45) * out
        corners = np.array([edge + along, edge - along, edge - along + out, edge + along + out])
        cv2.fillConvexPoly(pixels, (corners * len(pixels)).astype(np.int32), (255, 255, 255))
        cv2.fillConvexPoly(labels, (corners * len(labels)).astype(np.int32), (UNKNOWN,))


def _staining(own: Bytes, donor: Bytes, rng: np.random.Generator) -> Floats:
    """A matrix on optical densities: vary each stain, then move toward the donor's mean colour."""
    amounts = np.diag(np.exp(rng.normal(0, 0.22, 3))) + rng.normal(0, 0.04, (3, 3))
    varied = STAINS @ amounts @ np.linalg.inv(STAINS)
    toward = (DENSITY[donor].mean(axis=0) + 0.01) / (DENSITY[own].mean(axis=0) + 0.01)
    return cast(Floats, varied * toward[:, None] ** min(1, rng.uniform(0, 2)) * np.exp(rng.normal(0, 0.12)))


def _restain(pixels: Bytes, mixing: Floats, glass: float) -> Bytes:
    density = cv2.transform(cv2.LUT(pixels, DENSITY), -mixing)
    return cast(Bytes, cv2.convertScaleAbs(cv2.exp(density), alpha=255 * (1 - glass)))


def _rescan(pixels: Bytes, rng: np.random.Generator) -> Bytes:
    """Softer or sharper optics, and lossy compression."""
    sharpness = rng.uniform(-1, 1.2)
    soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.2))
    image = cv2.addWeighted(pixels, 1 + sharpness, soft, -sharpness, 0)
    if rng.random() < 0.3:
        _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
        return cast(Bytes, cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return cast(Bytes, image)
