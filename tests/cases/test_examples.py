"""The integrator's page, as written."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from making import ROOT
from processes import Service, run, tool

from gleason_grader import Finding


def test_grpcurl_and_python_examples_give_the_result(tmp_path, fragment, grader):
    shutil.copy(fragment, tmp_path / "slide.svs")
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    expected = grader.grade(fragment)
    with Service("serve", tmp_path / "store", "--slide-root", tmp_path) as server:
        page = (ROOT / "docs" / "integration.md").read_text().replace("127.0.0.1:50051", server.address)
        examples = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
        path = os.pathsep.join([str(Path(tool("grpcurl")).parent), os.environ["PATH"]])
        case = json.loads(run("bash", "-ec", examples["sh"], cwd=tmp_path, env={"PATH": path}))["case"]
        printed = run(sys.executable, "-c", examples["python"], cwd=tmp_path)
    result = case["result"]["specimens"][0]["slides"][0]["result"]
    assert (case["state"], result["tissueAreaMm2"]) == ("CASE_STATE_DONE", expected.tissue_area_mm2)
    assert printed.split()[0] == result["finding"] == Finding.Name(expected.finding)
    assert expected.slide_sha256 in (tmp_path / "report.html").read_text()
