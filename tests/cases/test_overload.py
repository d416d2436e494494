"""Too much at once, and a great deal in a row. The long form also holds memory to a limit."""

import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import psycopg
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from making import SLOW, order_of
from processes import eventually

from gleason_grader.v1 import cases_pb2 as wire
from gleason_grader.v1.cases_pb2_grpc import CaseServiceStub
from gleason_grader.v1.grading_pb2 import GradeSlideRequest, UploadSlideRequest
from gleason_grader.v1.grading_pb2_grpc import GradingServiceStub


def usage(cluster):
    """Of all four services: MiB, open files and sockets, and processes."""
    family = [member for one in cluster.services for member in one.family()]
    return sum(p.memory_info().rss for p in family) >> 20, sum(p.num_fds() for p in family), len(family)


def grade_all(cluster, slides):
    client = cluster.client
    cases = [
        client.submit(order_of(*map(client.upload, slides[at : at + 10]))) for at in range(0, len(slides), 10)
    ]
    assert not any(client.wait(case.case_id).result.incomplete for case in cases)
    for case in cases:
        client.delete(case.case_id)


def test_nothing_leaks(cluster, scans):
    def rows():
        tables = ("cases", "requests", "jobs", "holdings", "dbos.workflow_status")
        with psycopg.connect(cluster.database) as db:
            return sum(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables)

    slides = [scans(n) for n in range(200 if SLOW else 20)]
    grade_all(cluster, slides)
    seen = [usage(cluster)]
    for _ in range(5 if SLOW else 1):
        grade_all(cluster, slides)
        seen.append(usage(cluster))
    print("MiB, handles and processes after each round:", seen)
    eventually(lambda: rows() == 0)
    assert not list(cluster.scratch.iterdir())
    assert not cluster.s3.files(cluster.store)
    if SLOW:  # the pools of connections and decoders grow to their limits, and no further
        (mib, handles, processes), (last_mib, last_handles, last_processes) = seen[0], seen[-1]
        grown = last_processes - processes
        assert last_mib < 1.1 * mib + 100 * grown
        assert last_handles < handles + 20 + 8 * grown


def test_ten_times_the_capacity_is_shed_and_health_checks_answer(cluster, scans):
    slides, start = [scans(n) for n in range(20)], time.monotonic()
    grade_all(cluster, slides)
    rate, seconds = 10 * len(slides) / (time.monotonic() - start), 60 if SLOW else 5
    channels, content = (
        [grpc.insecure_channel(one.address) for one in cluster.grading],
        slides[0].read_bytes(),
    )
    accepted, stop = [], threading.Event()

    def arrive(number):
        """Half are cases, and half single slides."""
        grading, cases = (stub(channels[number % 2]) for stub in (GradingServiceStub, CaseServiceStub))
        try:
            source = {
                "upload_id": grading.UploadSlide(
                    iter([UploadSlideRequest(file_name="a", chunk=content)])
                ).upload_id
            }
            if number % 4 < 2:
                list(grading.GradeSlide(GradeSlideRequest(source=source, pipeline="pyramid")))
            else:
                request = wire.SubmitCaseRequest(request_id=uuid.uuid4().hex, order=order_of(source))
                accepted.append(cases.SubmitCase(request).case.case_id)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    def watch():
        stubs, seen = [HealthStub(grpc.insecure_channel(one.address)) for one in cluster.services], []
        while not stop.wait(1):
            assert {stub.Check(HealthCheckRequest(), timeout=10).status for stub in stubs} == {
                HealthCheckResponse.SERVING
            }
            seen.append(usage(cluster)[0])
        return seen

    with ThreadPoolExecutor(500) as pool:
        watching, arrivals, start = pool.submit(watch), [], time.monotonic()
        for number in range(int(rate * seconds)):
            time.sleep(max(0, start + number / rate - time.monotonic()))
            arrivals.append(pool.submit(arrive, number))
        outcomes = Counter(arrival.result() for arrival in arrivals)
        stop.set()
    mib = watching.result()
    print(f"{rate:.0f} arrivals a second for {seconds} s: {outcomes}; MiB every 5 s: {mib[::5]}")
    assert set(outcomes) == {"OK", "RESOURCE_EXHAUSTED"}
    assert not any(cluster.client.wait(case_id).result.incomplete for case_id in accepted)
    assert not SLOW or max(mib) < 1.1 * max(mib[: len(mib) // 3])
