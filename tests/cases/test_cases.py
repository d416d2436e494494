"""Every call on cases, on SQLite with a folder and on PostgreSQL with S3."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import grpc
import pytest
import sqlalchemy as sa
from google.rpc.error_details_pb2 import RetryInfo
from grpc_status import rpc_status
from making import HeldTiler, order_of, write_tiff
from processes import eventually, gleason

from gleason_grader import Cases, Credentials, Finding, Grader, errors
from gleason_grader.cases import worker
from gleason_grader.cases.server import grading_server
from gleason_grader.rpc import gate
from gleason_grader.rpc.access import Access
from gleason_grader.rpc.status import calling
from gleason_grader.storage import database
from gleason_grader.storage.bucket import Bucket
from gleason_grader.storage.holdings import Holdings
from gleason_grader.storage.sources import open_sources
from gleason_grader.tiling.service import LocalTiling
from gleason_grader.v1 import cases_pb2 as wire
from gleason_grader.v1.cases_pb2_grpc import CaseServiceStub
from gleason_grader.v1.grading_pb2 import GradeSlideRequest, SlideSource
from gleason_grader.v1.grading_pb2_grpc import GradingServiceStub

MAX_QUEUE = 8


@pytest.fixture(scope="module", params=["SQLite", "PostgreSQL"])
def server(request, tmp_path_factory, fragment):
    folder, tiler = tmp_path_factory.mktemp("cases"), HeldTiler()
    url, store = database.sqlite_in(folder), str(folder)
    if request.param == "PostgreSQL":
        url, store = (
            request.getfixturevalue("postgres").new_database(),
            request.getfixturevalue("s3").new_folder(),
        )
    sources = open_sources(store, [fragment.parent], [], 2**30)
    holdings, callers = Holdings(database.Database(url), sources.store, 2**30), folder / "callers.csv"
    callers.write_text(f"name,group,token\nnobody,none,{'0' * 32}\n")

    def join(group):
        with callers.open("a") as file:
            file.write(f"someone,{group},{(token := uuid.uuid4().hex)}\n")
        return token

    def files():
        """All that the store holds."""
        if isinstance(sources.store, Bucket):
            return [*sources.store.sizes("uploads"), *sources.store.sizes("reports")]
        return [str(path.relative_to(folder)) for path in folder.glob("*/*/**/*") if path.is_file()]

    tiling, access = LocalTiling(tiler, sources), Access(callers=callers)
    with grading_server("127.0.0.1:0", access, holdings, tiling, workers=1, max_queue=MAX_QUEUE) as address:
        yield SimpleNamespace(
            address=address, tiler=tiler, join=join, files=files, database=holdings.database
        )


@pytest.fixture
def lab(server):
    """A client in a new group. Deleting its cases must leave no trace of them."""
    token = server.join(group := uuid.uuid4().hex)
    with Cases(server.address, credentials=Credentials(token=token), timeout_s=60) as client:
        client.token, client.group = token, group
        yield client
        for case in client.list():
            client.delete(case.case_id)
    server.tiler.go.set()
    with server.database.begin() as db:
        assert not any(
            db.scalar(sa.select(sa.func.count()).select_from(t)) for t in (database.cases, database.requests)
        )


def raw(server, lab, method, stub=CaseServiceStub, **request):
    """One call, with no retry."""
    with grpc.insecure_channel(server.address) as channel, calling("the server"):
        message = getattr(wire, f"{method}Request", GradeSlideRequest)(**request)
        reply = getattr(stub(channel), method)(message, metadata=[("authorization", f"Bearer {lab.token}")])
        return list(reply) if isinstance(reply, grpc.Call) else reply


def running(lab, case):
    return eventually(lambda: lab.get(case.case_id).slides[0].state == wire.SLIDE_STATE_RUNNING)


def test_case_is_graded_as_on_a_laptop_and_its_uploads_give_way_to_reports(
    server, lab, small_slide, fragment
):
    order = order_of(uploaded := lab.upload(small_slide), {"path": fragment.name}, None)
    order.slides[2].MergeFrom(wire.OrderedSlide(specimen="S1", stain="p63"))
    *_, case = lab.watch(lab.submit(order).case_id)
    reports, names = {}, {"slide": "slide 0", "accession": "A-1", "specimen": "S0"}
    expected = Grader().grade(small_slide, pipeline="pyramid", names=names, reports=reports.__setitem__)
    assert case.slides[0].outcome.result == case.result.specimens[0].slides[0].result == expected
    assert [one.state for one in case.slides] == [wire.SLIDE_STATE_GRADED] * 2 + [wire.SLIDE_STATE_SKIPPED]
    assert (case.state, case.result.incomplete) == (wire.CASE_STATE_DONE, False)
    files = {name: lab.download(case.case_id, name) for name in case.files}
    assert {name: files[f"slide-1/{name}"] for name in reports} == reports
    assert b'href="./slide-2/report.html"' in files["case.html"]
    assert json.loads(files["fhir.json"])["resourceType"] == "Bundle"
    eventually(lambda: not any(uploaded.upload_id in name for name in server.files()))
    with pytest.raises(errors.NoSuchFileError):
        lab.download(case.case_id, "slide-1/../../cases.sqlite")
    lab.delete(case.case_id)
    eventually(lambda: not any(name.startswith("reports") for name in server.files()))


def test_same_request_is_the_same_case_and_other_content_is_refused(server, lab, fragment, small_slide):
    order = order_of(lab.upload(fragment))
    with ThreadPoolExecutor(6) as pool:
        (case_id,) = {case.case_id for case in pool.map(lambda _: lab.submit(order, "r"), range(6))}
    done, again = lab.wait(case_id), order_of(lab.upload(fragment))
    assert (
        lab.submit(order, "r")
        == lab.submit(again, "r")
        == lab.submit(again, "r")
        == lab.submit(order, "r")
        == done
    )
    for other in (order_of(lab.upload(small_slide)), order_of(order.slides[0].source, accession="A-2")):
        with pytest.raises(errors.ReusedRequestError):
            lab.submit(other, "r")
    assert [case.case_id for case in lab.list()] == [case_id]


def test_bad_orders_are_refused_by_name_and_take_nothing(lab, fragment):
    source = lab.upload(fragment)
    for change, error, words in [
        ({"accession": " "}, errors.BadRequestError, "accession"),
        ({"subject": "x" * 257}, errors.BadRequestError, "subject"),
        ({"pipeline": "none"}, errors.UnknownPipelineError, "choose from"),
        ({"slides": [{}] * 200}, errors.TooLargeError, "200 slides"),
        *(
            (
                {"slides": [{"slide": "b", "specimen": "B", "cores_taken": 1, "stain": "HE", **slide}]},
                error,
                words,
            )
            for slide, error, words in [
                ({}, errors.BadRequestError, r"slides\[1\].*names no slide"),
                ({"source": source}, errors.BadRequestError, "name or source"),
                ({"stain": "H&E recut"}, errors.BadRequestError, "write H&E"),
                ({"cores_taken": 0}, errors.BadRequestError, "cores_taken"),
                ({"specimen": "s0"}, errors.BadRequestError, "spelling"),
                ({"source": {"path": fragment.name, "mpp": 0}}, errors.BadRequestError, "mpp"),
                ({"source": {"path": "../a.svs"}}, errors.PathNotAllowedError, "a.svs"),
                ({"source": {"s3_uri": "s3://other/a.svs"}}, errors.PathNotAllowedError, "slide-bucket"),
                ({"source": {"path": "absent.svs"}}, errors.SlideNotFoundError, "absent"),
                ({"source": {"upload_id": "0" * 32}}, errors.SlideNotFoundError, "upload"),
            ]
        ),
    ]:
        (order := order_of(source)).MergeFrom(wire.Order(**change))
        with pytest.raises(error, match=words):
            lab.submit(order, "r")
    assert not list(lab.list())
    assert lab.wait(lab.submit(order_of(source), "r").case_id).result.finding


def test_case_is_shared_in_its_group_and_does_not_exist_for_another(server, lab, fragment):
    case, spare = lab.wait(lab.submit(order_of(lab.upload(fragment)), "r").case_id), lab.upload(fragment)
    with Cases(server.address, credentials=Credentials(token=server.join(lab.group.upper()))) as colleague:
        assert colleague.get(case.case_id) == case
    stranger = SimpleNamespace(token=server.join("strangers"))
    for method, more in {
        **{name: {} for name in ("GetCase", "WatchCase", "CancelCase", "DeleteCase")},
        "DownloadFile": {"file_name": "case.json"},
        "ReplaceSlide": {"request_id": "x", "slide": "slide 0", "source": {"path": fragment.name}},
    }.items():
        with pytest.raises(errors.CaseNotFoundError):
            raw(server, stranger, method, case_id=case.case_id, **more)
    assert not raw(server, stranger, "ListCases").cases
    with pytest.raises(errors.SlideNotFoundError):
        raw(server, stranger, "SubmitCase", request_id="r", order=order_of(spare))
    with pytest.raises(errors.SlideNotFoundError):
        raw(server, stranger, "GradeSlide", GradingServiceStub, source=spare)
    assert lab.get(case.case_id) == case


def test_failed_slide_is_never_benign_keeps_its_upload_and_can_be_replaced(lab, drawing, fragment, tmp_path):
    source = lab.upload(write_tiff(tmp_path / "a.tiff", drawing[250:600], None))
    case = lab.wait(lab.submit(order_of(source)).case_id)
    assert (case.slides[0].state, case.slides[0].reason) == (wire.SLIDE_STATE_FAILED, "UNKNOWN_RESOLUTION")
    assert (case.result.finding, case.result.incomplete) == (Finding.FINDING_NOT_GRADABLE, True)
    mended = SlideSource(upload_id=source.upload_id, mpp=1)
    assert not lab.replace(case.case_id, "slide 0", mended, "r").HasField("result")
    second = lab.wait(case.case_id)
    assert (second.result.incomplete, lab.replace(case.case_id, "slide 0", mended, "r")) == (False, second)
    lab.replace(case.case_id, "slide 0", lab.upload(fragment))
    (third,) = lab.wait(case.case_id).slides
    assert [scan.outcome for scan in third.replaced] == [case.slides[0].outcome, second.slides[0].outcome]
    hashes = [
        json.loads(lab.download(case.case_id, f"slide-1-scan-{n}/result.json"))["slide_sha256"]
        for n in (2, 3)
    ]
    assert hashes == [scan.outcome.result.slide_sha256 for scan in (second.slides[0], third)]
    assert hashes[0] != hashes[1]


def test_scan_replaced_while_it_runs_never_gives_the_result(server, lab, fragment, small_slide, grader):
    server.tiler.go.clear()
    running(lab, case := lab.submit(order_of(lab.upload(small_slide))))
    lab.replace(case.case_id, "slide 0", lab.upload(fragment))
    server.tiler.go.set()
    (slide,) = lab.wait(case.case_id).slides
    assert slide.outcome.result.slide_sha256 == grader.grade(fragment, pipeline="pyramid").slide_sha256


def test_upload_in_a_case_is_safe_until_cancelling_deletes_it(server, lab, fragment):
    server.tiler.go.clear()
    running(lab, case := lab.submit(order_of(source := lab.upload(fragment), lab.upload(fragment))))
    with pytest.raises(errors.SlideNotFoundError):
        lab.submit(order_of(source))
    with pytest.raises(errors.SlideNotFoundError):
        raw(server, lab, "GradeSlide", GradingServiceStub, source=source)
    cancelled = lab.cancel(case.case_id)
    server.tiler.go.set()
    done = lab.wait(lab.submit(order_of({"path": fragment.name})).case_id)
    assert lab.cancel(case.case_id) == lab.wait(case.case_id) == cancelled
    assert (cancelled.state, cancelled.HasField("result")) == (wire.CASE_STATE_CANCELLED, False)
    eventually(lambda: not any(source.upload_id in name for name in server.files()))
    with pytest.raises(errors.WrongStateError):
        lab.cancel(done.case_id)
    with pytest.raises(errors.WrongStateError):
        lab.replace(case.case_id, "slide 0", SlideSource(path=fragment.name))


def test_full_queue_refuses_with_a_hint_urgent_goes_first_and_lists_miss_no_change(server, lab, fragment):
    def order(**fields):
        return order_of({"path": fragment.name}, **fields)

    server.tiler.go.clear()
    running(lab, first := lab.submit(order()))
    routine = [lab.submit(order()) for _ in range(MAX_QUEUE - 1)]
    with pytest.raises(errors.BusyError) as raised:
        raw(server, lab, "SubmitCase", request_id="r", order=order())
    hint, refusal = RetryInfo(), raised.value.__cause__
    assert any(detail.Unpack(hint) for detail in rpc_status.from_call(refusal).details)
    assert (refusal.code(), hint.retry_delay.seconds > 0) == (grpc.StatusCode.RESOURCE_EXHAUSTED, True)
    urgent = lab.submit(order(urgent=True))
    assert not list(lab.list(state="CASE_STATE_DONE")) + list(lab.list(urgent.update_time))
    server.tiler.go.set()
    eventually(lambda: not list(lab.list(state="CASE_STATE_IN_PROGRESS")))
    seen, token = [], None
    while token != "":
        page = raw(server, lab, "ListCases", updated_after=urgent.update_time, page_size=2, page_token=token)
        seen, token = seen + [case.case_id for case in page.cases], page.next_page_token
    assert seen == [case.case_id for case in (first, urgent, *routine)]


@pytest.mark.parametrize(
    ("error", "times", "reason"),
    [(errors.UnavailableError, 3, ""), (errors.CutOffError, 1, ""), (errors.CutOffError, 9, "GAVE_UP")],
)
def test_outages_are_waited_out_and_crashes_are_counted(
    server, lab, fragment, monkeypatch, error, times, reason
):
    def model(pipeline, real=server.tiler.model):
        with suppress(StopIteration):
            raise error(next(left))
        return real(pipeline)

    left = iter(range(times))
    monkeypatch.setattr(worker, "MAX_CRASHES", 2)
    monkeypatch.setattr(worker, "LONGEST_PAUSE_S", 0.1)
    monkeypatch.setattr(server.tiler, "model", model)
    case = lab.wait(lab.submit(order_of({"path": fragment.name})).case_id)
    assert (case.slides[0].reason, case.result.incomplete) == (reason, bool(reason))
    assert len(list(left)) == (7 if reason else 0)


def test_job_that_the_database_fails_under_is_taken_up_again(lab, fragment, monkeypatch):
    def fail_once():
        monkeypatch.undo()
        raise errors.UnavailableError

    monkeypatch.setattr(worker, "now", fail_once)
    assert not lab.wait(lab.submit(order_of({"path": fragment.name})).case_id).result.incomplete


def test_callers_that_send_nothing_are_refused_or_cut_off(server, lab, monkeypatch):
    monkeypatch.setattr(gate, "IDLE_S", 0.2)
    done = threading.Event()
    with grpc.insecure_channel(server.address) as channel:
        silent = channel.stream_unary("/gleason.v1.CaseService/GetCase")
        calls = [
            silent.future(iter(done.wait, True), 30, [("authorization", f"Bearer {token}")])
            for token in ("x", lab.token)
        ]
        assert [call.code() for call in calls] == [grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.CANCELLED]
        done.set()


def test_command_line_covers_every_call(server, lab, fragment, tmp_path):
    def cli(*arguments, status=0):
        run = gleason(*arguments, "--server", server.address, "--token-file", tmp_path / "token")
        assert run.returncode == status, run.stderr
        return run.stdout + run.stderr

    (tmp_path / "token").write_text(f"{lab.token}\n")
    rows = f"A-1,A,apex,1,{fragment},H&E\nA-2,A,apex,1,absent.svs,H&E\n"
    (tmp_path / "c.csv").write_text(f"accession,specimen,site,cores_taken,slide,stain\n{rows}")
    submit = ["cases", "submit", tmp_path / "c.csv", "--pipeline", "pyramid", "--request-id", "r", "--urgent"]
    assert "A-2 was not accepted: absent.svs" in cli(*submit, status=1)
    (case,) = lab.list()
    assert case.case_id in cli(*submit, status=1)
    assert "For research use" in cli("cases", "watch", case.case_id)
    cli("cases", "download", case.case_id, "--out", tmp_path)
    assert (tmp_path / case.case_id / "slide-1" / "report.html").read_text().startswith("<!")
    assert "A-1  done" in cli("cases", "list", "--state", "done", "--since", "2020-01-01")
    server.tiler.go.clear()
    cli("cases", "replace", case.case_id, fragment, fragment.name, "--on-server")
    cli("cases", "cancel", case.case_id)
    assert json.loads(cli("cases", "get", case.case_id, "--json"))["state"] == "CASE_STATE_CANCELLED"
    cli("cases", "delete", case.case_id)
    assert "no such case" in cli("cases", "get", case.case_id, status=1)
    assert "dense (default)" in cli("pipelines")
