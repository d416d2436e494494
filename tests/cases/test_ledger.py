"""The ledger's promises, under any order of events and across releases."""

import sqlite3
import tempfile
import uuid
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st
from making import order_of

from gleason_grader import Finding, errors
from gleason_grader.cases.ledger import Ledger
from gleason_grader.storage.database import Database, holdings, jobs, sqlite_in
from gleason_grader.storage.folder import Folder
from gleason_grader.storage.holdings import Holdings
from gleason_grader.v1 import cases_pb2 as wire
from gleason_grader.v1.grading_pb2 import SlideOutcome

BENIGN = SlideOutcome(result={"finding": "FINDING_BENIGN", "scoring_rule": "needle-biopsy"})
EVENTS = st.tuples(st.sampled_from(["grade", "grade", "fail", "replace", "cancel"]), st.integers(0, 99))


@settings(max_examples=40)
@given(st.lists(EVENTS, max_size=12))
def test_each_waiting_slide_has_its_job_and_upload_and_each_job_counts_once(events):
    def upload():
        return {"upload_id": store.upload("lab", [("a", b"1")])}

    with tempfile.TemporaryDirectory() as folder:
        database, queued, recorded = Database(sqlite_in(Path(folder))), [], []
        store = Holdings(database, Folder(Path(folder)), 99)
        ledger = Ledger(database, lambda _, job_id, urgent: queued.append(job_id), 99)
        request = wire.SubmitCaseRequest(request_id="r", order=order_of(upload(), upload(), upload()))
        case_id = ledger.submit("lab", request, "dense").case_id
        for event, pick in events:
            job_id, names = (
                queued[pick % len(queued)],
                {"request_id": uuid.uuid4().hex, "slide": f"slide {pick % 3}"},
            )
            with suppress(errors.WrongStateError):
                if event == "grade":
                    recorded += [job_id] * bool(
                        ledger.finish(job_id, BENIGN, "", store.add_reports("lab", {}))
                    )
                elif event == "fail":
                    recorded += [job_id] * bool(ledger.finish(job_id, SlideOutcome(error="x"), "X", None))
                elif event == "replace":
                    ledger.replace("lab", wire.ReplaceSlideRequest(case_id=case_id, source=upload(), **names))
                else:
                    ledger.cancel("lab", case_id)
            store.sweep()

            case = ledger.get("lab", case_id)
            states = [slide.state for slide in case.slides]
            with database.begin() as db:
                positions = db.scalars(sa.select(jobs.c.position).order_by(jobs.c.position)).all()
                reports = db.scalars(sa.select(holdings.c.folder).filter_by(case_id=case_id)).all()
            assert positions == [n for n, state in enumerate(states) if state == wire.SLIDE_STATE_QUEUED]
            assert (
                len(recorded)
                == len(set(recorded))
                == sum(len(s.replaced) + s.HasField("outcome") for s in case.slides)
            )
            assert {name.partition("/")[0] for name in case.files if "/" in name} == set(reports) - {None}
            assert (case.result.finding == Finding.FINDING_BENIGN) == (
                set(states) == {wire.SLIDE_STATE_GRADED}
            )
            kept = [wire.SLIDE_STATE_QUEUED, wire.SLIDE_STATE_FAILED] * (
                case.state != wire.CASE_STATE_CANCELLED
            )
            for slide, state in zip(case.order.slides, states, strict=True):
                assert Path(folder, "uploads", slide.source.upload_id).exists() == (state in kept)
        database.engine.dispose()


def test_case_stored_in_schema_1_opens_whole(tmp_path):
    """Never write this file again: a later schema must open it through a migration."""
    with closing(sqlite3.connect(tmp_path / "cases.sqlite")) as db:
        db.executescript(Path(__file__).with_name("schema-1.sql").read_text())
    ledger = Ledger(Database(sqlite_in(tmp_path)), None, 1)
    (listed,) = ledger.changed("default", 0, wire.CASE_STATE_DONE, 9)
    case = ledger.get("default", listed.case_id)
    assert (case.order.accession, case.result.finding, case.result.highest.grade_group) == (
        "DEMO-1",
        Finding.FINDING_CARCINOMA,
        1,
    )
    assert case.slides[0].outcome.result.cores[0].tumor_length_mm > 0
    assert ledger.reports(case.case_id, "slide-1").startswith("reports/")
    whole = case.SerializeToString()
    case.DiscardUnknownFields()
    assert case.SerializeToString() == whole
