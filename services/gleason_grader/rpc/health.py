"""Whether a server can do its work: over gRPC, and over HTTP beside the metrics."""

import logging
import socket
import socketserver
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import prometheus_client
from grpc_health.v1.health import HealthServicer
from grpc_health.v1.health_pb2 import HealthCheckResponse
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from gleason_grader import stages
from gleason_grader.errors import BadRequestError, GleasonError
from gleason_grader.rpc.addresses import split

CHECK_EVERY_S = 2
READY = prometheus_client.Gauge("gleason_ready", "Whether what this service needs answers.", ["dependency"])
log = logging.getLogger(__name__)


class Stages(Collector):
    def collect(self) -> Iterator[CounterMetricFamily]:
        family = CounterMetricFamily("gleason_stage_seconds", "Time, summed over threads.", labels=["stage"])
        for name, seconds in list(stages.SECONDS.items()):
            family.add_metric([name], seconds)
        yield family


prometheus_client.REGISTRY.register(Stages())


class Health:
    def __init__(
        self, checks: Mapping[str, Callable[[], object]], needs: Mapping[str, Sequence[str]]
    ) -> None:
        """A check raises while its dependency is down. Each service `needs` some; the server, all."""
        self.servicer, self.stopping = HealthServicer(), threading.Event()
        self._checks, self._needs = checks, {**needs, "": list(checks)}
        self._problems = dict.fromkeys(checks, "")
        self.update()

    def update(self) -> None:
        for name, check in self._checks.items():
            try:
                check()
                problem = ""
            except Exception as error:
                problem = str(error) if isinstance(error, GleasonError) else type(error).__name__
            if problem != self._problems[name]:
                log.warning("%s: %s", name, problem or "ready again")
            self._problems[name] = problem
            READY.labels(name).set(not problem)
        for service in self._needs:
            down = self.problems(service)
            self.servicer.set(
                service, HealthCheckResponse.NOT_SERVING if down else HealthCheckResponse.SERVING
            )

    def watch(self) -> None:
        while not self.stopping.wait(CHECK_EVERY_S):
            self.update()

    def problems(self, service: str) -> list[str]:
        down = [name for name in self._needs[service] if self._problems[name]]
        return down + ["stopping"] * self.stopping.is_set()

    @contextmanager
    def over_http(self, address: str) -> Iterator[None]:
        """/metrics, /healthz, /readyz and /readyz/SERVICE. Kubernetes cannot probe gRPC through TLS."""
        metrics, (host, port) = prometheus_client.make_wsgi_app(), split(address)

        def app(request: dict[str, Any], respond: Any) -> Iterable[bytes]:
            page, _, service = request["PATH_INFO"].strip("/").partition("/")
            if page not in ("healthz", "readyz"):
                return metrics(request, respond)  # type: ignore[no-any-return]
            down = (self.problems(service) if service in self._needs else ["no such service"]) * (
                page == "readyz"
            )
            respond("503 Service Unavailable" if down else "200 OK", [("Content-Type", "text/plain")])
            return [(", ".join(down) or "ok").encode()]

        class Server(socketserver.ThreadingMixIn, WSGIServer):
            daemon_threads, address_family = True, socket.AF_INET6 if ":" in host else socket.AF_INET

        try:
            server = make_server(host, port, app, Server, Quiet)
        except OSError as error:
            raise BadRequestError(f"cannot listen on {address}; choose a free port with --metrics") from error
        with server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()


class Quiet(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: object) -> None:
        pass
