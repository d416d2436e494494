"""Files that the tests write for themselves."""

from pathlib import Path

import cv2
import tifffile

ROOT = Path(__file__).parents[1]


def write_tiff(path, pixels, mpp=1.0, downsamples=(1, 4), **options):
    """A tiled pyramid. `mpp` is a number, a pair, or None for no resolution."""
    options = {"tile": (256, 256), "compression": "zlib", "metadata": None, **options}
    if mpp is not None:
        x, y = mpp if isinstance(mpp, tuple) else (mpp, mpp)
        options = {"resolution": (1e4 / x, 1e4 / y), "resolutionunit": "CENTIMETER", **options}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as tiff:
        for factor in downsamples:
            size = pixels.shape[1] // factor, pixels.shape[0] // factor
            tiff.write(
                cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), subfiletype=int(factor > 1), **options
            )
    return path


def qupath_region(name, *boxes):
    """An annotation: the first (x, y, width, height) is its outline, and the others are holes."""
    rings = [[[x, y], [x + w, y], [x + w, y + h], [x, y + h], [x, y]] for x, y, w, h in boxes]
    properties = {"objectType": "annotation", **({"classification": {"name": name}} if name else {})}
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": rings},
        "properties": properties,
    }
