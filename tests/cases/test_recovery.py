"""What was accepted is finished, whatever dies."""

import random
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest
from making import SLOW, order_of
from processes import Service, eventually, fetch, require

from gleason_grader import Cases, Grader, errors
from gleason_grader.slides.layout import Box
from gleason_grader.tiling.remote import RemoteTiling
from gleason_grader.v1 import cases_pb2 as wire


def in_work(client, case):
    return sum(slide.state == wire.SLIDE_STATE_RUNNING for slide in client.get(case.case_id).slides)


def test_triton_down_shows_in_readiness_and_in_the_case_and_loses_nothing(cluster, scans):
    client, server = cluster.client, cluster.grading[0]
    cluster.triton.kill()
    eventually(lambda: not any(fetch(f"http://{one.http}/readyz") for one in cluster.services))
    assert (
        fetch(f"http://{server.http}/readyz/gleason.v1.CaseService")
        == fetch(f"http://{server.http}/healthz")
        == "ok"
    )
    with Grader(server.address) as remote, pytest.raises(errors.UnavailableError, match="Triton is down"):
        remote.grade(scans(0))
    case = client.submit(order_of(client.upload(scans(0))))
    eventually(lambda: client.get(case.case_id).slides[0].reason == "UNAVAILABLE")
    eventually(
        lambda: server.metric("gleason_queue_slides") == 1 and server.metric("gleason_queue_age_seconds") > 0
    )
    cluster.triton.start()
    assert client.wait(case.case_id).slides[0].state == wire.SLIDE_STATE_GRADED
    eventually(lambda: all(fetch(f"http://{one.http}/readyz") for one in cluster.services))


def test_sigterm_lets_slides_in_work_finish(cluster, scans):
    client, leaving = cluster.client, [cluster.grading[0], cluster.tiling[0]]
    sources = [client.upload(scans(n)) for n in range(4)]
    with cluster.held():
        case = client.submit(order_of(*sources))
        eventually(lambda: in_work(client, case) == 4 and leaving[1].metric("gleason_requests_in_flight"))
        for service in leaving:
            service.process.terminate()
        eventually(lambda: not any(fetch(f"http://{one.http}/readyz") for one in leaving))
    assert [service.process.wait(30) for service in leaving] == [0, 0]
    assert not client.wait(case.case_id).result.incomplete
    tries = [
        [line["message"] for line in one.lines(case_id=case.case_id) if "job_id" in line]
        for one in cluster.grading
    ]
    assert tries == [["graded"] * 2] * 2
    (submitted,) = [
        line for one in cluster.grading for line in one.lines(message="SubmitCase", case_id=case.case_id)
    ]
    crossed = {"message": "ReadSlide", "request_id": submitted["request_id"], "outcome": "OK"}
    assert sum(len(one.lines(**crossed)) for one in cluster.tiling) == 4
    for service in leaving:
        service.start()


def test_tiling_that_dies_under_a_slide_is_told_from_one_that_is_down(cluster, scans):
    victim, source = cluster.tiling[1], cluster.client.upload(scans(0))
    tiling = RemoteTiling(victim.address)
    with pytest.raises(errors.CutOffError), tiling.read(source, "pyramid", None) as (stream, pictures):
        list(stream)
        victim.kill()
        pictures([(Box(0, 0, 8, 8), 1)])
    with (
        pytest.raises(errors.UnavailableError) as raised,
        tiling.read(source, "pyramid", None) as (stream, _),
    ):
        list(stream)
    assert raised.type is errors.UnavailableError
    victim.start()


