"""What every call passes through: authentication, admission, statuses, metrics and the audit log."""

import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import grpc
from prometheus_client import Counter, Gauge, Histogram

from gleason_grader.errors import BadRequestError, BusyError, CancelledError
from gleason_grader.rpc.access import CALLER, Access
from gleason_grader.rpc.logs import TRACE, TRACE_HEADER, audit, note
from gleason_grader.rpc.status import to_status

IDLE_S = 120  # a caller that sends nothing for this long loses its place
BUCKETS_S = (0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 180, 600)
REQUESTS = Counter("gleason_requests", "Calls that ended.", ["method", "reason"])
IN_FLIGHT = Gauge("gleason_requests_in_flight", "Calls in work.", ["method"])
SECONDS = Histogram("gleason_request_seconds", "Time of a call.", ["method"], buckets=BUCKETS_S)
TOUCHED = ContextVar[dict[str, object]]("touched")  # the ids of what this call is about, for the audit log
# These start at zero, since Prometheus sees no increase in a counter that first appears as one.
WATCHED = ("OK", "BUSY", "STORE_FULL", "INTERNAL", "UNAUTHENTICATED")
RANDOM_ID = re.compile(r"[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Gate(grpc.ServerInterceptor):
    def __init__(self, access: Access, capacities: Mapping[str, int]) -> None:
        """`capacities` says how many calls of each method may be in work. Health checks have no limit."""
        self._access = access
        self._rooms = {method: threading.BoundedSemaphore(most) for method, most in capacities.items()}
        for method in capacities:
            for reason in WATCHED:
                REQUESTS.labels(method, reason)
            IN_FLIGHT.labels(method)

    def intercept_service(self, continuation: Callable[[Any], Any], handler_call_details: Any) -> Any:
        handler, method = continuation(handler_call_details), handler_call_details.method.rpartition("/")[2]
        if not handler or handler_call_details.method.startswith("/grpc.health.v1."):
            return handler
        behaviour = (
            handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream
        )

        # Every request is taken as a stream. Otherwise gRPC would wait for its message before the gate.
        def work(requests: Iterator[object], context: grpc.ServicerContext) -> Any:
            timed = _timed(requests, context)
            request = timed if handler.request_streaming else next(timed, None)
            if request is None:
                raise BadRequestError("the call has no request message")
            return behaviour(request, context)

        def unary(requests: Iterator[object], context: grpc.ServicerContext) -> object:
            with self._passing(method, context):
                return work(requests, context)

        def stream(requests: Iterator[object], context: grpc.ServicerContext) -> Iterator[object]:
            with self._passing(method, context):
                yield from work(requests, context)

        codecs = handler.request_deserializer, handler.response_serializer
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(stream, *codecs)
        return grpc.stream_unary_rpc_method_handler(unary, *codecs)

    @contextmanager
    def _passing(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        headers = {key: str(value) for key, value in context.invocation_metadata()}
        given = headers.get(TRACE_HEADER, "")  # any other text could name a patient
        TRACE.set(given if RANDOM_ID.fullmatch(given) else uuid.uuid4().hex)
        TOUCHED.set(touched := dict[str, object]())
        start, reason = time.monotonic(), "OK"
        try:
            CALLER.set(caller := self._access.identify(context, headers.get("authorization", "")))
            touched |= {"caller": caller.name, "group": caller.group}
            if not self._rooms[method].acquire(blocking=False):
                raise BusyError("the server is busy; try again shortly")
            try:
                with IN_FLIGHT.labels(method).track_inprogress(), SECONDS.labels(method).time():
                    context.send_initial_metadata(((TRACE_HEADER, TRACE.get()),))  # also says "admitted"
                    yield
            finally:
                self._rooms[method].release()
        except GeneratorExit:  # gRPC drops the reply stream on cancellation, and at the deadline
            reason = CancelledError.reason
            raise
        except Exception as error:
            status, reason = to_status(error)
            context.abort_with_status(status)
        finally:
            REQUESTS.labels(method, reason).inc()
            seconds = round(time.monotonic() - start, 3)
            note(audit, method, outcome=reason, peer=context.peer(), seconds=seconds, **touched)


def _timed(requests: Iterator[object], context: grpc.ServicerContext) -> Iterator[object]:
    while True:
        (watchdog := threading.Timer(IDLE_S, context.cancel)).start()
        try:
            request = next(requests, None)
        finally:
            watchdog.cancel()
        if request is None:
            return
        yield request
