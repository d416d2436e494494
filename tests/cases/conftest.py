import os
import signal
from contextlib import ExitStack, contextmanager

import pytest
from making import write_tiff
from processes import S3, Postgres, Service, Triton, eventually, fetch

from gleason_grader import Cases


class Cluster:
    """Two grading and two tiling replicas, with PostgreSQL, S3 and Triton of their own."""

    def __init__(self, folder, stack):
        self.folder, self.scratch = folder, folder / "scratch"
        self.scratch.mkdir()
        self.postgres, self.s3, self.triton = (
            stack.enter_context(kind(folder)) for kind in (Postgres, S3, Triton)
        )
        self.database, self.store = self.postgres.new_database(), self.s3.new_folder()
        env = os.environ | self.s3.environment | {"TMPDIR": str(self.scratch)}
        tile = ["--store", self.store, "--triton", self.triton.address]
        self.tiling = [Service("tile", folder, *tile, env=env) for _ in range(2)]
        serve = [
            "--store",
            self.store,
            "--database",
            self.database,
            "--tiling",
            targets(self.tiling),
            "--max-queue",
            40,
        ]
        self.grading = [Service("serve", folder, *serve, env=env) for _ in range(2)]
        self.services = self.tiling + self.grading
        for service in self.services:
            stack.push(service.start(wait=False))
        for service in self.services:
            service.wait()
        eventually(lambda: all(fetch(f"http://{one.http}/readyz") for one in self.services))
        self.client = stack.enter_context(Cases(targets(self.grading), timeout_s=120))

    @contextmanager
    def held(self):
        """Whatever reaches Triton stays in work."""
        (process := self.triton.process).send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)


def targets(services):
    return "ipv4:" + ",".join(one.address for one in services)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture(scope="session")
def scans(tmp_path_factory, drawing):
    """Any number of small slides, no two alike."""
    folder = tmp_path_factory.mktemp("scans")

    def scan(number):
        y, x = divmod(number, 40)
        return write_tiff(folder / f"{number}.tiff", drawing[250 + 5 * y :][:330, 9 * x :][:, :330])

    return scan
