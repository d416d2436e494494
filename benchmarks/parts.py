"""Single costs: reading, starting, and a slide that is nearly all glass."""

import subprocess
import sys
import timeit

import cv2
import numpy as np
import openslide
from making import write_sparse
from processes import GLEASON

from benchmarks.interfaces import best, by_command
from benchmarks.measuring import row, table
from gleason_grader.pipelines.preprocessing import MARGIN_PX
from gleason_grader.pipelines.repository import load_pipeline
from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.tissue import find_tissue
from gleason_grader.tiling.tiler import TILE_PX, batches, in_whole_steps

UNTIL_FIRST_TILE = """
import os
from gleason_grader.cli import main
from gleason_grader.tiling import tiler
tiler.infer = lambda *_: os._exit(0)
main()
"""


def least(work, repeat=3):
    return min(timeit.repeat(work, number=1, repeat=repeat))


def reading(path):
    """The tiles that a pipeline reads, one after another. Only ours are also preprocessed."""
    table("Reading and preprocessing one core", "Pipeline", "OpenSlide and resize, s", "Ours, s", "Ratio")
    for name in ("dense", "pyramid", "inception"):
        row(name, *(times := _reading(path, load_pipeline(name).manifest)), times[0] / times[1])


def _reading(path, manifest):
    geometry, preprocessing = manifest.geometry, manifest.preprocessing
    with open_slide(path) as slide:
        tissue, scale = find_tissue(slide, geometry.cell_um), round(geometry.mpp / slide.mpp)
    planned = batches(in_whole_steps(tissue.states, geometry) > 0, geometry, TILE_PX)
    boxes = [
        box.scaled(geometry.cell_px).grown(geometry.halo_px + MARGIN_PX) for batch in planned for box in batch
    ]

    def ours():
        with open_slide(path) as slide:
            lookup = preprocessing.table(tissue.colours)
            for box in boxes:
                preprocessing.apply(slide.read(box, geometry.mpp), lookup)

    def theirs():
        with openslide.OpenSlide(path) as slide:
            for box, at in ((box, box.scaled(scale)) for box in boxes):
                region = np.asarray(slide.read_region((at.x, at.y), 0, (at.width, at.height)))
                cv2.resize(region, (box.width, box.height), interpolation=cv2.INTER_AREA)

    cv2.setNumThreads(0)
    return least(theirs), least(ours)


def starting(path):
    table("Start-up", "Command", "Seconds", "Times NumPy's")
    commands = {
        "`import numpy`": [sys.executable, "-c", "import numpy"],
        "`gleason --help`": [GLEASON, "--help"],
        "`gleason grade` on one core, until the first tile is ready": [
            sys.executable,
            "-c",
            UNTIL_FIRST_TILE,
            "grade",
            path,
        ],
    }
    times = {
        title: least(
            lambda command=command: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), 7
        )
        for title, command in commands.items()
    }
    for title, seconds in times.items():
        row(title, f"{seconds:.3f}", seconds / times["`import numpy`"])


def glass(path, folder):
    """Its glass is uniform, and so is decoded once."""
    table("Three fragments on 100,000 px square", "Levels", "Command, s", "MiB")
    with open_slide(path) as slide:
        placed = dict.fromkeys([(8192, 8192), (16384, 65536), (24576, 40960)], slide.whole(0.5))
    for downsamples in ((1, 4, 16), (1,)):
        found = best(
            by_command, write_sparse(folder / "glass.tiff", 100_000, placed, 0.5, downsamples), "dense"
        )
        row(len(downsamples), found.seconds, found.mib)
