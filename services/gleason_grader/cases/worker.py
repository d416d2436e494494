"""One try at one slide of a case. Any try may be repeated or cut short: only the first outcome is kept."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from prometheus_client import Counter, Histogram

from gleason_grader import errors
from gleason_grader.cases.ledger import Ledger
from gleason_grader.cases.orders import not_graded, request_for
from gleason_grader.grading.grade import collect
from gleason_grader.grading.result import to_json
from gleason_grader.grading.service import GradingService, count
from gleason_grader.rpc.logs import TRACE, note
from gleason_grader.rpc.status import unexpected
from gleason_grader.stages import stage
from gleason_grader.storage.database import DAY_US, cases, jobs, now
from gleason_grader.storage.holdings import Holdings
from gleason_grader.v1.cases_pb2 import Case, Order
from gleason_grader.v1.grading_pb2 import SlideOutcome

MAX_CRASHES = 5
SUSPECT_CRASHES = 2  # from here on such slides take turns, so that one cannot take another down with it
PATIENCE_US = 4 * DAY_US  # a long weekend, for what is no fault of the slide
LONGEST_PAUSE_S = 30
PROGRESS_EVERY_S = 1
PASSING = (
    errors.UnavailableError,
    errors.BusyError,
    errors.StoreFullError,
    errors.BrokenPipelineError,  # these two, while weights are rolled out
    errors.UnknownPipelineError,
    errors.NoSuchFileError,  # the store's bucket
)
CRASHES = (errors.CutOffError, errors.DeadlineError, errors.CancelledError)

TRIES = Counter("gleason_slide_tries", "Tries at cases' slides that ended.", ["outcome", "reason"])
WAIT = Histogram(
    "gleason_queue_wait_seconds",
    "From acceptance to a slide's first try.",
    buckets=(1, 10, 60, 600, 3600, 6 * 3600),
)
for labels in (("graded", "OK"), ("retry", "STORE_FULL"), ("retry", "INTERNAL"), ("failed", "GAVE_UP")):
    TRIES.labels(*labels)  # or an alert would miss the first
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Worker:
    ledger: Ledger
    holdings: Holdings
    grading: GradingService
    alone: threading.Lock = field(default_factory=threading.Lock)

    def attempt(self, job_id: str) -> float | None:
        """The seconds to wait before the next try, if the job needs one."""
        with self.ledger.database.begin() as db:
            query = sa.select(jobs, cases.c.owner, cases.c.record).join(cases, cases.c.id == jobs.c.case_id)
            if not (job := db.execute(query.where(jobs.c.id == job_id)).first()):
                return None
        TRACE.set(job.trace)
        if not job.tries:
            WAIT.observe((now() - job.created) / 1e6)
        order, crashes, counted = Case.FromString(job.record).order, job.crashes, False
        try:
            if crashes >= MAX_CRASHES:
                raise errors.GaveUpError(
                    f"grading it failed {crashes} times; scan it again, or tell the operator"
                )
            with self.alone if crashes >= SUSPECT_CRASHES else nullcontext():
                # Counted as a crash until it ends as something else.
                counted = self._update(
                    job_id, tries=jobs.c.tries + 1, crashes=jobs.c.crashes + 1, done_share=0
                )
                self._grade(job, order)
            return None
        except Exception as raised:
            error = raised if isinstance(raised, errors.GleasonError) else unexpected(raised)
        crashed = isinstance(error, CRASHES) or type(error) is errors.GleasonError
        if crashed or (isinstance(error, PASSING) and now() - job.created < PATIENCE_US):
            _report(job, "retry", error.reason)
            self._insist(
                job_id,
                crashes=jobs.c.crashes - int(counted and not crashed),
                done_share=None,
                reason=error.reason,
            )
            return random.uniform(0.5, 1) * min(LONGEST_PAUSE_S, 2.0 ** min(job.tries, 10))
        if self.ledger.finish(
            job_id, not_graded(order, order.slides[job.position], str(error)), error.reason, None
        ):
            _report(job, "failed", error.reason)
        return None

    def _grade(self, job: Any, order: Order) -> None:
        updates = self.grading.updates(request_for(order, order.slides[job.position]), None)
        result, files = collect(updates, self._progress(job.id))
        with stage("store"):
            reports = self.holdings.add_reports(job.owner, {**files, "result.json": to_json(result).encode()})
            status = self.ledger.finish(job.id, SlideOutcome(result=result), "", reports)
        if status and status.folder:
            count(result)
            _report(job, "graded", "OK")
            return
        self.holdings.discard(reports)
        if status:
            _report(job, "failed", status.reason)

    def _progress(self, job_id: str) -> Callable[[float], None]:
        told = time.monotonic()

        def tell(done_share: float) -> None:
            nonlocal told
            if time.monotonic() - told >= PROGRESS_EVERY_S:
                told = time.monotonic()
                if not self._update(job_id, done_share=done_share):
                    raise errors.WrongStateError("the slide was called off")

        return tell

    def _insist(self, job_id: str, **values: object) -> None:
        """Even through an outage of the database, which must not count against the slide."""
        while True:
            with suppress(errors.UnavailableError, errors.StoreFullError):
                self._update(job_id, **values)
                return
            time.sleep(1)

    def _update(self, job_id: str, **values: object) -> bool:
        """Whether the job is still wanted."""
        with self.ledger.database.begin() as db:
            return bool(db.execute(jobs.update().filter_by(id=job_id).values(values)).rowcount)


def _report(job: Any, outcome: str, reason: str) -> None:
    TRIES.labels(outcome, reason).inc()
    note(log, outcome, case_id=job.case_id, job_id=job.id, position=job.position, reason=reason)
