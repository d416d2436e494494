"""Whole slides through the command line: `python -m benchmarks.slides [SLIDE]`. Linux only.

Gives the time, and the peak memory of all processes together. The large slides are bare glass with copies of
SLIDE on it, or of the synthetic core.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import psutil

from gleason_grader.slides.slide import open_slide
from gleason_grader.slides.synthetic import draw_core
from tests.making import write_sparse, write_tiff

GLEASON = Path(sys.executable).with_name("gleason")
RUNS = 3


def once(*arguments):
    start, peak = time.perf_counter(), 0
    with psutil.Popen([GLEASON, "grade", *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children()]))
            time.sleep(0.03)
    if process.returncode:
        sys.exit("grading failed")
    return time.perf_counter() - start, peak / 2**20


def report(title, slide, *flags, reports=False):
    with tempfile.TemporaryDirectory() as out:
        runs = [once(slide, *flags, *["--out", f"{out}/{run}"] * reports) for run in range(RUNS)]
    print(f"{title:<44}{min(s for s, _ in runs):6.1f} s {max(m for _, m in runs):6.0f} MiB", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        with open_slide(Path(sys.argv[1])) as opened:
            core = opened.whole(0.5)
    else:
        core = cv2.resize(draw_core(), None, fx=2, fy=2)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        one = write_tiff(folder / "one.tiff", core, 0.5, (1, 4, 16), compression="jpeg")
        for name in ("dense", "pyramid", "inception"):
            report(f"one core, {name}", one, "--pipeline", name)
        report("one core, with reports", one, reports=True)
        places = [(8192 * (1 + n), 8192 * (1 + 7 * n % 10)) for n in range(10)]
        for count, side, levels in [(3, 32_768, 3), (3, 100_000, 3), (3, 100_000, 1), (10, 100_000, 3)]:
            placed = {(x % (side // 8192 * 8192), y % (side // 8192 * 8192)): core for x, y in places[:count]}
            slide = write_sparse(folder / "large.tiff", side, placed, downsamples=(1, 4, 16)[:levels])
            report(f"{count} cores on {side} px square, {levels} levels", slide)
        report("the last, with reports", slide, reports=True)
