"""Files that the tests write for themselves."""

import os
import threading
from pathlib import Path

import cv2
import numpy as np
import pydicom
import simplejpeg
import tifffile
from pydicom.uid import generate_uid

from gleason_grader import Order
from gleason_grader.tiling.tiler import Tiler

ROOT = Path(__file__).parents[1]
SLOW = bool(os.environ.get("GLEASON_TEST_SLOW"))  # the long form of tests that have two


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


def write_ome(path, pixels, mpp=1.0):
    """With its pyramid in SubIFDs, and its resolution in nanometres in the XML alone."""
    sizes = {
        f"PhysicalSize{axis}{key}": value
        for axis in "XY"
        for key, value in (("", mpp * 1000), ("Unit", "nm"))
    }
    options = {
        "tile": (256, 256),
        "compression": "jpeg",
        "compressionargs": {"level": 92},
        "photometric": "rgb",
    }
    with tifffile.TiffWriter(path, ome=True) as tiff:
        tiff.write(pixels, subifds=1, metadata={"axes": "YXS", **sizes}, **options)
        tiff.write(
            cv2.resize(pixels, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA),
            subfiletype=1,
            **options,
        )
    return path


def write_dicom(folder, pixels, mpp=1.0, series=None, name="level", profile=None):
    """A series of two levels, in JPEG frames. Returns their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    shared, paths = {key: generate_uid() for key in ("StudyInstanceUID", "FrameOfReferenceUID")}, []
    shared["SeriesInstanceUID"] = series or generate_uid()

    def dataset(**tags):
        made = pydicom.Dataset()
        made.update(tags)
        return made

    for factor, kind in (
        (1, ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]),
        (4, ["DERIVED", "PRIMARY", "VOLUME", "RESAMPLED"]),
    ):
        level = cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        padded = np.pad(level, [(0, -level.shape[0] % 256), (0, -level.shape[1] % 256), (0, 0)], "edge")
        tiles = [
            tile.copy()
            for row in np.vsplit(padded, len(padded) // 256)
            for tile in np.hsplit(row, row.shape[1] // 256)
        ]
        measures = dataset(PixelSpacing=[f"{mpp * factor / 1000:.8f}"] * 2)
        image = dataset(
            **shared,
            SOPClassUID=pydicom.uid.VLWholeSlideMicroscopyImageStorage,
            SOPInstanceUID=generate_uid(),
            ImageType=kind,
            DimensionOrganizationType="TILED_FULL",
            TotalPixelMatrixRows=level.shape[0],
            TotalPixelMatrixColumns=level.shape[1],
            TotalPixelMatrixFocalPlanes=1,
            Rows=256,
            Columns=256,
            NumberOfFrames=len(tiles),
            SamplesPerPixel=3,
            PhotometricInterpretation="YBR_FULL_422",
            PlanarConfiguration=0,
            BitsAllocated=8,
            BitsStored=8,
            HighBit=7,
            PixelRepresentation=0,
            SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=[measures])],
            OpticalPathSequence=[dataset(ICCProfile=profile) if profile else dataset()],
            PixelData=pydicom.encaps.encapsulate(
                [simplejpeg.encode_jpeg(tile, 92, colorsubsampling="422") for tile in tiles]
            ),
        )
        image.file_meta = pydicom.dataset.FileMetaDataset(
            dataset(TransferSyntaxUID=pydicom.uid.JPEGBaseline8Bit)
        )
        paths.append(folder / f"{name}-{factor}.dcm")
        image.save_as(paths[-1], enforce_file_format=True)
    return paths


def write_sparse(path, side_px, placed, mpp=0.5, downsamples=(1,)):
    """A huge slide of bare glass, with each of `placed`, {(x, y): pixels}, at a multiple of 8192 px."""
    glass = np.full((512, 512, 3), 243, np.uint8)
    blank = simplejpeg.encode_jpeg(glass, 90, colorsubsampling="420")

    def tiles(factor):
        filled = {}
        for (x, y), pixels in placed.items():
            small = cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
            for top, left in np.ndindex(-(-small.shape[0] // 512), -(-small.shape[1] // 512)):
                tile, part = glass.copy(), small[top * 512 :, left * 512 :][:512, :512]
                tile[: part.shape[0], : part.shape[1]] = part
                at = y // factor // 512 + top, x // factor // 512 + left
                filled[at] = simplejpeg.encode_jpeg(tile, 90, colorsubsampling="420")
        return (filled.get(at, blank) for at in np.ndindex((-(-side_px // factor // 512),) * 2))

    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for factor in downsamples:
            tiff.write(
                tiles(factor),
                shape=(side_px // factor, side_px // factor, 3),
                dtype="uint8",
                tile=(512, 512),
                compression="jpeg",
                photometric="ycbcr",
                subfiletype=int(factor > 1),
                resolution=(1e4 / mpp, 1e4 / mpp),
                resolutionunit="CENTIMETER",
                metadata=None,
            )
    return path


def write_leica(path, pixels, offset):
    """A Leica SCN at 1 µm/px, whose scanned area starts at `offset` on the glass."""
    (height, width, _), (x, y) = pixels.shape, offset
    description = f"""<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
        <collection sizeX="8000000" sizeY="8000000"><image><pixels sizeX="{width}" sizeY="{height}">
        <dimension sizeX="{width}" sizeY="{height}" r="0" ifd="0"/></pixels>
        <view sizeX="{width}000" sizeY="{height}000" offsetX="{x}000" offsetY="{y}000"/>
        <scanSettings><objectiveSettings><objective>10</objective></objectiveSettings>
        <illuminationSettings><illuminationSource>brightfield</illuminationSource></illuminationSettings>
        </scanSettings></image></collection></scn>"""
    return write_tiff(path, pixels, downsamples=(1,), description=description)


class HeldTiler(Tiler):
    """Real tiling whose networks wait until told to go."""

    def __init__(self):
        super().__init__(threads=1, tile_px=192)
        self.go, self.batches = threading.Event(), 0
        self.go.set()

    def model(self, pipeline):
        model = super().model(pipeline)

        def held(*batch):
            assert self.go.wait(60)
            self.batches += 1
            return model(*batch)

        return held


def order_of(*sources, accession="A-1", **fields):
    """A case with a specimen for each source."""
    slides = [
        {"slide": f"slide {n}", "specimen": f"S{n}", "cores_taken": 1, "stain": "H&E", "source": source}
        for n, source in enumerate(sources)
    ]
    return Order(accession=accession, slides=slides, **{"pipeline": "pyramid", **fields})
