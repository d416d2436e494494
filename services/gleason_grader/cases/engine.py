"""Jobs on DBOS: its queue, its priorities, and its recovery of what a dead replica was doing."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from gleason_grader.errors import GleasonError
from gleason_grader.rpc.server import DRAIN_S
from gleason_grader.rpc.status import unexpected
from gleason_grader.storage.database import Database, jobs

APPLICATION, QUEUE, WORKFLOW = "gleason-grader", "slides", "grade_slide"
VERSION = "1"  # DBOS runs a job only under the version that queued it, so this stays the same across releases
URGENT, ROUTINE = 1, 2
POLL_S = 0.1
HOLD_S = 1  # after a failed try: an outage then costs each worker no more than a try a second
log = logging.getLogger(__name__)


class Engine:
    """There can be one in a process."""

    def __init__(self, database: Database) -> None:
        self.replica, self._database, serializer = uuid.uuid4().hex, database, DBOSPortableJSONSerializer()
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": f"{database.engine.name}:///unused",
                "system_database_engine": database.engine,
                "application_version": VERSION,
                "executor_id": self.replica,
                "serializer": serializer,  # and not pickle
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        self._client = DBOSClient(
            system_database_engine=database.engine, serializer=serializer, application_name=APPLICATION
        )

    def enqueue(self, db: sa.Connection, job_id: str, urgent: bool, delay_s: float = 0) -> None:
        options: EnqueueOptions = {"queue_name": QUEUE, "workflow_name": WORKFLOW, "app_version": VERSION}
        options["priority"] = URGENT if urgent else ROUTINE
        if delay_s:
            options["delay_seconds"] = delay_s
        self._client.enqueue_in_transaction(db, options, job_id)

    @contextmanager
    def running(self, attempt: Callable[[str], float | None], at_once: int) -> Iterator[None]:
        """Work for the length of the block, and then let running jobs finish. `attempt` is `Worker`'s."""

        @DBOS.step(name="attempt")
        def step(job_id: str) -> None:
            while True:
                try:
                    return self._try(attempt, job_id)
                except Exception as error:  # the database is down, so the next try cannot even be queued
                    log.warning("%s", error if isinstance(error, GleasonError) else unexpected(error))
                    if stopped:
                        raise SystemExit from error  # DBOS leaves it pending, for another replica
                    time.sleep(HOLD_S)

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)  # the worker counts crashes
        def workflow(job_id: str) -> None:
            step(job_id)

        stopped = False
        DBOS.launch()
        DBOS.register_queue(QUEUE, worker_concurrency=at_once, polling_interval_sec=POLL_S)
        try:
            yield
        finally:
            DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=DRAIN_S)
            stopped = True

    def busy_replicas(self) -> set[str]:
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {one.executor_id for one in pending if one.executor_id}

    def recover(self, replicas: set[str]) -> int:
        """Queue again what they had in work. Returns how many jobs."""
        return len(DBOS.recover_workflows([*replicas]))

    def tidy(self) -> None:
        """Outcomes are in the ledger, so DBOS need not keep finished jobs."""
        done = DBOS.list_workflows(status="SUCCESS", limit=1000, load_input=False, load_output=False)
        if done:
            DBOS.delete_workflows([one.workflow_id for one in done])

    def _try(self, attempt: Callable[[str], float | None], job_id: str) -> None:
        if pause_s := attempt(job_id):
            with self._database.begin() as db:
                if (urgent := db.scalar(sa.select(jobs.c.urgent).filter_by(id=job_id))) is not None:
                    self.enqueue(db, job_id, urgent, pause_s)
            time.sleep(HOLD_S)
