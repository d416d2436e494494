"""Jobs on DBOS: its queue, its priorities, and its recovery of what a dead replica was doing."""

import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from gleason_grader.rpc.server import DRAIN_S
from gleason_grader.storage.database import Database, jobs

APPLICATION, QUEUE, WORKFLOW = "gleason-grader", "slides", "grade_slide"
VERSION = "1"  # DBOS runs a job only under the version that queued it, so this stays the same across releases
URGENT, ROUTINE = 2, 4  # the lowest goes first
BRIEF_S = 8
POLL_S = 0.1
HOLD_S = 1  # after a failed try: an outage then costs each worker no more than a try a second


class Engine:
    """There can be one in a process."""

    def __init__(self, database: Database) -> None:
        self.replica, self._database, serializer = uuid.uuid4().hex, database, DBOSPortableJSONSerializer()
        self._active: set[str] = set()  # workflows in a step here
        self._idle: set[str] = set()  # those that were this replica's at the last look, and not active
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

    def enqueue(
        self, db: sa.Connection, job_id: str, urgent: bool, after: str = "", delay_s: float = 0
    ) -> None:
        """`after` is the workflow whose try failed. If that runs twice, it still queues one more."""
        # A slide that fails a first time keeps its place; one that goes on failing must not hold up the rest.
        priority = (URGENT if urgent else ROUTINE) - (bool(after) and delay_s < BRIEF_S)
        options: EnqueueOptions = {
            "queue_name": QUEUE,
            "workflow_name": WORKFLOW,
            "workflow_id": uuid.uuid5(uuid.UUID(job_id), after).hex,
            "app_version": VERSION,
            "priority": priority,
        }
        if delay_s:
            options["delay_seconds"] = delay_s
        self._client.enqueue_in_transaction(db, options, job_id)

    @contextmanager
    def running(self, attempt: Callable[[str], float | None], at_once: int) -> Iterator[Callable[[], object]]:
        """Work for the length of the block. `attempt` is `Worker`'s.

        Yields what starts the drain: no more jobs begin, and the block's end waits a while for the rest.
        """

        @DBOS.step(name="attempt")
        def step(job_id: str) -> None:
            self._active.add(workflow_id := str(DBOS.workflow_id))
            try:
                if pause_s := attempt(job_id):
                    self._again(job_id, workflow_id, pause_s)
                    time.sleep(HOLD_S)
            finally:
                self._active.discard(workflow_id)

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)  # the worker counts crashes
        def workflow(job_id: str) -> None:
            step(job_id)

        DBOS.launch()
        DBOS.register_queue(QUEUE, worker_concurrency=at_once, polling_interval_sec=POLL_S)
        end = partial(DBOS.destroy, destroy_registry=True, workflow_completion_timeout_sec=DRAIN_S)
        with ThreadPoolExecutor(1) as pool:
            drain = cache(lambda: pool.submit(end))
            try:
                yield drain
            finally:
                drain()

    def busy_replicas(self) -> set[str]:
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {one.executor_id for one in pending if one.executor_id}

    def recover(self, replicas: set[str]) -> int:
        """Queue again what they had in work. Returns how many jobs."""
        return len(DBOS.recover_workflows([*replicas]))

    def tidy(self) -> None:
        """Forget finished workflows, since the ledger has the outcomes, and try broken ones again.

        One breaks when the database fails under it: it then ends in an error, or is never begun.
        """
        listed = partial(DBOS.list_workflows, limit=1000, load_output=False)
        idle = [
            w for w in listed(status="PENDING", executor_id=self.replica) if w.workflow_id not in self._active
        ]
        broken = listed(status="ERROR") + [one for one in idle if one.workflow_id in self._idle]
        self._idle = {one.workflow_id for one in idle}
        for one in broken:
            assert one.input
            self._again(one.input["args"][0], one.workflow_id, 0)
        if done := broken + listed(status="SUCCESS", load_input=False):
            DBOS.delete_workflows([one.workflow_id for one in done])

    def _again(self, job_id: str, after: str, delay_s: float) -> None:
        with self._database.begin() as db:
            if (urgent := db.scalar(sa.select(jobs.c.urgent).filter_by(id=job_id))) is not None:
                self.enqueue(db, job_id, urgent, after, delay_s)
