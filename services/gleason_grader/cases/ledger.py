"""The record of every case. Each change is one transaction, with its jobs and its hold on files."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from gleason_grader.cases.orders import is_h_and_e, not_graded
from gleason_grader.cases.records import brief, erase, load, save
from gleason_grader.cases.retries import once
from gleason_grader.errors import (
    BusyError,
    SlideNotFoundError,
    WrongStateError,
)
from gleason_grader.rpc.logs import TRACE
from gleason_grader.storage.database import Database, cases, holdings, jobs
from gleason_grader.storage.holdings import condemn, hold, upload_of
from gleason_grader.storage.uploads import prefix_of
from gleason_grader.v1 import cases_pb2 as wire
from gleason_grader.v1.grading_pb2 import SlideOutcome

Enqueue = Callable[[sa.Connection, str, bool], None]  # a job's id, and whether it is urgent
URGENT_ROOM = 1.25  # of the limit on the queue


@dataclass(frozen=True)
class Ledger:
    database: Database
    enqueue: Enqueue
    max_queue: int

    def get(self, owner: str, case_id: str) -> wire.Case:
        with self.database.begin() as db:
            case = load(db, case_id, owner)
            for job in db.execute(jobs.select().filter_by(case_id=case_id)):
                if (slide := case.slides[job.position]).state == wire.SLIDE_STATE_QUEUED:
                    slide.reason = job.reason
                    if job.done_share is not None:
                        slide.state, slide.done_share, slide.reason = (
                            wire.SLIDE_STATE_RUNNING,
                            job.done_share,
                            "",
                        )
        return case

    def changed(self, owner: str, after: int, state: int, count: int) -> list[wire.Case]:
        query = sa.select(cases.c.record).filter_by(owner=owner, **({"state": state} if state else {}))
        with self.database.begin() as db:
            records = db.scalars(query.where(cases.c.updated > after).order_by(cases.c.updated).limit(count))
            return [brief(wire.Case.FromString(record)) for record in records]

    def submit(self, owner: str, request: wire.SubmitCaseRequest, pipeline: str) -> wire.Case:
        case = wire.Case(case_id=uuid.uuid4().hex, request_id=request.request_id, order=request.order)
        case.order.pipeline = pipeline  # the default may change
        with self.database.change() as (db, at):
            if earlier := once(db, owner, request, case.case_id):
                return load(db, earlier)
            graded = [is_h_and_e(slide.stain) for slide in case.order.slides]
            self._admit(db, sum(graded), case.order.urgent)
            case.create_time.FromMicroseconds(at)
            db.execute(cases.insert().values(id=case.case_id, owner=owner, state=0, updated=at, record=b""))
            for position, slide in enumerate(case.order.slides):
                if graded[position]:
                    case.slides.add()
                    self._start(db, at, case, position)
                else:
                    case.slides.add(state=wire.SLIDE_STATE_SKIPPED, outcome=not_graded(case.order, slide))
            return save(db, at, case)

    def replace(self, owner: str, request: wire.ReplaceSlideRequest) -> wire.Case:
        with self._changing(owner, request.case_id) as (db, at, case):
            position = next(
                (n for n, one in enumerate(case.order.slides) if one.slide == request.slide), None
            )
            if position is None:
                raise SlideNotFoundError("the case has no slide of that name; see its order")
            ordered, status = case.order.slides[position], case.slides[position]
            if case.state == wire.CASE_STATE_CANCELLED or status.state == wire.SLIDE_STATE_SKIPPED:
                raise WrongStateError("the case is cancelled, or the slide is not H&E; submit a new case")
            if earlier := once(db, owner, request, case.case_id, ordered.source.upload_id):
                return load(db, earlier)
            self._admit(db, 1, case.order.urgent)
            db.execute(jobs.delete().filter_by(case_id=case.case_id, position=position))
            if ordered.source.upload_id != request.source.upload_id:
                condemn(db, upload_of(ordered.source.upload_id))
            scans = [*status.replaced, status] if status.HasField("outcome") else status.replaced
            fresh = wire.SlideStatus(replaced=scans)
            for scan in fresh.replaced:
                scan.ClearField("replaced")
            status.CopyFrom(fresh)
            ordered.source.CopyFrom(request.source)
            self._start(db, at, case, position)
            return save(db, at, case)

    def cancel(self, owner: str, case_id: str) -> wire.Case:
        with self._changing(owner, case_id) as (db, at, case):
            if case.state == wire.CASE_STATE_DONE:
                raise WrongStateError("the case is done; delete it instead")
            if case.state == wire.CASE_STATE_CANCELLED:
                return case
            db.execute(jobs.delete().filter_by(case_id=case_id))
            condemn(db, holdings.c.case_id == case_id, holdings.c.folder.is_(None))
            for slide in case.slides:
                if slide.state == wire.SLIDE_STATE_QUEUED:
                    slide.state = wire.SLIDE_STATE_CANCELLED
            return save(db, at, case)

    def delete(self, owner: str, case_id: str) -> None:
        with self._changing(owner, case_id) as (db, _, _):
            erase(db, [case_id])

    def expire(self, before: int) -> Sequence[str]:
        """Delete some of the cases that ended before that time. Returns their ids."""
        old = sa.select(cases.c.id).where(
            cases.c.updated < before, cases.c.state != wire.CASE_STATE_IN_PROGRESS
        )
        with self.database.change() as (db, _):
            erase(db, case_ids := db.scalars(old.limit(200)).all())
            return case_ids

    def finish(
        self, job_id: str, outcome: SlideOutcome, reason: str, reports: str | None
    ) -> wire.SlideStatus | None:
        """Record a job's outcome, unless it has one or was called off. A failed slide keeps its upload."""
        with self.database.change() as (db, at):
            if not (job := db.execute(jobs.delete().filter_by(id=job_id).returning(jobs)).first()):
                return None
            case = load(db, job.case_id)
            position: int = job.position
            ordered, status = case.order.slides[position], case.slides[position]
            rules = {one.outcome.result.scoring_rule for one in case.slides} - {""}
            if reports and rules - {outcome.result.scoring_rule}:
                error = "the pipeline's scoring rule has changed; submit the whole case again"
                outcome, reason, reports = not_graded(case.order, ordered, error), "BROKEN_PIPELINE", None
            status.outcome.CopyFrom(outcome)
            status.state, status.reason = (
                wire.SLIDE_STATE_GRADED if reports else wire.SLIDE_STATE_FAILED,
                reason,
            )
            if reports:
                scan = f"-scan-{len(status.replaced) + 1}" if status.replaced else ""
                status.folder = f"slide-{position + 1}{scan}"
                hold(db, reports, case.case_id, status.folder)
                condemn(db, upload_of(ordered.source.upload_id))
            save(db, at, case)
            return status

    def reports(self, case_id: str, folder: str) -> str:
        """Their prefix in the store."""
        with self.database.begin() as db:
            return str(db.scalar(sa.select(holdings.c.prefix).filter_by(case_id=case_id, folder=folder)))

    @contextmanager
    def _changing(self, owner: str, case_id: str) -> Iterator[tuple[sa.Connection, int, wire.Case]]:
        with self.database.change() as (db, at):
            yield db, at, load(db, case_id, owner)

    def _admit(self, db: sa.Connection, slides: int, urgent: bool) -> None:
        waiting = db.execute(sa.select(sa.func.count()).select_from(jobs)).scalar_one()
        if waiting and waiting + slides > self.max_queue * (URGENT_ROOM if urgent else 1):
            raise BusyError("the server's queue is full; try again later")

    def _start(self, db: sa.Connection, at: int, case: wire.Case, position: int) -> None:
        job_id, urgent = uuid.uuid4().hex, case.order.urgent
        if upload_id := case.order.slides[position].source.upload_id:
            hold(db, prefix_of(upload_id), case.case_id)
        case.slides[position].state = wire.SLIDE_STATE_QUEUED
        job = {"case_id": case.case_id, "position": position, "urgent": urgent, "trace": TRACE.get()}
        db.execute(jobs.insert().values(id=job_id, created=at, **job))
        self.enqueue(db, job_id, urgent)
