"""The stream of one slide: a header, the blocks, a trailer. Writing its blocks, and reading it whole."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from gleason_grader.errors import BrokenPipelineError, CutOffError
from gleason_grader.pipelines.judgement import TiledSlide
from gleason_grader.pipelines.manifest import Manifest
from gleason_grader.pipelines.votes import Block
from gleason_grader.scoring.findings import Code
from gleason_grader.v1 import tiling_pb2
from gleason_grader.v1.grading_pb2 import ReviewCode

Stream = Generator[tiling_pb2.ReadSlideResponse, None, None]


def encode(block: Block) -> tiling_pb2.Block:
    rows, columns = block.states.shape
    return tiling_pb2.Block(
        row=block.row,
        column=block.column,
        rows=rows,
        columns=columns,
        states=block.states.tobytes(),
        probabilities=[p.astype("<f4").tobytes() for p in block.probabilities],
        novelty=block.novelty.astype("<f4").tobytes(),
    )


def receive(stream: Stream, manifest: Manifest) -> Generator[float | TiledSlide, None, None]:
    """The share of tissue done so far, and last the whole slide. A stream that is cut short is an error."""
    header, trailer, blocks, cells = None, None, [], 0
    with closing(stream):
        for message in stream:
            if message.HasField("header"):
                header = message.header
                if header.manifest_sha256 != manifest.sha256:
                    raise BrokenPipelineError("grading and tiling hold different versions of the pipeline")
                yield 0
            elif header and message.HasField("block"):
                blocks.append(_decode(message.block, manifest))
                cells += int(np.count_nonzero(blocks[-1].states))
                yield cells / header.tissue_cells
            elif message.HasField("trailer"):
                trailer = message.trailer
    if not header or not trailer or (trailer.block_count, header.tissue_cells) != (len(blocks), cells):
        raise CutOffError("the tiling stream was cut short; try again")
    why = Code[ReviewCode.Name(header.unsuitable).removeprefix("REVIEW_CODE_")] if header.unsuitable else None
    yield TiledSlide(
        header.mpp_x,
        header.mpp_y,
        blocks,
        trailer.slide_sha256,
        why,
        header.mpp_overridden,
        (header.origin_x_px, header.origin_y_px),
    )


def receive_whole(stream: Stream, manifest: Manifest) -> TiledSlide:
    return next(part for part in receive(stream, manifest) if isinstance(part, TiledSlide))


def _decode(block: tiling_pb2.Block, manifest: Manifest) -> Block:
    geometry = manifest.geometry
    states = np.frombuffer(block.states, np.uint8).reshape(block.rows, block.columns)
    probabilities = [
        np.frombuffer(data, "<f4").reshape(
            *(side * geometry.cell_px // network.stride_px for side in states.shape), len(manifest.classes)
        )
        for data, network in zip(block.probabilities, geometry.networks, strict=True)
    ]
    novelty = np.frombuffer(block.novelty, "<f4").reshape(probabilities[0].shape[:2])
    return Block(block.row, block.column, states, probabilities, novelty)
