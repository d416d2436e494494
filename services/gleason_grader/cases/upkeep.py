"""What every replica does beside grading: show that it lives, take over from the dead, and clear away."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa
from prometheus_client import Gauge

from gleason_grader.cases.engine import Engine
from gleason_grader.cases.ledger import Ledger
from gleason_grader.errors import GleasonError
from gleason_grader.rpc.logs import audit, note
from gleason_grader.storage.database import DAY_US, jobs, now, replicas
from gleason_grader.storage.holdings import Holdings

EVERY_S = 2
SILENCE_S = 15  # after this, a replica counts as dead. A mistake costs double work, and no more
DEPTH = Gauge("gleason_queue_slides", "Slides of cases with no outcome yet, over all replicas.", ["priority"])
AGE = Gauge("gleason_queue_age_seconds", "Of the oldest of them.", ["priority"])
log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, engine: Engine, ledger: Ledger, holdings: Holdings, keep_days: float | None) -> None:
        self._engine, self._ledger, self._holdings, self._keep_days = engine, ledger, holdings, keep_days
        self._heard_since: float | None = None

    def beat(self) -> None:
        since, self._heard_since = self._heard_since, None
        with self._ledger.database.begin() as db:
            me = replicas.update().filter_by(id=self._engine.replica)
            if not db.execute(me.values(seen=now())).rowcount:
                db.execute(replicas.insert().values(id=self._engine.replica, seen=now()))
        self._heard_since = since or time.monotonic()

    def take_over(self) -> None:
        busy = self._engine.busy_replicas()  # first: one that starts after this cannot be taken for dead
        with self._ledger.database.begin() as db:
            # While the database was down, no one could speak.
            if self._heard_since and time.monotonic() - self._heard_since > SILENCE_S / 2:
                db.execute(replicas.delete().where(replicas.c.seen < now() - SILENCE_S * 10**6))
            dead = busy - {*db.scalars(sa.select(replicas.c.id))}
        if dead:
            log.warning("taking over %d slides of replicas that are gone", self._engine.recover(dead))

    def clear_away(self) -> None:
        if self._keep_days:
            for case_id in self._ledger.expire(now() - round(self._keep_days * DAY_US)):
                note(audit, "ExpireCase", outcome="OK", case_id=case_id)
        self._engine.tidy()
        self._holdings.sweep()

    def measure(self) -> None:
        with self._ledger.database.begin() as db:
            for priority, urgent in (("urgent", True), ("routine", False)):
                query = sa.select(sa.func.count(), sa.func.min(jobs.c.created)).where(jobs.c.urgent == urgent)
                depth, oldest = db.execute(query).one()
                DEPTH.labels(priority).set(depth)
                AGE.labels(priority).set((now() - oldest) / 1e6 if oldest else 0)

    @contextmanager
    def beating(self) -> Iterator[None]:
        """From before the first job until after the last."""
        self.beat()
        with repeating(self.beat):
            yield
        with suppress(GleasonError), self._ledger.database.begin() as db:
            db.execute(replicas.delete().filter_by(id=self._engine.replica))


@contextmanager
def repeating(*chores: Callable[[], None]) -> Iterator[None]:
    """Each on its own thread, so that a slow store holds up no other."""
    stop = threading.Event()

    def repeat(chore: Callable[[], None]) -> None:
        while not stop.wait(EVERY_S):
            try:
                chore()
            except Exception as error:
                cause = error if isinstance(error, GleasonError) else type(error).__name__
                log.warning("%s must wait: %s", chore.__name__, cause)

    for chore in chores:
        threading.Thread(target=repeat, args=[chore], daemon=True).start()
    try:
        yield
    finally:
        stop.set()
