"""A load test: slides at a fixed rate, or a fixed number at once. Nothing is retried, so refusals show."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from gleason_grader.errors import GleasonError

MAX_OPEN = 1000  # calls, at a fixed rate
Send = Callable[[int], object]  # grades the slide of that number, or raises
Sample = tuple[float, str]  # the seconds since it was due, and the reason if it failed


@dataclass(frozen=True)
class Stage:
    mode: str  # "rate", in slides an hour, or "concurrency"
    load: float
    sent: int
    slides_an_hour: float
    p50_s: float | None
    p95_s: float | None
    p99_s: float | None
    errors: dict[str, int]


def at_rate(send: Send, an_hour: float, seconds: float) -> Stage:
    """Each is timed from when it was due, so a slow server cannot lighten its own load."""
    start, calls = time.monotonic(), []
    with ThreadPoolExecutor(MAX_OPEN) as pool:
        for number, due in enumerate(start + np.arange(0, seconds, 3600 / an_hour)):
            time.sleep(max(0, due - time.monotonic()))
            calls.append(pool.submit(_timed, send, number, due))
    return _stage("rate", an_hour, [call.result() for call in calls], max(seconds, time.monotonic() - start))


def at_concurrency(send: Send, callers: int, seconds: float) -> Stage:
    start, numbers = time.monotonic(), count()

    def caller() -> Iterator[Sample]:
        while (now := time.monotonic()) < start + seconds:
            yield (sample := _timed(send, next(numbers), now))
            time.sleep(0.1 if sample[1] else 0)  # or refusals would be all that it measures

    with ThreadPoolExecutor(callers) as pool:
        samples = [one for own in pool.map(lambda _: list(caller()), range(callers)) for one in own]
    return _stage("concurrency", callers, samples, time.monotonic() - start)


def plot(stages: Sequence[Stage], path: Path) -> None:
    from matplotlib.figure import Figure

    modes = sorted({stage.mode for stage in stages})
    figure = Figure((6 * len(modes), 4), layout="constrained")
    for mode, axes in zip(modes, figure.subplots(1, len(modes), squeeze=False)[0], strict=True):
        own = sorted((stage for stage in stages if stage.mode == mode), key=lambda stage: stage.load)
        for name in ("p50", "p95", "p99"):
            axes.plot([s.load for s in own], [getattr(s, f"{name}_s") for s in own], "o-", label=name)
        for stage in (stage for stage in own if stage.errors):
            axes.annotate(f"{sum(stage.errors.values())} errors", (stage.load, stage.p99_s or 0), color="red")
        axes.set(
            xlabel="slides offered an hour" if mode == "rate" else "callers", ylabel="seconds", ylim=(0, None)
        )
        axes.legend()
    figure.savefig(path, dpi=110)


def _timed(send: Send, number: int, due: float) -> Sample:
    try:
        send(number)
    except GleasonError as error:
        return time.monotonic() - due, error.reason
    return time.monotonic() - due, ""


def _stage(mode: str, load: float, samples: Sequence[Sample], seconds: float) -> Stage:
    good = [taken for taken, reason in samples if not reason]
    p50, p95, p99 = (
        np.percentile(good, [50, 95, 99], method="higher").round(3).tolist() if good else [None] * 3
    )
    errors = dict(Counter(reason for _, reason in samples if reason))
    return Stage(mode, load, len(samples), round(3600 * len(good) / seconds, 1), p50, p95, p99, errors)
