"""The grading service over gRPC, with tiling in its process or behind a second server."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from making import HeldTiler, write_dicom, write_tiff
from processes import eventually, free_port
from prometheus_client import REGISTRY

from gleason_grader import Grader, errors
from gleason_grader.grading.service import GradingService
from gleason_grader.rpc.access import Access
from gleason_grader.rpc.server import MAX_SLIDES, serving
from gleason_grader.rpc.status import calling
from gleason_grader.storage.database import Database, sqlite_in
from gleason_grader.storage.folder import Folder
from gleason_grader.storage.holdings import Holdings
from gleason_grader.storage.sources import Sources
from gleason_grader.tiling.remote import RemoteTiling
from gleason_grader.tiling.service import LocalTiling, TilingService
from gleason_grader.tiling.tiler import Tiler
from gleason_grader.v1.grading_pb2 import GradeSlideRequest, UploadSlideRequest
from gleason_grader.v1.grading_pb2_grpc import GradingServiceStub

Code = grpc.StatusCode


def holdings_in(folder):
    return Holdings(Database(sqlite_in(folder)), Folder(folder), 2**30)


@pytest.fixture(params=["one process", "two servers"])
def server(request, tmp_path, small_slide):
    holdings, tiler = holdings_in(tmp_path / "store"), HeldTiler()
    with ExitStack() as stack:
        tiling = LocalTiling(tiler, Sources(holdings.store, [small_slide.parent, tmp_path]))
        if request.param == "two servers":
            tiling = RemoteTiling(
                stack.enter_context(serving([TilingService(tiling)], "127.0.0.1:0", Access()))
            )
        address = stack.enter_context(serving([GradingService(tiling, holdings)], "127.0.0.1:0", Access()))
        channel = stack.enter_context(grpc.insecure_channel(address))
        yield SimpleNamespace(
            address=address,
            channel=channel,
            stub=GradingServiceStub(channel),
            uploads=tmp_path / "store" / "uploads",
            tiler=tiler,
        )
        tiler.go.set()


def by_path(path="small.tiff", pipeline="pyramid", **source):
    return GradeSlideRequest(source={"path": str(path), **source}, pipeline=pipeline)


def in_flight():
    methods = ("GradeSlide", "ReadSlide", "UploadSlide")
    return sum(REGISTRY.get_sample_value("gleason_requests_in_flight", {"method": m}) or 0 for m in methods)


def test_path_and_upload_give_the_embedded_result(server, small_slide):
    expected = Grader().grade(small_slide, pipeline="pyramid")
    *progress, last = server.stub.GradeSlide(by_path(small_slide))
    shares = [update.progress.done_share for update in progress]
    assert last.result == expected
    assert (shares[0], shares[-1], sorted(shares)) == (0, 1, shares)
    with Grader(server.address) as remote:
        assert remote.grade(small_slide, pipeline="pyramid") == expected
    eventually(lambda: not list(server.uploads.iterdir()))


def test_errors_have_canonical_codes_and_reasons(server, tmp_path, drawing):
    (tmp_path / "junk.svs").write_bytes(b"junk")
    for request, code, error in [
        (GradeSlideRequest(), Code.INVALID_ARGUMENT, errors.BadRequestError),
        (by_path(mpp=-1), Code.INVALID_ARGUMENT, errors.BadRequestError),
        (by_path("absent.tiff"), Code.NOT_FOUND, errors.SlideNotFoundError),
        (GradeSlideRequest(source={"upload_id": "../.."}), Code.NOT_FOUND, errors.SlideNotFoundError),
        (by_path(pipeline="none"), Code.NOT_FOUND, errors.UnknownPipelineError),
        (by_path(tmp_path.parent / "a.svs"), Code.PERMISSION_DENIED, errors.PathNotAllowedError),
        (by_path(tmp_path / "junk.svs"), Code.INVALID_ARGUMENT, errors.UnreadableSlideError),
        (
            by_path(write_tiff(tmp_path / "a.tiff", drawing, None)),
            Code.INVALID_ARGUMENT,
            errors.UnknownResolutionError,
        ),
    ]:
        with pytest.raises(error) as raised, calling("the server"):
            list(server.stub.GradeSlide(request))
        assert raised.value.__cause__.code() == code


@pytest.mark.parametrize("code", [Code.CANCELLED, Code.DEADLINE_EXCEEDED])
def test_cancellation_and_deadline_stop_the_work(server, code):
    list(server.stub.GradeSlide(by_path()))
    whole, server.tiler.batches = server.tiler.batches, 0
    server.tiler.go.clear()
    call = server.stub.GradeSlide(by_path(), timeout=None if code == Code.CANCELLED else 1)
    if code == Code.CANCELLED:
        next(call)
        call.cancel()
    with pytest.raises(grpc.RpcError) as raised:
        list(call)
    assert raised.value.code() == code
    server.tiler.go.set()
    eventually(lambda: in_flight() == 0)
    assert server.tiler.batches < whole / 2


def test_broken_off_upload_leaves_nothing(server):
    done = threading.Event()

    def chunks():
        yield UploadSlideRequest(file_name="a.svs", chunk=b"1")
        done.wait(60)

    call = server.stub.UploadSlide.future(chunks())
    eventually(lambda: list(server.uploads.rglob("a.svs")))
    call.cancel()
    done.set()
    eventually(lambda: not list(server.uploads.iterdir()))


def test_full_server_refuses_stays_healthy_and_the_client_waits(server, small_slide):
    def refusals():
        return REGISTRY.get_sample_value("gleason_requests_total", {"method": "GradeSlide", "reason": "BUSY"})

    server.tiler.go.clear()
    calls = [server.stub.GradeSlide(by_path()) for _ in range(MAX_SLIDES)]
    for call in calls:
        next(call)
    with pytest.raises(grpc.RpcError) as raised:
        list(server.stub.GradeSlide(by_path()))
    assert raised.value.code() == Code.RESOURCE_EXHAUSTED
    check = health_pb2_grpc.HealthStub(server.channel).Check(
        health_pb2.HealthCheckRequest(service=GradingService.name)
    )
    assert check.status == health_pb2.HealthCheckResponse.SERVING
    with ThreadPoolExecutor() as pool, Grader(server.address) as remote:
        before, waiting = refusals(), pool.submit(remote.grade, small_slide, pipeline="pyramid")
        eventually(lambda: refusals() > before)
        for call in calls:
            call.cancel()
        server.tiler.go.set()
        assert waiting.result().tissue_area_mm2 > 0


def test_reflection_describes_the_api(server):
    database = ProtoReflectionDescriptorDatabase(server.channel)
    assert GradingService.name in database.get_services()
    assert database.FindFileContainingSymbol(GradingService.name).name == "gleason/v1/grading.proto"


@pytest.mark.parametrize("down", ["tiling", "Triton"])
def test_service_behind_it_being_down_is_unavailable_and_keeps_the_upload(tmp_path, small_slide, down):
    holdings, nowhere = holdings_in(tmp_path), f"127.0.0.1:{free_port()}"
    tiling = (
        RemoteTiling(nowhere) if down == "tiling" else LocalTiling(Tiler(nowhere), Sources(holdings.store))
    )
    with (
        serving([GradingService(tiling, holdings)], "127.0.0.1:0", Access()) as address,
        Grader(address) as remote,
        pytest.raises(errors.UnavailableError, match=down),
    ):
        remote.grade(small_slide)
    assert len(list(tmp_path.glob("uploads/*"))) == 1


def test_slide_of_several_files_is_uploaded_whole(server, tmp_path, drawing, grader):
    write_dicom(tmp_path / "series", drawing[:400])
    with Grader(server.address) as remote:
        assert remote.grade(tmp_path / "series", pipeline="pyramid") == grader.grade(
            tmp_path / "series", pipeline="pyramid"
        )
        assert remote.pipeline_sha256() == grader.pipeline_sha256()
