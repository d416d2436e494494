"""The grading server: both public services, and the work on cases."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gleason_grader.cases.engine import Engine
from gleason_grader.cases.ledger import Ledger
from gleason_grader.cases.service import CaseService
from gleason_grader.cases.upkeep import Upkeep, repeating
from gleason_grader.cases.worker import Worker
from gleason_grader.grading.service import GradingService
from gleason_grader.rpc.access import Access
from gleason_grader.rpc.server import serving
from gleason_grader.storage.holdings import Holdings
from gleason_grader.tiling.service import Tiling


@contextmanager
def grading_server(
    listen: str,
    access: Access,
    holdings: Holdings,
    tiling: Tiling,
    *,
    metrics: str | None = None,
    models: Path | None = None,
    max_queue: int,
    workers: int,
    keep_days: float | None = None,
) -> Iterator[str]:
    """Yields the bound address. Afterwards it takes no new work, and lets calls and slides finish."""
    engine = Engine(holdings.database)
    ledger, grading = (
        Ledger(holdings.database, engine.enqueue, max_queue),
        GradingService(tiling, holdings, models),
    )
    cases, worker = CaseService(ledger, holdings.store, tiling, models), Worker(ledger, holdings, grading)
    upkeep = Upkeep(engine, ledger, holdings, keep_days)
    with ExitStack() as stack:
        stack.enter_context(upkeep.beating())
        drain = stack.enter_context(engine.running(worker.attempt, workers))
        address = stack.enter_context(serving([grading, cases], listen, access, metrics))
        stack.callback(cases.stopping.set)
        stack.callback(drain)
        stack.enter_context(repeating(upkeep.take_over, upkeep.clear_away, upkeep.measure))
        yield address