def test_every_case_finishes_once_with_the_undisturbed_result_whatever_is_killed(cluster, scans, grader):
    def restart(server):
        def fault():
            server.kill()
            server.start()

        return fault

    def kill_decoders():
        for decoder in (child for one in cluster.tiling for child in one.family()[1:]):
            with suppress(psutil.NoSuchProcess):
                decoder.kill()

    servers = [cluster.tiling[0], cluster.triton, cluster.grading[0], cluster.postgres, cluster.s3]
    faults = [kill_decoders, *map(restart, servers)] * (3 if SLOW else 1) + [cluster.grading[1].kill]
    client, size, rng, submitted = cluster.client, 12 if SLOW else 4, random.Random(0), {}
    for number, fault in enumerate(faults):
        slides = [scans(number * size + n) for n in range(size)]
        order = order_of(*map(client.upload, slides), accession=f"PATIENT-{number}")
        if 6 <= number < len(faults) - 1:  # at any moment
            case = client.submit(order)
            time.sleep(rng.uniform(0.1, 1))
            fault()
        else:  # with both replicas surely at work
            eventually(lambda: not list(client.list(state="CASE_STATE_IN_PROGRESS")), 120)
            with cluster.held():
                case = client.submit(order)
                eventually(lambda case=case: in_work(client, case) == 4)
                fault()
        submitted[case.case_id] = slides

    for case_id, slides in submitted.items():
        case = client.wait(case_id)
        for path, ordered, status in zip(slides, case.order.slides, case.slides, strict=True):
            reports, names = (
                {},
                {"slide": ordered.slide, "accession": case.order.accession, "specimen": ordered.specimen},
            )
            expected = grader.grade(path, pipeline="pyramid", names=names, reports=reports.__setitem__)
            assert (status.outcome.error, status.outcome.result) == ("", expected)
            assert {name: client.download(case_id, f"{status.folder}/{name}") for name in reports} == reports
    recorded = Counter(line["job_id"] for one in cluster.grading for line in one.lines(message="graded"))
    assert max(recorded.values()) == 1
    with psycopg.connect(cluster.database) as db:
        held = db.execute(
            "SELECT case_id, folder FROM holdings WHERE case_id = ANY(%s)", [[*submitted]]
        ).fetchall()
    assert Counter(held) == Counter((case_id, f"slide-{n + 1}") for case_id in submitted for n in range(size))
    logs = "".join(one.log.read_text() for one in cluster.services)
    assert logs.count("taking over") >= 2
    assert "PATIENT" not in logs
    assert all(line.startswith("{") for line in logs.splitlines())


def test_lone_server_goes_on_after_a_kill_and_expires_cases_in_time(tmp_path, small_slide):
    with (
        Service("serve", tmp_path, "--keep-days", 4 / 86400) as server,
        Cases(server.address, timeout_s=60) as client,
    ):
        case = client.submit(order_of(*(client.upload(small_slide) for _ in range(4))))
        eventually(lambda: in_work(client, case))
        server.kill()
        server.start()
        assert {slide.state for slide in client.wait(case.case_id).slides} == {wire.SLIDE_STATE_GRADED}
        eventually(lambda: server.lines(message="ExpireCase", case_id=case.case_id))
        assert not list(client.list())
        eventually(lambda: not list(tmp_path.glob("*/*")))


def test_full_disk_is_a_clear_refusal_and_loses_nothing(tmp_path, small_slide, scans):
    """The store and its SQLite database are on a small file system that only the server sees."""
    (store := tmp_path / "store").mkdir()
    server = Service("serve", tmp_path, "--store", store, "--workers", 1)
    private = [
        "unshare",
        "--mount",
        "--map-root-user",
        "sh",
        "-c",
        f'mount -t tmpfs -o size=140m none {store} && exec "$@"',
        "sh",
    ]
    require(subprocess.run([*private, "true"]).returncode == 0, "unshare --mount")
    server.command[:0] = private
    with server, Cases(server.address, timeout_s=2) as hasty, Cases(server.address, timeout_s=60) as client:
        (tmp_path / "big.svs").write_bytes(bytes(20 * 2**20))
        with pytest.raises(errors.StoreFullError, match="disk is full"):
            hasty.upload(tmp_path / "big.svs")
        spare = client.upload(scans(0))
        case = client.submit(order_of(*(client.upload(small_slide) for _ in range(6))))
        filler = Path(f"/proc/{server.process.pid}/root{store}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(140 * 2**20))
        with pytest.raises(errors.StoreFullError):
            for _ in range(100):  # SQLite's log has some room of its own
                hasty.upload(scans(1))
        eventually(lambda: "full" in server.log.read_text() or server.lines(reason="STORE_FULL"))
        assert client.get(case.case_id).state == wire.CASE_STATE_IN_PROGRESS
        filler.unlink()
        for one in (case, client.submit(order_of(spare))):
            assert {slide.state for slide in client.wait(one.case_id).slides} == {wire.SLIDE_STATE_GRADED}
