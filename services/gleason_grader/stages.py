"""Where this process spends its time, for the metrics and the benchmarks."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS: dict[str, float] = defaultdict(float)  # by stage, summed over threads
_lock = threading.Lock()


@contextmanager
def stage(name: str) -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
    finally:
        with _lock:
            SECONDS[name] += time.perf_counter() - start
