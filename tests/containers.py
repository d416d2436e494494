"""A container's command, environment, mounts and ports, with local programs in place of its image."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from functools import wraps
from pathlib import Path

from making import ROOT
from processes import GLEASON, Server, require, run, tool

PROGRAMS = {
    "gleason": [GLEASON],
    "tritonserver": [ROOT / "deploy" / "triton-cpu.sh", "--"],
}
OWN_NETWORK = ["unshare", "--net", "--mount", "--map-root-user"]


def isolated(test):
    """Run the test again in a network of its own, which has only loopback, and every port free."""

    @wraps(test)
    def outside(**fixtures):
        if os.environ.get("GLEASON_TEST_ISOLATED"):
            with socket.socket() as handle:  # `ip link set lo up`
                fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 1))
            return test(**fixtures)
        require(subprocess.run([*OWN_NETWORK, "true"]).returncode == 0, "unshare --net")
        name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        again = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "--basetemp",
            fixtures["tmp_path"] / "inside",
            name,
        ]
        for needed in ("bwrap", "helm", "docker-compose", "prometheus", "weed", "postgres"):
            tool(needed)
        assert "1 passed" in run(
            *OWN_NETWORK, *again, cwd=ROOT, env=os.environ | {"GLEASON_TEST_ISOLATED": "1"}
        )
        return None

    return outside


def name_hosts(folder, *names):
    (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(names)}\n")
    run("mount", "--bind", folder / "hosts", "/etc/hosts")


def container(command, environment, mounts, log, ready=None):
    """`mounts` are (source, target, read-only). All else is read-only, as in the chart."""
    assert os.environ.get("GLEASON_TEST_ISOLATED"), "it listens on every address"
    box = [tool("bwrap"), "--die-with-parent", "--dev", "/dev", "--bind", "/proc", "/proc"]
    for top in set(Path("/").iterdir()) - {Path(name) for name in ("/dev", "/proc", "/mnt", "/tmp")}:
        box += ["--ro-bind-try", top, top]
    for source, target, read_only in [*mounts, (ROOT, ROOT, True)]:
        box += ["--ro-bind" if read_only else "--bind", source, target]
    program = PROGRAMS.get(command[0]) or [tool(command[0])]
    env = {"PATH": os.environ["PATH"], **environment}
    return Server([*box, "--remount-ro", "/", "--chdir", "/", *program, *command[1:]], log, ready, env=env)


def finished(box):
    """The output of a container that must end well."""
    return run(*box.command, **box.options)
