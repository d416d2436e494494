"""The package as users install it."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from making import ROOT
from processes import run, tool

from proto.generate import STUBS, generate


def test_api_passes_buf_lint():
    assert run(tool("buf"), "lint", cwd=ROOT / "proto") == ""


def test_generated_stubs_are_current(tmp_path):
    generate(tmp_path)
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {
        p.name: p.read_text() for p in STUBS.glob("*_pb2*")
    }


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_elsewhere_it_grades_with_no_torch_and_no_network(tmp_path, biopsy, needs, origin):
    offline = ["unshare", "--net", "--map-root-user"]
    needs(shutil.which("unshare") and subprocess.run([*offline, "true"]).returncode == 0, "unshare --net")
    uv, python = [sys.executable, "-m", "uv"], tmp_path / "venv" / "bin" / "python"
    run(*uv, "venv", "--python", sys.executable, tmp_path / "venv")
    if origin == "wheel":
        run(*uv, "build", "--out-dir", tmp_path, ROOT)
    source = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    run(*uv, "pip", "install", "--python", python, "--constraint", ROOT / "constraints.txt", source)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))
    home = tmp_path / "home"
    home.mkdir()
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    output = run(
        *offline, python.with_name("gleason"), "grade", "--json", biopsy, cwd=tmp_path, env=environment
    )
    assert json.loads(output)["finding"] == "FINDING_CARCINOMA"
    assert not list(home.iterdir())  # ONNX Runtime's telemetry would leave its queue here
