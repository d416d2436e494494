"""From the networks' windows to votes on each cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from gleason_grader.arrays import Bytes, Floats, Ints, Mask
from gleason_grader.pipelines.geometry import Geometry
from gleason_grader.scoring.findings import State


@dataclass(frozen=True)
class Block:
    """What the networks say of one tile."""

    row: int  # of its first cell
    column: int
    states: Bytes  # [row, column] of cells
    probabilities: Sequence[Floats]  # for each network, [row, column, class] of windows
    novelty: Floats  # [row, column] of the first network's windows: how unlike the training tissue

    @property
    def tissue(self) -> Mask:
        return np.asarray(self.states == State.TISSUE)


@dataclass(frozen=True)
class Votes:
    """What the windows over the centre of each tissue cell say."""

    cells: Ints  # [cell, (row, column)], in reading order
    shares: Floats  # [cell, network, class]: of those windows, the share that chose the class
    means: Floats  # [cell, network, class]: their mean probability


def cells_of(blocks: Sequence[Block]) -> tuple[Ints, Bytes]:
    """The (row, column) and the state of each cell that is not glass, in reading order."""
    places = [np.argwhere(block.states) + np.array([block.row, block.column]) for block in blocks]
    states = [block.states[block.states != State.GLASS] for block in blocks]
    if not blocks:
        return np.empty((0, 2), int), np.empty(0, np.uint8)
    order = np.lexsort(np.concatenate(places).T[::-1])
    return np.concatenate(places)[order], np.concatenate(states)[order]


def tissue_cells(blocks: Sequence[Block]) -> Ints:
    places, states = cells_of(blocks)
    return np.asarray(places[states == State.TISSUE])


def count_votes(blocks: Sequence[Block], geometry: Geometry) -> Votes:
    """Only windows centred on tissue vote, so the outcome does not depend on how tiles were laid."""
    cells, tallies = tissue_cells(blocks), []
    for index, network in enumerate(geometry.networks):
        pitch = network.stride_px // geometry.cell_px
        places, probabilities = _windows(blocks, index, pitch)
        ballots = np.hstack([_one_hot(probabilities.argmax(axis=1), probabilities.shape[1]), probabilities])
        tallies.append(_mean_over_windows(cells, places, ballots, pitch, network.vote_px / network.stride_px))
    return Votes(cells, *np.split(np.stack(tallies, axis=1), 2, axis=2))


def majority(votes: Votes) -> Ints:
    """Each cell's class: a majority within each network, then across them. Probability breaks ties."""
    winners = _winner(votes.shares, votes.means)
    return _winner(_one_hot(winners, votes.means.shape[-1]).sum(axis=1), votes.means.sum(axis=1))


def _windows(blocks: Sequence[Block], network: int, pitch: int) -> tuple[Ints, Floats]:
    """The place, on its own grid, and the probabilities of each window whose square holds tissue."""
    places, probabilities = [], []
    for block in blocks:
        rows, columns, _ = block.probabilities[network].shape
        on_tissue = block.tissue.reshape(rows, pitch, columns, pitch).any(axis=(1, 3))
        places.append(np.argwhere(on_tissue) + np.array([block.row, block.column]) // pitch)
        probabilities.append(block.probabilities[network][on_tissue])
    return np.concatenate(places), np.concatenate(probabilities)


def _mean_over_windows(cells: Ints, places: Ints, values: Floats, pitch: int, span: float) -> Floats:
    """For each cell, the mean value of the windows that cover its centre. `span` is a window in strides."""
    reach = int(span / 2 + 0.5)
    lookup = np.zeros(places.max(axis=0) + 1 + 2 * reach, np.int32)  # 0 is no window
    lookup[tuple((places + reach).T)] = np.arange(1, len(places) + 1)
    counted = np.pad(np.hstack([values, np.ones((len(values), 1), np.float32)]), [(1, 0), (0, 0)])
    own, within = np.divmod(cells, pitch)
    flat = np.ravel_multi_index(tuple((own + reach).T), lookup.shape)
    offsets = range(-reach, reach + 1)
    covers = {d: np.abs(d + 0.5 - (within + 0.5) / pitch) <= span / 2 for d in offsets}
    total = np.zeros((len(cells), counted.shape[1]), np.float32)
    for down, across in product(offsets, offsets):
        window = lookup.take(flat + down * lookup.shape[1] + across)
        total += counted.take(window * (covers[down][:, 0] & covers[across][:, 1]), axis=0)
    return total[:, :-1] / total[:, -1:]


def _winner(counts: Floats, probabilities: Floats) -> Ints:
    tied = counts == counts.max(axis=-1, keepdims=True)
    return np.asarray(np.where(tied, probabilities, -1).argmax(axis=-1))


def _one_hot(classes: Ints, count: int) -> Floats:
    return np.eye(count, dtype=np.float32)[classes]
