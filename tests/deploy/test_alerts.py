"""Each alert under promtool: silent on a healthy service, and firing on its fault."""

import json
import re

import pytest
from making import ROOT
from processes import run, tool

RULES = ROOT / "deploy" / "alerts.yaml"
ALERTS = re.findall(r"- alert: (\w+)", RULES.read_text())
CARCINOMA, UNFAMILIAR = 'finding="FINDING_CARCINOMA"', 'code="REVIEW_CODE_UNFAMILIAR_TISSUE"'
# By series: its value at the start, and its growth in a step of two minutes; while well, and at fault.
FAULTS = {
    "GleasonDown": {'up{job="gleason-grading"}': ((1, 0), (0, 0))},
    "GleasonDependencyDown": {'gleason_ready{dependency="database"}': ((1, 0), (0, 0))},
    "GleasonQueueOld": {
        'gleason_queue_age_seconds{priority="urgent"}': ((800, 0), (1000, 0)),
        'gleason_queue_age_seconds{priority="routine"}': ((14000, 0), (15000, 0)),
    },
    "GleasonStoreFull": {
        'gleason_requests_total{method="UploadSlide",reason="STORE_FULL"}': ((3, 0), (3, 1)),
        'gleason_slide_tries_total{outcome="retry",reason="STORE_FULL"}': ((3, 0), (3, 1)),
    },
    "GleasonSheddingLoad": {'gleason_requests_total{reason="BUSY"}': ((9, 0), (9, 1))},
    "GleasonInternalErrors": {
        'gleason_requests_total{method="GetCase",reason="INTERNAL"}': ((0, 0), (0, 1)),
        'gleason_slide_tries_total{outcome="failed",reason="GAVE_UP"}': ((0, 0), (0, 0.1)),
    },
    "GleasonSlidesFail": {
        'gleason_slide_tries_total{outcome="failed",reason="UNREADABLE_SLIDE"}': ((0, 0.5), (0, 2))
    },
    "GleasonCallersRefused": {'gleason_requests_total{reason="UNAUTHENTICATED"}': ((0, 1), (0, 2))},
    "GleasonFindingsDrift": {f"gleason_slides_total{{{CARCINOMA}}}": ((0, 4), (0, 12))},
    "GleasonUnfamiliarTissue": {f"gleason_review_reasons_total{{{UNFAMILIAR}}}": ((0, 2), (0, 4))},
}
STEADY = {
    'gleason_slides_total{finding="FINDING_BENIGN"}': (0, 6),
    'gleason_slide_tries_total{outcome="graded"}': (0, 10),
}
DAY = 720


@pytest.mark.parametrize("alert", ALERTS)
def test_alert_fires_on_its_fault_alone_and_has_a_remedy(alert, tmp_path):
    def scenario(broken):
        """Two healthy days, and then one with that series at fault."""
        series = {name: (values, values) for name, values in STEADY.items()}
        series |= {
            name: (well, bad if name == broken else well)
            for one in FAULTS.values()
            for name, (well, bad) in one.items()
        }
        inputs = [
            {"series": name, "values": f"{start}+{step}x{2 * DAY} {then + 2 * DAY * step}+{then_step}x{DAY}"}
            for name, ((start, step), (then, then_step)) in series.items()
        ]
        firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
        expected = [{"labels": f'{{alertname="{alert}"}}', "value": 1}]
        checks = [
            {"expr": firing, "eval_time": at, "exp_samples": found}
            for at, found in (("47h", []), ("71h", expected))
        ]
        return {"interval": "2m", "input_series": inputs, "promql_expr_test": checks}

    tests = {
        "rule_files": [str(RULES)],
        "evaluation_interval": "4m",
        "tests": list(map(scenario, FAULTS[alert])),
    }
    (tmp_path / "tests.json").write_text(json.dumps(tests))
    assert "SUCCESS" in run(tool("promtool"), "test", "rules", tmp_path / "tests.json")
    assert f"| `{alert}` |" in (ROOT / "docs" / "operations.md").read_text()
