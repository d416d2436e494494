"""Each pipeline on each slide, through the command line, the Python API, and both services with Triton."""

import multiprocessing
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor

from processes import GLEASON, Service, Triton

from benchmarks.measuring import family, measured, row, table
from gleason_grader import Grader, stages
from gleason_grader.inference.embedded import EmbeddedModel

PIPELINES = ("dense", "pyramid", "inception")
STAGES = ("tissue", "read", "preprocess", "networks", "score")


def best(run, *arguments):
    """The fastest of three; or the first, if it is long."""
    found = [run(*arguments)]
    found += [run(*arguments) for _ in range(2 * (found[0].seconds < 8))]
    return min(found, key=lambda one: one.seconds)


def by_command(slide, pipeline, *flags):
    command = [GLEASON, "grade", slide, "--pipeline", pipeline, *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process, measured(process.pid) as found:
        assert process.wait() == 0
    return found


def by_api(slide, pipeline, warm_up, models=None):
    """In a new process, after one small slide."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_by_api, slide, pipeline, warm_up, models).result()


def _by_api(slide, pipeline, warm_up, models):
    def counted(self, tiles, outputs, run=EmbeddedModel.__call__):
        start = time.thread_time()
        answer = run(self, tiles, outputs)
        inside.append((time.thread_time() - start, len(tiles), tiles[..., 0].size))
        return answer

    def cpu_s():
        return sum(sum(one.cpu_times()[:2]) for one in family([os.getpid()]))

    def timed():
        inside.clear()
        stages.SECONDS.clear()
        before = cpu_s()
        with measured(os.getpid()) as found:
            found.result = grader.grade(slide, pipeline=pipeline)
        spent = cpu_s() - before
        found.inside_s, found.tiles, found.pixels = map(sum, zip(*inside, strict=True))
        found.outside_s, found.stages = spent - found.inside_s - found.watching_s, dict(stages.SECONDS)
        return found

    inside, grader, EmbeddedModel.__call__ = [], Grader(models=models), counted
    grader.grade(warm_up, pipeline=pipeline)
    return best(timed)


def services(stack, folder):
    """The grading service, and the ids of its processes and those behind it."""
    triton = stack.enter_context(Triton(folder))
    tiling = stack.enter_context(Service("tile", folder, "--triton", triton.address))
    grading = stack.enter_context(Service("serve", folder, "--tiling", tiling.address))
    return grading, [one.process.pid for one in (triton, tiling, grading)]


def by_grpc(slide, pipeline, server, pids):
    with Grader(server.address) as remote, measured(*pids) as found:
        found.result = remote.grade(slide, pipeline=pipeline)
    return found


def compare(slides, server, pids):
    """Returns the API's runs by pipeline and slide."""
    runs, small = {}, slides["fragment"]
    table("Interfaces", "Pipeline", "Slide", "mm²", "Command, s", "MiB", "Python, s", "MiB", "gRPC, s", "MiB")
    for pipeline in PIPELINES:
        by_grpc(small, pipeline, server, pids)
        for name, slide in slides.items():
            command = best(by_command, slide, pipeline)
            runs[pipeline, name] = api = by_api(slide, pipeline, small)
            remote = best(by_grpc, slide, pipeline, server, pids)
            assert remote.result.finding == api.result.finding
            cells = (value for run in (command, api, remote) for value in (run.seconds, run.mib))
            row(pipeline, name, api.result.tissue_area_mm2, *cells)
    table(
        "Stages of one core, in seconds summed over threads",
        "Pipeline",
        *STAGES,
        "CPU outside ÷ inside the networks",
        "Mpx/s",
        "tiles/s",
    )
    for pipeline in PIPELINES:
        run = runs[pipeline, "core"]
        rates = run.pixels / 1e6 / run.seconds, run.tiles / run.seconds
        row(pipeline, *(run.stages[stage] for stage in STAGES), run.outside_s / run.inside_s, *rates)
    return runs
