"""From a slide to blocks of class probabilities."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from gleason_grader.arrays import Bytes, Mask
from gleason_grader.errors import BadRequestError
from gleason_grader.inference import Model
from gleason_grader.pipelines.geometry import MAX_BATCH, Geometry
from gleason_grader.pipelines.preprocessing import MARGIN_PX
from gleason_grader.pipelines.repository import Pipeline
from gleason_grader.pipelines.votes import Block
from gleason_grader.slides.files import content_sha256
from gleason_grader.slides.focus import inspect
from gleason_grader.slides.layout import Box
from gleason_grader.slides.slide import Slide, open_slide
from gleason_grader.slides.tissue import Tissue, find_tissue
from gleason_grader.stages import stage
from gleason_grader.tiling.plan import plan_tiles
from gleason_grader.tiling.stream import Stream, encode
from gleason_grader.tiling.windows import infer
from gleason_grader.v1.tiling_pb2 import Header, ReadSlideResponse, Trailer

TILE_PX = 864  # the longest side without the halo; also sets the pixels in a batch
MAX_PICTURE_PX = 2048
MAX_THREADS = 16  # by default: each holds a batch's activations


class Tiler:
    """Each thread reads, preprocesses and infers one batch at a time, so the three overlap."""

    def __init__(self, triton: str | None = None, threads: int | None = None, tile_px: int = TILE_PX) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # A thread that waits for Triton leaves its core free to read the next batch.
        self._threads = threads or min(MAX_THREADS, cores * (2 if triton else 1))
        self._cores = threading.Semaphore(self._threads)  # shared by all slides in flight
        self._tile_px = tile_px
        self._embedded: dict[str, Model] = {}
        self._loading = threading.Lock()
        self._triton = None
        if triton:
            from gleason_grader.inference.triton import Triton

            self._triton = Triton(triton)
        cv2.setNumThreads(0)

    def tile(self, path: Path, mpp: float | None, pipeline: Pipeline) -> Stream:
        """A header, the blocks, then a trailer. Closing the stream stops the work."""
        # In this order, so that the threads end before the slide is closed.
        with ExitStack() as opened, ThreadPoolExecutor(self._threads) as pool:
            model = pool.submit(copy_context().run, self.model, pipeline)  # while a decoder starts
            slide = opened.enter_context(open_slide(path, mpp))
            digest = pool.submit(content_sha256, slide.request.path)
            with stage("tissue"):
                tissue = find_tissue(slide, pipeline.manifest.geometry.cell_um)
            yield ReadSlideResponse(
                header=Header(
                    mpp_x=slide.mpp_x,
                    mpp_y=slide.mpp_y,
                    mpp_overridden=mpp is not None,
                    origin_x_px=slide.layout.origin[0],
                    origin_y_px=slide.layout.origin[1],
                    tissue_cells=int(np.count_nonzero(tissue.states)),
                    unsuitable=f"REVIEW_CODE_{tissue.unsuitable.name}" if tissue.unsuitable else None,
                    manifest_sha256=pipeline.manifest.sha256,
                )
            )
            count = 0
            for block in self._blocks(slide, tissue, pipeline, model.result(), pool):
                yield ReadSlideResponse(block=encode(block))
                count += 1
            yield ReadSlideResponse(trailer=Trailer(block_count=count, slide_sha256=digest.result()))

    def pictures(self, path: Path, mpp: float | None, regions: Sequence[tuple[Box, float]]) -> list[bytes]:
        """A JPEG of each box, in the frame at its own µm/px."""
        if any(
            not 0 < min(b.width, b.height) <= max(b.width, b.height) <= MAX_PICTURE_PX or not at > 0
            for b, at in regions
        ):
            raise BadRequestError(f"a region needs a resolution, and sides of 1 to {MAX_PICTURE_PX} px")
        with open_slide(path, mpp) as slide, ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(lambda region: simplejpeg.encode_jpeg(slide.read(*region), 85), regions))

    def model(self, pipeline: Pipeline) -> Model:
        manifest = pipeline.manifest
        if self._triton:
            return self._triton.model(pipeline.name, manifest.version, manifest.weights_sha256)
        from gleason_grader.inference.embedded import EmbeddedModel

        with self._loading:
            if manifest.weights_sha256 not in self._embedded:
                self._embedded[manifest.weights_sha256] = EmbeddedModel(pipeline.weights())
            return self._embedded[manifest.weights_sha256]

    def check_ready(self) -> None:
        if self._triton:
            self._triton.check_ready()

    def _blocks(
        self, slide: Slide, tissue: Tissue, pipeline: Pipeline, model: Model, pool: ThreadPoolExecutor
    ) -> Iterator[Block]:
        geometry, preprocessing = pipeline.manifest.geometry, pipeline.manifest.preprocessing
        table = preprocessing.table(tissue.colours)
        states = in_whole_steps(tissue.states, geometry)
        margin_px = geometry.halo_px + MARGIN_PX

        def work(boxes: list[Box]) -> list[Block]:
            with self._cores:
                with stage("read"):
                    fields = [
                        slide.read(box.scaled(geometry.cell_px).grown(margin_px), geometry.mpp)
                        for box in boxes
                    ]
                with stage("preprocess"):
                    found = [
                        inspect(f, states[b.slices], margin_px, geometry.mpp)
                        for f, b in zip(fields, boxes, strict=True)
                    ]
                    tiles = np.stack([preprocessing.apply(field, table) for field in fields])
                with stage("networks"):
                    return infer(model, tiles, boxes, np.stack(found), geometry)

        for blocks in _bounded_map(
            pool, work, batches(states > 0, geometry, self._tile_px), 2 * self._threads
        ):
            yield from blocks


def in_whole_steps(states: Bytes, geometry: Geometry) -> Bytes:
    per_step = geometry.step_px // geometry.cell_px
    return np.pad(states, [(0, -side % per_step) for side in states.shape])


def batches(cells: Mask, geometry: Geometry, tile_px: int) -> Iterator[list[Box]]:
    """Tiles over the tissue, in cells, the largest first. Only tiles of one shape can share a batch."""
    per_step, halo = geometry.step_px // geometry.cell_px, geometry.halo_px / geometry.step_px
    longest = max(1, tile_px // geometry.step_px)
    needed = cells.reshape(-1, per_step, cells.shape[1] // per_step, per_step).any(axis=(1, 3))
    shapes: dict[tuple[int, int], list[Box]] = defaultdict(list)
    for box in plan_tiles(np.asarray(needed), halo, longest):
        shapes[box.width, box.height].append(box.scaled(per_step))
    area = {(w, h): (w + 2 * halo) * (h + 2 * halo) for w, h in shapes}
    for shape in sorted(shapes, key=area.__getitem__, reverse=True):
        size = min(MAX_BATCH, max(1, int(longest**2 / 2 / area[shape])))
        for start in range(0, len(shapes[shape]), size):
            yield shapes[shape][start : start + size]


def _bounded_map(
    pool: ThreadPoolExecutor, work: Callable[[list[Box]], list[Block]], jobs: Iterable[list[Box]], ahead: int
) -> Generator[list[Block], None, None]:
    """`pool.map` that runs no more than `ahead` jobs before its reader."""
    pending: deque[Future[list[Block]]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
