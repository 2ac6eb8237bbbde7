"""Fetching the rows that ghosts or other vertices have at their owners, a bounded batch at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bulkstep.graph.indexing import group_starts
from bulkstep.graph.moving import take_rows
from bulkstep.graph.routes import Leg


class RowBatch(NamedTuple):
    """The row of `slots[i]` has the items from `starts[i]` to `starts[i + 1]` of each of `columns`."""

    slots: np.ndarray
    starts: np.ndarray
    columns: list[np.ndarray]


class GhostRows:
    """This is the plan of the batches. In each, one rank sends another an equal share of a round, or little more.

    Both ends know the rows' lengths, so they cut their list in the same places with no more talk.
    """

    def __init__(
        self, leg: Leg, labels: np.ndarray, starts: np.ndarray, columns: Sequence[np.ndarray], wanted: np.ndarray
    ) -> None:
        """Collective. `starts` cuts `columns` into a row for each own slot.

        `leg` leads from a list of vertices to their owners. Each has a flag in `wanted`, and a label for its batch.
        """
        self._comm = leg.comm
        self._starts = starts
        self._columns = columns
        item_bytes = sum(column.itemsize for column in columns)
        most_items = max(self._comm.round_bytes // (self._comm.size * max(item_bytes, 1)), 1)

        lengths = np.diff(starts)[leg.positions] * leg.push(wanted)
        self._leaving = _Queues(leg.positions, lengths, leg.held, most_items)
        lengths = self._comm.exchange(lengths, leg.held, leg.wanted)
        self._arriving = _Queues(labels, lengths, leg.wanted, most_items)
        self.batch_count = int(self._comm.reduce(np.maximum, self._arriving.batch_count))

    def fetch(self, number: int) -> RowBatch:
        """Collective. Empty rows are left out."""
        leaving, _, sent = self._leaving.batch(number)
        slots, lengths, expected = self._arriving.batch(number)
        parcels = (take_rows(column, self._starts, leaving) for column in self._columns)
        return RowBatch(slots, group_starts(lengths), [self._comm.exchange(p, sent, expected) for p in parcels])


class _Queues:
    """This holds a list of rows for each peer, cut into batches."""

    def __init__(self, slots: np.ndarray, lengths: np.ndarray, counts: np.ndarray, most_items: int) -> None:
        items_before = group_starts(lengths)
        firsts = group_starts(counts)
        numbers = (items_before[:-1] - items_before[firsts[:-1]].repeat(counts)) // most_items
        rows = np.flatnonzero(lengths)
        rows = rows[numbers[rows].argsort(kind="stable")]
        self.batch_count = int(numbers[rows].max(initial=-1)) + 1
        self._numbers = numbers[rows]
        self._slots = slots[rows]
        self._lengths = lengths[rows]
        self._peers = firsts.searchsorted(rows, "right") - 1
        self._peer_count = len(counts)

    def batch(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the slots of one batch, in order of their peers; their rows' lengths; and the total for each peer."""
        rows = slice(*self._numbers.searchsorted([number, number + 1]))
        totals = np.bincount(self._peers[rows], self._lengths[rows], self._peer_count).astype(np.int64)
        return self._slots[rows], self._lengths[rows], totals
