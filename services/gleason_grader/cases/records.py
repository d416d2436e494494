"""A case as a row of the database."""

from collections.abc import Sequence

import sqlalchemy as sa

from gleason_grader.cases.orders import roll_up
from gleason_grader.errors import CaseNotFoundError
from gleason_grader.storage.database import cases, holdings, jobs, requests
from gleason_grader.storage.holdings import condemn
from gleason_grader.v1 import cases_pb2 as wire

SLIDE_FILES = ("report.html", "regions.geojson", "result.json")
CASE_FILES = ("case.html", "case.json", "fhir.json", "results.csv")


def load(db: sa.Connection, case_id: str, owner: str | None = None) -> wire.Case:
    query = sa.select(cases.c.record).filter_by(id=case_id, **({"owner": owner} if owner else {}))
    if not case_id.isalnum() or (record := db.scalar(query)) is None:
        raise CaseNotFoundError("your group has no such case; check the id, or it was deleted")
    return wire.Case.FromString(record)


def save(db: sa.Connection, at: int, case: wire.Case) -> wire.Case:
    """With the state, result and files that follow from its slides."""
    states = {slide.state for slide in case.slides}
    folders = [scan.folder for slide in case.slides for scan in (*slide.replaced, slide) if scan.folder]
    case.files[:] = [f"{folder}/{name}" for folder in folders for name in SLIDE_FILES]
    case.ClearField("result")
    if wire.SLIDE_STATE_CANCELLED in states:
        case.state = wire.CASE_STATE_CANCELLED
    elif wire.SLIDE_STATE_QUEUED in states:
        case.state = wire.CASE_STATE_IN_PROGRESS
    else:
        case.state, case.files[:0] = wire.CASE_STATE_DONE, CASE_FILES
        case.result.CopyFrom(roll_up(case.order, [slide.outcome for slide in case.slides]))
    case.update_time.FromMicroseconds(at)
    changed = {"state": case.state, "updated": at, "record": case.SerializeToString()}
    db.execute(cases.update().filter_by(id=case.case_id).values(changed))
    return case


def erase(db: sa.Connection, case_ids: Sequence[str]) -> None:
    for column in (cases.c.id, jobs.c.case_id, requests.c.case_id):
        db.execute(sa.delete(column.table).where(column.in_(case_ids)))
    condemn(db, holdings.c.case_id.in_(case_ids))


def brief(case: wire.Case) -> wire.Case:
    """Without what it holds of each slide."""
    del case.slides[:], case.files[:], case.order.slides[:]
    for specimen in case.result.specimens:
        del specimen.slides[:]
    return wire.Case.FromString(case.SerializeToString())  # which frees the rest
