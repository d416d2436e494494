"""Time and memory of work that spans processes."""

import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil


def family(pids):
    roots = [psutil.Process(pid) for pid in pids]
    return [*roots, *(child for root in roots for child in root.children(recursive=True))]


@contextmanager
def measured(*pids):
    """The block's seconds, and the peak resident MiB of those processes and all below them."""
    found, stop = SimpleNamespace(seconds=0, mib=0), threading.Event()

    def watch():
        members, looks = [], 0
        while not stop.wait(0.04):
            with suppress(psutil.NoSuchProcess):
                members = family(pids) if looks % 5 == 0 else members  # which is the costly part
                looks += 1
                found.mib = max(found.mib, sum(one.memory_info().rss for one in members) >> 20)
        found.watching_s = time.thread_time()

    (watcher := threading.Thread(target=watch)).start()
    start = time.perf_counter()
    try:
        yield found
    finally:
        found.seconds = time.perf_counter() - start
        stop.set()
        watcher.join()


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def table(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")
