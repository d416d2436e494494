"""A decoding process. A broken file can crash a decoder or eat its memory, and must fail alone.

It reads pickled requests from standard input, and answers each with a line of JSON and then any pixels.
"""

import io
import json
import math
import pickle
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from PIL import Image, ImageCms

from gleason_grader.arrays import Bytes, Floats
from gleason_grader.errors import GleasonError
from gleason_grader.slides.layout import DAMAGED, Box, Reader
from gleason_grader.slides.readers import open_reader
from gleason_grader.slides.workers import MEMORY_BYTES, Request


def resample(reader: Reader, level: int, box: Box, scale: tuple[float, float], is_mask: bool) -> Bytes:
    """`box` in a frame that has one pixel to `scale` pixels of the level, across and down."""
    pixels = reader.read(level, box) if scale == (1, 1) else _scaled(reader, level, box, scale, is_mask)
    return _to_srgb(reader.icc_profile)(pixels) if reader.icc_profile and not is_mask else pixels


def _scaled(reader: Reader, level: int, box: Box, scale: tuple[float, float], is_mask: bool) -> Bytes:
    """Whole blocks of pixels are averaged, and the rest of the scale is interpolated. Both are anchored to
    the slide, so a pixel has the same value in whichever box it is read."""
    block_x, block_y = (1 if is_mask else max(1, int(axis + 0.25)) for axis in scale)
    left, xs = _samples(box.x, box.width, scale[0] / block_x)
    top, ys = _samples(box.y, box.height, scale[1] / block_y)
    width, height = int(xs[-1]) + 2, int(ys[-1]) + 2
    pixels = reader.read(level, Box(left * block_x, top * block_y, width * block_x, height * block_y))
    blocks = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    across, down = np.meshgrid(xs, ys)
    return cast(Bytes, cv2.remap(blocks, across, down, cv2.INTER_NEAREST if is_mask else cv2.INTER_LINEAR))


def _samples(start: int, count: int, scale: float) -> tuple[int, Floats]:
    """The first source pixel needed, and from there each pixel's centre, to a 32nd: exact in float32."""
    centres = np.round(((np.arange(start, start + count) + 0.5) * scale - 0.5) * 32) / 32
    first = math.floor(centres[0])
    return first, (centres - first).astype(np.float32)


@lru_cache(4)
def _to_srgb(profile: bytes) -> Callable[[Bytes], Bytes]:
    transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), "RGB", "RGB")
    return lambda pixels: np.asarray(transform.apply(Image.fromarray(pixels)))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its parent closes the pipe
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold a patient's slide
    cv2.setNumThreads(0)
    readers: dict[int, Reader] = {}
    while True:
        try:
            request, still_open = cast(tuple[Request | None, set[int]], pickle.load(sys.stdin.buffer))
        except EOFError:
            return
        for key in readers.keys() - still_open:
            readers.pop(key).close()
        reply: dict[str, object] = {}
        pixels: Bytes = np.empty(0, np.uint8)
        try:
            if request and request.key not in readers:
                readers[request.key] = open_reader(request.path, request.is_mask)
            if request and request.box:
                pixels = resample(
                    readers[request.key], request.level, request.box, request.scale, request.is_mask
                )
            elif request:
                reply = asdict(readers[request.key].layout)
        except GleasonError as error:
            reply = {"error": str(error)}
        except Exception:  # each decoder has its own errors, and all mean the same
            reply = {"error": DAMAGED}
        sys.stdout.buffer.writelines([json.dumps(reply).encode() + b"\n", np.ascontiguousarray(pixels).data])
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
