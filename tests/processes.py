"""Real processes on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

GLEASON = Path(sys.executable).with_name("gleason")


def gleason(*arguments, **options):
    return subprocess.run(
        [GLEASON, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


@contextmanager
def running(command, log):
    with (
        log.open("ab") as file,
        subprocess.Popen(list(map(str, command)), stdout=file, stderr=file) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()


@contextmanager
def service(command, folder, *arguments):
    """`gleason serve` or `gleason tile`, with its store and log in `folder`. Yields its address."""
    address, log = f"127.0.0.1:{free_port()}", folder / f"{command}.log"
    with running([GLEASON, command, "--listen", address, "--store", folder, *arguments], log) as process:
        eventually(lambda: process.poll() is not None or f"listening on {address}" in log.read_text())
        assert process.poll() is None, log.read_text()
        with grpc.insecure_channel(address) as channel:
            grpc.channel_ready_future(channel).result(30)
        yield address


def wait_for_triton(address, process):
    def ready():
        assert process.poll() is None, "Triton ended"
        with suppress(InferenceServerException), InferenceServerClient(address) as client:
            return client.is_server_ready()

    eventually(ready, 120)
