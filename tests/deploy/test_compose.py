"""The Compose file's services as local processes, under a real Prometheus."""

import json
import re
import sys
from contextlib import ExitStack

from containers import container, finished, isolated, name_hosts
from making import ROOT, order_of
from processes import Postgres, eventually, fetch, promql, run, tool

from gleason_grader import Cases, Finding
from gleason_grader.slides.synthetic import write_core

DEPLOY = ROOT / "deploy"


def services(*files):
    flags = [f"--file={DEPLOY / name}" for name in ("compose.yaml", *files)]
    return json.loads(run(tool("docker-compose"), *flags, "config", "--format=json"))["services"]


def test_override_adds_a_gpu_and_no_port_is_open_beyond_the_host():
    found = services("compose.gpu.yaml")
    assert found["triton"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert {port["host_ip"] for service in found.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    sources = [
        one["source"]
        for service in found.values()
        for one in service.get("volumes", [])
        if one["type"] == "bind"
    ]
    assert all((DEPLOY / source).exists() for source in sources)


@isolated
def test_services_grade_a_case_and_every_dashboard_query_has_data(tmp_path):
    def box(name, program=None):
        service, mounts = found[name], []
        for volume in service["volumes"]:
            source = tmp_path / "volumes" / volume.get("source", name)
            if volume["type"] == "volume":
                source.mkdir(parents=True, exist_ok=True)
            mounts.append((source, volume["target"], volume.get("read_only")))
        if not service.get("read_only"):
            (scratch := tmp_path / f"{name}-tmp").mkdir()
            mounts.append((scratch, "/tmp", False))
        command = (service.get("entrypoint") or [program] * bool(program)) + service["command"]
        return container(command, service.get("environment", {}), mounts, tmp_path / f"{name}.log")

    found = services()
    name_hosts(tmp_path, *found)
    finished(box("models", "gleason"))
    with ExitStack() as stack:
        user, password = (
            found["postgres"]["environment"][f"POSTGRES_{what}"] for what in ("USER", "PASSWORD")
        )
        stack.enter_context(Postgres(tmp_path, 5432, password)).new_database(user)  # as its image does
        programs = {
            "s3": None,
            "triton": None,
            "prometheus": "prometheus",
            "tiling": "gleason",
            "grading": "gleason",
        }
        for name, program in programs.items():
            stack.push(box(name, program).start(wait=False))
        eventually(
            lambda: fetch("http://grading:9091/readyz") and fetch("http://prometheus:9090/-/ready"), 120
        )
        run(sys.executable, *found["grading"]["healthcheck"]["test"][2:])
        write_core(slide := tmp_path / "core.tiff")
        with Cases(f"127.0.0.1:{found['grading']['ports'][0]['published']}", timeout_s=60) as client:
            case = client.wait(client.submit(order_of(client.upload(slide), pipeline="")).case_id)
            assert client.download(case.case_id, "slide-1/report.html")
        assert case.result.finding == Finding.FINDING_CARCINOMA

        panels = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())["panels"]
        queries = [one["expr"] for panel in panels if "GPU" not in panel["title"] for one in panel["targets"]]
        for query in queries:
            eventually(lambda query=query: promql(query.replace("$__rate_interval", "5m")))
        assert [one["value"][1] for one in promql("up")] == ["1"] * 3
        alerts = (DEPLOY / "alerts.yaml").read_text()
        for metric in set(re.findall(r"\bgleason_[a-z_]+(?=[\[{)])", alerts)) - {"gleason_"}:
            assert promql(metric), metric
        assert fetch("http://prometheus:9090/api/v1/rules?type=alert").count('"alerting"') == alerts.count(
            "- alert:"
        )
