"""A report as a picture."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure


def plot(report: dict[str, Any], path: Path) -> None:
    """The confusion matrix, each class's measures, and the overall ones with their intervals."""
    figure = Figure((15, 4.8), layout="constrained")
    matrix, classes, overall = figure.subplots(1, 3)
    figure.suptitle(f"{report['pipeline']}, n = {report['n']}")

    confusion = report["confusion"]
    counts = np.array(confusion["counts"])
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        matrix.text(
            column, row, count, ha="center", va="center", color="w" if shares[row, column] > 0.5 else "k"
        )
    matrix.set_xticks(range(counts.shape[1]), confusion["called"])
    matrix.set_yticks(range(counts.shape[0]), confusion["truth"])
    matrix.set(xlabel="called", ylabel="truth")

    places = np.arange(len(counts))
    for offset, name in enumerate(("precision", "recall", "f1"), -1):
        classes.bar(places + offset / 4, [c[name] or 0 for c in report["classes"].values()], 0.25, label=name)
    classes.set_xticks(places, [f"{name}\nn = {c['n']}" for name, c in report["classes"].items()])
    classes.set_ylim(0, 1.12)
    classes.legend(ncols=3, loc="upper center")

    for name, interval in report["intervals_95"].items():
        if interval and (name == "macro_f1" or not name.startswith(("macro", "weighted"))):
            overall.plot(interval, [name] * 2, "k-", [report[name]], [name], "ko")
    overall.invert_yaxis()
    overall.set(xlabel="with its 95% interval", xlim=(min(0, overall.get_xlim()[0]), 1.02))
    figure.savefig(path, dpi=110)
