"""Errors across gRPC: a canonical code and a reason on the wire, the same exception on both sides."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from gleason_grader.errors import BusyError, CancelledError, DeadlineError, GleasonError, UnavailableError

DOMAIN = "gleason.v1"
BY_REASON = {kind.reason: kind for kind in GleasonError.__subclasses__()}
RETRY_AFTER_S = {"BUSY": 2, "UNAVAILABLE": 5, "STORE_FULL": 60}
log = logging.getLogger(__name__)


def to_status(error: Exception) -> tuple[grpc.Status, str]:
    """The status to end a call with, and its reason."""
    if isinstance(error, grpc.RpcError):  # raised by the request stream
        error = CancelledError("the caller broke off")
    if not isinstance(error, GleasonError):
        error = unexpected(error)
    status = status_pb2.Status(code=grpc.StatusCode[error.status].value[0], message=str(error))
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain=DOMAIN))
    if retry_s := RETRY_AFTER_S.get(error.reason):
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": retry_s}))
    return rpc_status.to_status(status), error.reason


def unexpected(error: Exception) -> GleasonError:
    """Log a fault of ours, and say no more of it to the caller."""
    log.error("unexpected error", exc_info=error)
    return GleasonError("internal error; see the server's log")


@contextmanager
def calling(service: str) -> Iterator[None]:
    """Raise a failed call's error as the service raised it."""
    try:
        yield
    except grpc.RpcError as error:
        status, info = rpc_status.from_call(error), error_details_pb2.ErrorInfo()
        if status and any(detail.Unpack(info) for detail in status.details):
            raise BY_REASON.get(info.reason, GleasonError)(status.message) from error
        raise {
            grpc.StatusCode.UNAVAILABLE: UnavailableError(
                f"cannot reach {service}; check that it is running, and the TLS settings of both sides"
            ),
            grpc.StatusCode.RESOURCE_EXHAUSTED: BusyError(f"{service} is busy; try again later"),
            grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineError(f"{service} did not answer in time"),
            grpc.StatusCode.CANCELLED: CancelledError("the call was cancelled"),
        }.get(error.code(), GleasonError(f"{service} failed: {error.details()}")) from error
