import json
import time

from processes import Service, gleason

from gleason_grader.errors import BusyError
from gleason_grader.grading.load import at_rate


def test_load_test_counts_what_the_server_graded_and_draws_it(tmp_path, fragment):
    with Service("serve", tmp_path) as server:
        flags = ["--concurrency", 2, "--rate", 7200, "--seconds", 1, "--pipeline", "pyramid", "--json"]
        run = gleason("load", fragment, "--server", server.address, *flags, "--plot", tmp_path / "a.png")
        closed, fixed = map(json.loads, run.stdout.splitlines())
        assert server.metric("gleason_slides_total") == 1 + closed["sent"] + fixed["sent"]
    assert (run.returncode, fixed["sent"], fixed["errors"]) == (0, 2, {})
    assert 0 < closed["p50_s"] <= closed["p95_s"] <= closed["p99_s"]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_refusals_are_errors_and_no_part_of_the_latency_or_throughput():
    def send(number):
        if number % 2:
            raise BusyError
        time.sleep(0.05)

    stage = at_rate(send, 36_000, 1)
    assert (stage.sent, stage.errors, stage.p50_s >= 0.05) == (10, {"BUSY": 5}, True)
    assert stage.slides_an_hour <= 18_000
