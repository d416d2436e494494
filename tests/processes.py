"""Real processes on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg
import pytest
from making import ROOT
from obstore.store import S3Store
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

GLEASON = Path(sys.executable).with_name("gleason")
PORTS = count(20_000 + os.getpid() % 100 * 100)  # under the range that outgoing connections take theirs from


def require(present, what):
    """Outside CI, a test skips for want of something; in CI it fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def tool(name):
    found = shutil.which(
        name, path=os.pathsep.join(map(str, [ROOT / ".tools" / "bin", GLEASON.parent, os.environ["PATH"]]))
    )
    require(found, f"{name} (see docs/development.md)")
    return found


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def gleason(*arguments, **options):
    return subprocess.run(
        [GLEASON, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(PORTS))):
            return port


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return outcome


def fetch(url, **request):
    """The page, or None if it is not there or not well."""
    with (
        suppress(OSError),
        urllib.request.urlopen(urllib.request.Request(url, **request), timeout=10) as page,
    ):
        return page.read().decode() or "empty"


def promql(query):
    """What the Prometheus on its usual port answers."""
    page = fetch(f"http://127.0.0.1:9090/api/v1/query?{urllib.parse.urlencode({'query': query})}")
    assert page, f"Prometheus refuses {query}"
    return json.loads(page)["data"]["result"]


class Server:
    """A process that can be stopped or killed, and started again. `ready` says when it has started."""

    def __init__(self, command, log, ready=None, **options):
        self.command, self.log, self.options = list(map(str, command)), log, options
        if ready:
            self.ready = ready

    def start(self, wait=True):
        with self.log.open("ab") as file:
            self.process = subprocess.Popen(self.command, stdout=file, stderr=file, **self.options)
        return self.wait() if wait else self

    def wait(self):
        try:
            eventually(lambda: self.process.poll() is not None or self.ready(), 120)
        except BaseException:
            self.kill()
            raise
        assert self.process.poll() is None, self.log.read_text()
        return self

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        """With its children, as a container dies."""
        if self.process.poll() is None:
            for member in self.family():
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        self.process.wait()

    def stop(self, timeout_s=90):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout_s)
        self.kill()
        return self.process.returncode

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Service(Server):
    """`gleason serve` or `gleason tile`, with its log, and by default its store, in `folder`."""

    def __init__(self, command, folder, *arguments, **options):
        self.address, self.http = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
        own = ["--listen", self.address, "--metrics", self.http, "--store", folder]
        log = folder / f"{command}-{self.address[-5:]}.log"
        folder.mkdir(exist_ok=True)
        super().__init__([GLEASON, command, *own, *arguments], log, **options)

    def start(self, wait=True):
        self.starts = len(self.lines(message=f"listening on {self.address}")) if self.log.exists() else 0
        return super().start(wait)

    def ready(self):
        return self.log.read_text().count(f"listening on {self.address}") > self.starts

    def lines(self, **fields):
        lines = (json.loads(line) for line in self.log.read_text().split("\n")[:-1] if line.startswith("{"))
        return [line for line in lines if fields.items() <= line.items()]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(fetch(f"http://{self.http}/metrics"))
        samples = (sample for family in families for sample in family.samples)
        return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())


class Triton(Server):
    def __init__(self, folder, models=ROOT / "model_repository"):
        home, port = Path(os.environ.get("GLEASON_TRITON_HOME", ROOT / ".triton")), free_port()
        require(sys.platform == "linux" and (home / "installed").exists(), "deploy/triton-cpu.sh --install")
        self.address = f"127.0.0.1:{port}"
        super().__init__([ROOT / "deploy" / "triton-cpu.sh", models, port], folder / "triton.log")

    def ready(self):
        with suppress(InferenceServerException), InferenceServerClient(self.address) as client:
            return client.is_server_ready()

    def kill(self):
        """It keeps files in shared memory, which only a clean stop removes."""
        own = set()
        with suppress(psutil.Error):
            own = {
                one.path
                for one in psutil.Process(self.process.pid).memory_maps()
                if "/dev/shm/triton" in one.path
            }
        super().kill()
        for path in own:
            Path(path).unlink(missing_ok=True)


class Postgres(Server):
    def __init__(self, folder, port=None, password=None):
        self.port, self.password, data = port or free_port(), password or "test-secret", folder / "postgres"
        (folder / "password").write_text(self.password)
        user = ["unshare", "--map-user=1000"] if os.geteuid() == 0 else []  # it will not run as root
        run(
            *user,
            tool("initdb"),
            "--no-sync",
            "--auth=scram-sha-256",
            f"--pwfile={folder}/password",
            "--username=gleason",
            data,
        )
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([*user, tool("postgres"), "-D", data, *listen], folder / "postgres.log")

    def url(self, name="postgres"):
        return f"postgresql://gleason:{self.password}@127.0.0.1:{self.port}/{name}"

    def ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def new_database(self, name=None):
        with psycopg.connect(self.url(), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {(name := name or f'd{uuid.uuid4().hex}')}")
        return self.url(name)


class S3(Server):
    """SeaweedFS."""

    def __init__(self, folder):
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        self.url, self.filer = (f"http://127.0.0.1:{ports[f'{part}.port']}" for part in ("s3", "filer"))
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_REGION": "us-east-1",
        }
        (data := folder / "s3").mkdir()
        flags = [
            *(f"-{name}={port}" for name, port in ports.items()),
            "-volume.max=200",
            "-master.volumeSizeLimitMB=64",
        ]
        command = [
            tool("weed"),
            "server",
            "-s3",
            f"-dir={data}",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            *flags,
        ]
        super().__init__(
            [*command, "-master.telemetry=false", "-s3.port.iceberg=0"],
            folder / "s3.log",
            env=os.environ | self.environment,
        )

    def ready(self):
        return fetch(f"{self.url}/healthz") and fetch(
            f"{self.filer}/buckets/gleason/ready", data=b"1", method="PUT"
        )

    def new_folder(self):
        return f"s3://gleason/{uuid.uuid4().hex}"

    def files(self, folder):
        bucket, _, prefix = folder.removeprefix("s3://").partition("/")
        store = S3Store(bucket, config=self.environment, client_options={"allow_http": True})
        return [one["path"] for one in store.list(prefix).collect()]
