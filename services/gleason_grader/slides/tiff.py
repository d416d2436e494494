"""TIFF, tile by tile: the fast path, and the only one for OME-TIFF and for files in strips.

Each stored level also serves at 1/2 to 1/16 of its size. JPEG decodes straight to those, so a file with no
pyramid still has a cheap overview. Tiles with the same bytes, as glass often has, are decoded once.
"""

import math
import re
from functools import lru_cache
from itertools import product
from typing import cast
from xml.etree import ElementTree

import cv2
import numpy as np
import simplejpeg
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TiffPage

from gleason_grader.arrays import Bytes
from gleason_grader.errors import UnreadableSlideError
from gleason_grader.slides.layout import DAMAGED, Box, Layout, paste

REDUCTIONS = (1, 2, 4, 8, 16)
ASSOCIATED = "label|macro|thumbnail|overview"
CACHE_PX = 2**24
START_OF_IMAGE = b"\xff\xd8"
# Adobe's marker for "these are R, G and B". Aperio leaves it out, and a decoder then assumes YCbCr.
RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
UM_IN = {"µm": 1, "μm": 1, "um": 1, "micron": 1, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6}
UM_IN_TIFF_UNIT = {2: 25_400, 3: 10_000}


class TiffReader:
    def __init__(self, tiff: tifffile.TiffFile, reduce: bool) -> None:
        self._tiff, series = tiff, max(tiff.series, key=lambda series: series.keyframe.size)
        base = series.keyframe
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(
            tiff.tiff.offsetsize
        ):  # the last page must be the last
            raise UnreadableSlideError(DAMAGED)
        if (
            not tiff.is_svs
            and base.samplesperpixel >= 3
            and (len(series.pages) > 1 or _has_rival(tiff, series))
        ):
            raise UnreadableSlideError("the file holds several images; export the one to grade by itself")
        # Outside Aperio's files, a level is marked as one.
        pages = [level.keyframe for one in ([series] if tiff.is_ome else tiff.series) for level in one.levels]
        pages = [page for page in pages if tiff.is_svs or page.is_reduced or page.is_subifd]
        levels: dict[float, tuple[TiffPage, int]] = {}
        for page in [base, *(page for page in pages if page is not base and _is_level(page, base))]:
            _check_whole(page, tiff.filehandle.size)
            ratio = base.imagewidth / page.imagewidth
            ratio = round(ratio) if abs(base.imagewidth / round(ratio) - page.imagewidth) < 1.5 else ratio
            if page is base or not _has_holes(page, base):
                divides = (r for r in REDUCTIONS if all(side % r == 0 for side in _tile(page)))
                levels |= {ratio * r: (page, r) for r in (divides if reduce and page.is_tiled else [1])}
        self._levels = [levels[downsample] for downsample in sorted(levels)]
        tiles = max(2, CACHE_PX // math.prod(_tile(base)))  # at half size, four times as many fit
        self._decode = {r: lru_cache(tiles * (4 if r > 1 else 1))(_decode) for r in REDUCTIONS}
        self.icc_profile = base.iccprofile
        colour = base.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and base.bitspersample == 8
        self.layout = Layout(
            format={"ome": "OME-TIFF", "svs": "Aperio"}.get(series.kind, "TIFF"),
            width=base.imagewidth,
            height=base.imagelength,
            downsamples=sorted(levels),
            stated_mpp=_stated_mpp(tiff, base, tiff.series.index(series)),
            origin=[0, 0],
            is_colour=colour and base.samplesperpixel >= 3,
            is_tiled=math.prod(_tile(base)) <= CACHE_PX,
        )

    def read(self, level: int, box: Box) -> Bytes:
        page, reduction = self._levels[level]
        height, width = (side // reduction for side in _tile(page))
        image = Box(0, 0, page.imagewidth // reduction, page.imagelength // reduction)
        canvas, seen, (rows, columns) = (
            np.full((box.height, box.width, 3), 255, np.uint8),
            box & image,
            _grid(page),
        )
        for row, column in (
            product(
                range(seen.y // height, math.ceil((seen.y + seen.height) / height)),
                range(seen.x // width, math.ceil((seen.x + seen.width) / width)),
            )
            if seen.width and seen.height
            else ()
        ):
            index = row * columns + column
            planes = tuple(self._bytes(page, i) for i in range(index, len(page.dataoffsets), rows * columns))
            if any(planes):  # a tile of no bytes is blank
                pixels = self._decode[reduction](page, planes, 0 if page.is_tiled else index, reduction)
                paste(canvas, box, pixels, Box(column * width, row * height, width, height) & image)
        return canvas

    def close(self) -> None:
        self._tiff.close()

    def _bytes(self, page: TiffPage, index: int) -> bytes:
        self._tiff.filehandle.seek(page.dataoffsets[index])
        return self._tiff.filehandle.read(page.databytecounts[index])


def _decode(page: TiffPage, planes: tuple[bytes, ...], index: int, reduction: int) -> Bytes:
    """Unlike tifffile's JPEG decoder, this one refuses damaged data rather than fill it in."""
    height, width = (side // reduction for side in _tile(page))
    if page.compression == COMPRESSION.JPEG and page.planarconfig == PLANARCONFIG.CONTIG:
        marker = RGB_MARKER if page.photometric == PHOTOMETRIC.RGB else b""
        jpeg = START_OF_IMAGE + marker + (page.jpegtables or b"")[2:-2] + planes[0][2:]
        pixels = simplejpeg.decode_jpeg(jpeg, min_height=height, min_width=width, strict=True)
    else:
        decoded = [cast(Bytes, page.decode(data, index, jpegtables=page.jpegtables)[0])[0] for data in planes]
        pixels = np.concatenate(decoded, axis=-1)
        if page.extrasamples[:1] in ((1,), (2,)):  # alpha, premultiplied or not
            alpha = pixels[..., 3:4] / 255
            pixels = pixels[..., :3] * (1 if page.extrasamples[0] == 1 else alpha) + 255 * (1 - alpha)
    pixels = np.ascontiguousarray(pixels[..., :3], np.uint8)
    if reduction == 1 or pixels.shape[:2] == (height, width):
        return pixels
    return cast(Bytes, cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA))


def _tile(page: TiffPage) -> tuple[int, int]:
    """Height and width of a tile or strip."""
    return (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)


def _grid(page: TiffPage) -> tuple[int, int]:
    return math.ceil(page.imagelength / _tile(page)[0]), math.ceil(page.imagewidth / _tile(page)[1])


def _has_rival(tiff: tifffile.TiffFile, main: tifffile.TiffPageSeries) -> bool:
    """Whether another image in the file may be tissue too."""
    others = [
        one for one in tiff.series if one is not main and not re.search(ASSOCIATED, one.name, re.IGNORECASE)
    ]
    if tiff.is_ome:
        return bool(others)
    pages, base = [one.keyframe for one in others], main.keyframe
    return any(
        not p.is_reduced and not _is_level(p, base) and (p.is_tiled or p.size > base.size / 4) for p in pages
    )


def _is_level(page: TiffPage, base: TiffPage) -> bool:
    """Not a label or a thumbnail: those are in strips, or of another shape."""
    scale = page.imagewidth / base.imagewidth
    return (
        page.is_tiled
        and scale < 0.9
        and abs(page.imagelength - base.imagelength * scale) < 2 + scale * base.imagelength / base.imagewidth
    )


def _check_whole(page: TiffPage, file_size: int) -> None:
    planes = page.samplesperpixel if page.planarconfig == PLANARCONFIG.SEPARATE else 1
    counts = {len(page.dataoffsets), len(page.databytecounts), planes * math.prod(_grid(page))}
    if len(counts) > 1 or np.add(page.dataoffsets, page.databytecounts).max() > file_size:
        raise UnreadableSlideError(DAMAGED)


def _has_holes(page: TiffPage, base: TiffPage) -> bool:
    """Whether a level is blank over something scanned. If so it is not used, or tissue could go unseen."""
    if all(page.databytecounts):
        return False
    filled, scanned = (np.reshape(p.databytecounts, (-1, *_grid(p))).all(axis=0) for p in (page, base))
    centres = (np.argwhere(scanned) + 0.5) * _tile(base) * page.imagewidth / base.imagewidth // _tile(page)
    return not np.asarray(filled)[tuple(np.minimum(centres.astype(int), np.array(filled.shape) - 1).T)].all()


def _stated_mpp(tiff: tifffile.TiffFile, base: TiffPage, image: int) -> list[float] | None:
    """With no unit there is none: taking inches, as the standard would, turns 0.5 µm/px into 1.27."""
    try:
        if tiff.is_svs:
            return [float(tifffile.tifffile.svs_description_metadata(base.description)["MPP"])] * 2
        if tiff.is_ome:
            pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall(".//{*}Pixels")[image].attrib
            return [
                float(pixels[f"PhysicalSize{a}"]) * UM_IN[pixels.get(f"PhysicalSize{a}Unit", "µm")]
                for a in "XY"
            ]
        unit = (
            UM_IN[tiff.imagej_metadata["unit"]]
            if tiff.imagej_metadata
            else UM_IN_TIFF_UNIT[base.tags["ResolutionUnit"].value]
        )
        return [unit * below / above for above, below in (base.tags[f"{a}Resolution"].value for a in "XY")]
    except (LookupError, ValueError, ZeroDivisionError):
        return None
