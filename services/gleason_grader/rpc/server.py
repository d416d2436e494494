"""A gRPC server with health, reflection, admission and metrics."""

import ipaddress
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import prometheus_client
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from gleason_grader.errors import BadRequestError, BusyError, CancelledError
from gleason_grader.rpc.status import to_status

MAX_SLIDES = 8  # in work at once, for each method
SPARE_THREADS = 16  # so that health checks and refusals answer under load
DRAIN_S = 60

REQUESTS = prometheus_client.Counter("gleason_requests", "Calls that ended.", ["method", "reason"])
IN_FLIGHT = prometheus_client.Gauge("gleason_requests_in_flight", "Calls in work.", ["method"])
SECONDS = prometheus_client.Histogram(
    "gleason_request_seconds", "Time of a call.", ["method"], buckets=(0.25, 1, 2.5, 5, 10, 30, 60, 180, 600)
)
log = logging.getLogger(__name__)


class Gate:
    """Admits a bounded number of calls to one method, measures them, and turns errors into statuses."""

    def __init__(self, method: str, capacity: int = MAX_SLIDES) -> None:
        self._method, self._room = method, threading.BoundedSemaphore(capacity)

    @contextmanager
    def __call__(self, context: grpc.ServicerContext) -> Iterator[None]:
        start, reason = time.monotonic(), "OK"
        admitted = self._room.acquire(blocking=False)
        try:
            if not admitted:
                raise BusyError("the server is busy; try again shortly")
            with IN_FLIGHT.labels(self._method).track_inprogress():
                yield
        except GeneratorExit:  # gRPC drops the reply stream on cancellation, and at the deadline
            reason = CancelledError.reason
            raise
        except Exception as error:
            status, reason = to_status(error)
            context.abort_with_status(status)
        finally:
            if admitted:
                self._room.release()
                SECONDS.labels(self._method).observe(time.monotonic() - start)
            REQUESTS.labels(self._method, reason).inc()
            log.info("%s %s %.2f s", self._method, reason, time.monotonic() - start)


@contextmanager
def serving(service: str, register: Callable[[grpc.Server], None], listen: str) -> Iterator[str]:
    """Serve for the length of the block, and then let running calls finish. Yields the bound address."""
    # With port reuse, a second server on the same port would silently take half the calls.
    server = grpc.server(
        ThreadPoolExecutor(3 * MAX_SLIDES + SPARE_THREADS), options=[("grpc.so_reuseport", 0)]
    )
    register(server)
    checks = health.HealthServicer()
    checks.set(service, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([service, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    try:
        port = server.add_insecure_port(
            listen.replace("localhost:", "127.0.0.1:")
        )  # not just any one of its addresses
    except RuntimeError as error:
        raise BadRequestError(f"cannot listen on {listen}; choose a free port with --listen") from error
    server.start()
    try:
        yield f"{listen.rpartition(':')[0]}:{port}"
    finally:
        checks.enter_graceful_shutdown()
        server.stop(DRAIN_S).wait()


def run(
    service: str, register: Callable[[grpc.Server], None], listen: str, metrics: str | None, mesh: bool
) -> None:
    """Serve until SIGTERM or SIGINT."""
    if not mesh and not _is_loopback(_split(listen)[0]):
        raise BadRequestError(
            "this server has no TLS or authentication of its own, so it listens only on loopback; "
            "pass --behind-mesh if a service mesh provides both"
        )
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    if metrics:
        host, port = _split(metrics)
        try:
            prometheus_client.start_http_server(port, host)
        except OSError as error:
            raise BadRequestError(f"cannot listen on {metrics}; choose a free port with --metrics") from error
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with serving(service, register, listen) as address:
        log.info("%s is listening on %s", service, address)
        stop.wait()


def _split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise BadRequestError(f"{address} is not an address; write it as HOST:PORT")
    return host.strip("[]"), int(port)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
