"""Every benchmark, as Markdown: `python -m benchmarks SLIDE [PART...]`. Linux only.

SLIDE gives the tissue that the timed slides are built from. It uses a GPU if there is one, but for the peers.
"""

import json
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "tests")  # for the processes that it starts
sys.path.append(os.environ["PYTHONPATH"])

from processes import gleason

from benchmarks import interfaces
from benchmarks.measuring import row, table
from benchmarks.strips import squares_of, write_strips
from gleason_grader import Grader
from gleason_grader.grading.load import at_concurrency
from gleason_grader.pipelines.repository import load_pipeline

PARTS = ("interfaces", "services", "peers", "parts")


def against_peers(slides, folder):
    from benchmarks import peers
    from gleason_grader.training.precision import reduced

    reduced(load_pipeline("inception"), "int8", [slides["fragment"]], folder / "models" / "inception-int8")
    for name, ours in (("pyramid", ["pyramid"]), ("inception", ["inception", "inception-int8"])):
        jobs = peers.prepare(load_pipeline(name), slides["core"], folder)
        times = {title: peers.time_peer(peer, jobs, folder) for title, peer in peers.PEERS.items()}
        faster = min(times["WSInfer"], times["TIAToolbox"])
        for own in ours:
            times[f"Ours, `{own}`"] = interfaces.by_api(
                slides["core"], own, slides["fragment"], folder / "models"
            ).seconds
        times["Ours, with start-up"] = interfaces.best(interfaces.by_command, slides["core"], name).seconds
        patches = sum(len(job["corners"]) for job in jobs)
        table(f"`{name}` on one core: {patches:,} patches", "Tool", "Seconds", "Times the faster peer")
        for title, seconds in times.items():
            row(title, seconds, faster / seconds)


def under_load(slides, server):
    def stages(slide, *flags):
        done = gleason("load", slide, "--server", server.address, "--json", *flags)
        return [json.loads(line) for line in done.stdout.splitlines()]

    table(
        "Throughput, in cores an hour with reports",
        "Pipeline",
        "Embedded",
        "Both services and Triton",
        "Share",
    )
    for pipeline in interfaces.PIPELINES:
        with Grader() as grader:

            def embedded(_, pipeline=pipeline, grader=grader):
                grader.grade(slides["core"], pipeline=pipeline, reports=lambda *_: None)

            grader.grade(slides["fragment"], pipeline=pipeline)
            here = at_concurrency(embedded, 2, 25).slides_an_hour
        (there,) = stages(slides["core"], "--pipeline", pipeline, "--concurrency", 2, "--seconds", 25)
        row(pipeline, round(here), round(there["slides_an_hour"]), there["slides_an_hour"] / here)

    table("Fragments under load", "Load", "Sent", "An hour", "p50, s", "p95, s", "p99, s", "Errors")
    found = stages(slides["fragment"], "--concurrency", 1, "--concurrency", 4, "--seconds", 15)
    found += stages(slides["fragment"], "--rate", round(0.8 * found[1]["slides_an_hour"]), "--seconds", 90)
    for one in found:
        load = f"{one['load']:g} " + ("an hour" if one["mode"] == "rate" else "at once")
        row(
            load,
            one["sent"],
            round(one["slides_an_hour"]),
            one["p50_s"],
            one["p95_s"],
            one["p99_s"],
            one["errors"] or 0,
        )


def main(source, *wanted):
    wanted = wanted or PARTS
    with ExitStack() as stack:
        folder, squares = Path(stack.enter_context(tempfile.TemporaryDirectory())), squares_of(Path(source))
        sizes = {"fragment": (1.5, 1), "core": (15, 1)} | (
            {"ten cores": (15, 10)} if "interfaces" in wanted else {}
        )
        slides = {name: write_strips(folder / f"{name}.tiff", squares, *size) for name, size in sizes.items()}
        with ExitStack() as running:
            if {"interfaces", "services"} & {*wanted}:
                server, pids = interfaces.services(running, folder)
            if "interfaces" in wanted:
                interfaces.compare(slides, server, pids)
            if "services" in wanted:
                under_load(slides, server)
        if "peers" in wanted:
            against_peers(slides, folder)
        if "parts" in wanted:
            from benchmarks import dense, parts

            parts.reading(slides["core"])
            parts.starting(slides["core"])
            parts.glass(slides["fragment"], folder)
            dense.dense_against_patches(slides["fragment"])


if __name__ == "__main__":
    if not sys.argv[1:] or not {*sys.argv[2:]} <= {*PARTS}:
        sys.exit(f"usage: python -m benchmarks SLIDE [{' | '.join(PARTS)}]...")
    main(*sys.argv[1:])
