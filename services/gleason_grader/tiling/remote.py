"""Tiling on other processes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from queue import SimpleQueue

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from gleason_grader.errors import CutOffError, UnauthenticatedError, UnavailableError
from gleason_grader.rpc.channel import Channel, Credentials
from gleason_grader.rpc.logs import TRACE_HEADER
from gleason_grader.rpc.status import calling
from gleason_grader.slides.layout import Box
from gleason_grader.tiling.service import Reading
from gleason_grader.tiling.stream import Stream
from gleason_grader.v1.grading_pb2 import SlideSource
from gleason_grader.v1.tiling_pb2 import CheckSourceRequest, ReadSlideRequest
from gleason_grader.v1.tiling_pb2_grpc import TilingServiceStub

SLIDE_S, CHECK_S = 4 * 3600, 30
CUT_OFF = "the tiling service stopped in the middle of the slide; try again"


class RemoteTiling:
    def __init__(self, address: str, credentials: Credentials | None = None) -> None:
        self._channel = Channel(address, credentials, "the tiling service")
        self._stub = TilingServiceStub(self._channel.grpc)

    @contextmanager
    def read(
        self, source: SlideSource, pipeline: str, context: grpc.ServicerContext | None
    ) -> Iterator[Reading]:
        requests = SimpleQueue[ReadSlideRequest | None]()
        requests.put(ReadSlideRequest(source=source, pipeline=pipeline))
        timeout_s = min(SLIDE_S, context.time_remaining()) if context else SLIDE_S
        call = self._stub.ReadSlide(iter(requests.get, None), timeout_s, self._channel.metadata())
        if context and not context.add_callback(call.cancel):
            call.cancel()

        def stream() -> Stream:
            for message in call:
                yield message
                if message.HasField("trailer"):
                    return

        def pictures(regions: Sequence[tuple[Box, float]]) -> list[bytes]:
            requests.put(ReadSlideRequest(regions=[{**asdict(box), "mpp": mpp} for box, mpp in regions]))
            if len(jpegs := [reply.jpeg for reply in islice(call, len(regions))]) < len(regions):
                raise CutOffError(CUT_OFF)
            return jpegs

        try:
            with self._calling():
                try:
                    yield stream(), pictures
                except grpc.RpcError as error:
                    admitted = TRACE_HEADER in dict(call.initial_metadata() or ())
                    if (
                        admitted
                        and error.code() == grpc.StatusCode.UNAVAILABLE
                        and not error.trailing_metadata()
                    ):
                        raise CutOffError(CUT_OFF) from error
                    raise
        except BaseException:
            call.cancel()
            raise
        finally:
            requests.put(None)
            call.code()  # wait for the end, so that the server counts it as one

    def check_source(self, source: SlideSource) -> None:
        with self._calling():
            self._stub.CheckSource(CheckSourceRequest(source=source), CHECK_S, self._channel.metadata())

    def check_ready(self) -> None:
        with self._calling():
            status = HealthStub(self._channel.grpc).Check(HealthCheckRequest(), timeout=5).status
        if status != HealthCheckResponse.SERVING:
            raise UnavailableError("the tiling service is not ready; check Triton")

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            with calling(self._channel.name):
                yield
        except UnauthenticatedError as error:  # which is no fault of grading's own caller
            raise UnavailableError("tiling refuses the credentials of grading; tell the operator") from error
