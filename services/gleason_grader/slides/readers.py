"""Choosing a file's reader. Everything here runs in a decoding process."""

import re
from pathlib import Path

import numpy as np
import openslide
import simplejpeg
import tifffile
from PIL import Image

from gleason_grader.arrays import Bytes
from gleason_grader.errors import UnreadableSlideError
from gleason_grader.slides.layout import Box, Layout, Reader, paste
from gleason_grader.slides.tiff import TiffReader

MAX_TILE_PX = 8192
MAX_PLAIN_PX = 180_000_000  # in an image, or a strip of one, that has to be decoded whole
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
NOT_TILED = f"over {MAX_PLAIN_PX // 10**6} megapixels and not in tiles; save it as a tiled TIFF"
FILE_ELSEWHERE = re.compile(rb"(?i)((?<!pro)file|macroimage)[^=\n]*=.*[/\\]")  # in a line of an index
Image.MAX_IMAGE_PIXELS = None  # checked here instead


def open_reader(path: Path, is_mask: bool) -> Reader:
    vendor = openslide.OpenSlide.detect_format(path)
    with path.open("rb") as file:
        is_tiff = file.read(4) in TIFF_MAGIC
    if is_tiff and vendor in (None, "generic-tiff", "aperio"):
        tiff = tifffile.TiffFile(path, _multifile=False)  # OME-XML can name any file
        page = tiff.pages.first
        if max(page.tilewidth, page.tilelength) > MAX_TILE_PX:
            raise UnreadableSlideError(f"its tiles are over {MAX_TILE_PX} px; save it with tiles of 512 px")
        if page.rowsperstrip * page.imagewidth > MAX_PLAIN_PX:
            raise UnreadableSlideError(NOT_TILED)
        if vendor != "aperio" or page.compression == tifffile.COMPRESSION.JPEG:
            return TiffReader(tiff, reduce=not is_mask)
        tiff.close()
    if vendor == "mirax" or (vendor == "hamamatsu" and not is_tiff):
        check_index(path.with_suffix("") / "Slidedat.ini" if vendor == "mirax" else path)
    if vendor == "dicom":
        from gleason_grader.slides.dicom import check_series

        check_series(path)
    return OpenSlideReader(path) if vendor else PlainReader(path)


def check_index(index: Path) -> None:
    """OpenSlide opens whatever an index names. It must be no more than `parts_of` finds."""
    if index.suffix.lower() not in (".ini", ".vms", ".vmu") or FILE_ELSEWHERE.search(index.read_bytes()):
        raise UnreadableSlideError("its index is renamed, or names a file in another folder; export it again")


class OpenSlideReader:
    def __init__(self, path: Path) -> None:
        self._slide = slide = openslide.OpenSlide(path)
        properties = slide.properties
        mpp = [float(properties.get(f"openslide.mpp-{axis}", 0)) for axis in "xy"]
        origin = [int(properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy"]
        self.icc_profile = slide.color_profile.tobytes() if slide.color_profile else None
        self.layout = Layout(
            properties["openslide.vendor"], *slide.dimensions, list(slide.level_downsamples), mpp, origin
        )

    def read(self, level: int, box: Box) -> Bytes:
        downsample = self.layout.downsamples[level]
        origin = round(box.x * downsample), round(box.y * downsample)
        return _on_white(self._slide.read_region(origin, level, (box.width, box.height)))

    def close(self) -> None:
        self._slide.close()


class PlainReader:
    """PNG and JPEG. Their dots an inch are for printing, so they state no resolution."""

    def __init__(self, path: Path) -> None:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            if image.width * image.height > MAX_PLAIN_PX:
                raise UnreadableSlideError(NOT_TILED)
            if image.format == "PNG":
                image.verify()  # decoding alone skips the checksums of the pixels
        with Image.open(path) as image:
            colour = image.mode in ("RGB", "RGBA", "P")
            self.icc_profile = image.info.get("icc_profile") if colour else None
            self.layout = Layout(str(image.format), *image.size, [1], None, [0, 0], colour, is_tiled=False)
            if image.format == "PNG":
                self._pixels = _on_white(image.convert("RGBA"))
            else:  # Pillow fills in damaged data and says nothing
                self._pixels = simplejpeg.decode_jpeg(path.read_bytes(), strict=True)

    def read(self, level: int, box: Box) -> Bytes:
        canvas = np.full((box.height, box.width, 3), 255, np.uint8)
        paste(canvas, box, self._pixels, Box(0, 0, self.layout.width, self.layout.height))
        return canvas

    def close(self) -> None:
        del self._pixels


def _on_white(image: Image.Image) -> Bytes:
    white = Image.new("RGB", image.size, "white")
    white.paste(image, mask=image)
    return np.asarray(white)
