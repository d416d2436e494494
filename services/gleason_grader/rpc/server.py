"""A gRPC server with health and reflection, that drains when it is told to stop."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Protocol

import grpc
from grpc_health.v1 import health_pb2_grpc
from grpc_health.v1.health import SERVICE_NAME as HEALTH
from grpc_reflection.v1alpha import reflection

from gleason_grader.errors import BadRequestError
from gleason_grader.rpc.access import Access
from gleason_grader.rpc.channel import KEEPALIVE
from gleason_grader.rpc.gate import Gate
from gleason_grader.rpc.health import Health

MAX_SLIDES = 8  # in work at once, for each method that takes a slide
SPARE_THREADS = 16  # so that health checks and refusals answer under load
MAX_CALLS = 2_000  # beyond these, gRPC itself refuses, before a call takes any memory
DRAIN_S = 60
OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server on the port would silently take half the calls
    ("grpc.max_connection_age_ms", 60_000),  # callers then look the name up again, and find new replicas
    *KEEPALIVE,
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),  # or it hangs up on a caller that pings
    ("grpc.http2.bdp_probe", 0),  # or each upload that waits to be refused could buffer many MiB
    ("grpc.http2.lookahead_bytes", 2**20),
]
log = logging.getLogger(__name__)


class Service(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def capacities(self) -> Mapping[str, int]:
        """How many calls of each method may be in work."""

    @property
    def checks(self) -> Mapping[str, Callable[[], object]]:
        """By dependency. Each raises while that is down."""

    def register(self, server: grpc.Server) -> None: ...


@contextmanager
def serving(
    services: Sequence[Service], listen: str, access: Access, metrics: str | None = None
) -> Iterator[str]:
    """Serve for the length of the block, and then let running calls finish. Yields the bound address."""
    access.check(listen)
    capacities = {"ServerReflectionInfo": 4} | {m: n for one in services for m, n in one.capacities.items()}
    server = grpc.server(
        ThreadPoolExecutor(sum(capacities.values()) + SPARE_THREADS),
        interceptors=[Gate(access, capacities)],
        options=OPTIONS,
        maximum_concurrent_rpcs=MAX_CALLS,
    )
    health = Health(
        {name: check for one in services for name, check in one.checks.items()},
        {one.name: list(one.checks) for one in services},
    )
    for service in services:
        service.register(server)
    health_pb2_grpc.add_HealthServicer_to_server(health.servicer, server)
    reflection.enable_server_reflection(
        [*(s.name for s in services), HEALTH, reflection.SERVICE_NAME], server
    )
    address = listen.replace("localhost:", "127.0.0.1:")  # not just any one of its addresses
    try:
        if access.cert:
            port = server.add_secure_port(address, access.server_credentials())
        else:
            port = server.add_insecure_port(address)
    except RuntimeError as error:
        raise BadRequestError(
            f"cannot listen on {listen}; choose a free port with --listen, and check that --key fits --cert"
        ) from error
    with health.over_http(metrics) if metrics else nullcontext():
        threading.Thread(target=health.watch, daemon=True).start()
        server.start()
        try:
            yield f"{listen.rpartition(':')[0]}:{port}"
        finally:
            health.stopping.set()
            health.servicer.enter_graceful_shutdown()
            server.stop(DRAIN_S).wait()


def wait_for_signal(address: str) -> None:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    log.info("listening on %s", address)
    stop.wait()
    log.info("draining")
