"""A list of items that live on other ranks, agreed once, so that their values can then travel bare."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.graph.indexing import add_at, take
from bulkstep.graph.ranges import Ranges, find
from bulkstep.jit import kernel
from bulkstep.jit.intrinsics import borrow


class ByHolder(NamedTuple):
    """These are some numbers, of which each rank holds a range, grouped by that rank."""

    order: np.ndarray  # the stable order that groups them
    counts: np.ndarray  # for each rank
    positions: np.ndarray  # in that order, each number's place in its rank's range

    @classmethod
    def of(cls, numbers: np.ndarray, starts: np.ndarray) -> "ByHolder":
        """Rank r holds the numbers from `starts[r]` on."""
        count = len(numbers)
        grouped = cls(np.empty(count, np.int64), np.zeros(len(starts) - 1, np.int64), np.empty(count, np.uint32))
        _group(numbers.astype(np.int64, copy=False), _holders(tuple(starts.tolist())), grouped)
        return grouped


@dataclass
class Routes:
    """Each rank has a list of remote items, grouped by the rank that holds them."""

    comm: Comm
    wanted: np.ndarray  # how many of this rank's list each rank holds
    held: np.ndarray  # how many of each rank's list this rank holds
    positions: np.ndarray  # where this rank holds those, one list after another

    @classmethod
    def to(cls, numbers: np.ndarray, starts: np.ndarray, comm: Comm) -> "Routes":
        """Make routes to sorted `numbers`, of which rank r holds those from `starts[r]` on."""
        cuts = numbers.searchsorted(starts)
        wanted = cuts[1:] - cuts[:-1]
        return cls.to_positions((numbers - starts[:-1].repeat(wanted)).astype(np.uint32), wanted, comm)

    @classmethod
    def to_positions(cls, positions: np.ndarray, wanted: np.ndarray, comm: Comm) -> "Routes":
        """Make routes to the first `wanted[0]` of the `positions` on rank 0, the next on rank 1, and so on."""
        held = comm.exchange_counts(wanted)
        return cls(comm, wanted, held, comm.exchange(positions, wanted, held))

    def pull(self, values: np.ndarray) -> np.ndarray:
        """Fetch from the holders' `values` one for each item of this rank's list."""
        return self.comm.exchange(take(values, self.positions), self.held, self.wanted)

    def push(self, values: np.ndarray) -> np.ndarray:
        """Hand the holders a value for each item of the list. Return those that came here, beside `positions`."""
        return self.comm.exchange(values, self.wanted, self.held)

    def add_up(self, counts: np.ndarray, size: int) -> np.ndarray:
        """Push a count for each item, and return the total for each of the `size` items held here."""
        totals = np.zeros(size, np.int64)
        add_at(totals, self.positions, self.push(counts))
        return totals


@lru_cache(4)
def _holders(starts: tuple[int, ...]) -> Ranges:
    """A run asks for the same ranges in every superstep."""
    return Ranges.of(np.array(starts, np.int64))


@kernel
def _group(numbers: np.ndarray, holders: Ranges, grouped: ByHolder) -> None:
    holders, grouped = borrow((holders, grouped))
    for i in range(len(numbers)):
        grouped.counts[find(holders, numbers[i])] += 1
    cursors = np.zeros(len(grouped.counts), np.uint64)
    for rank in range(1, len(cursors)):
        cursors[rank] = cursors[rank - 1] + np.uint64(grouped.counts[rank - 1])
    for i in range(len(numbers)):
        holder = find(holders, numbers[i])
        grouped.order[cursors[holder]] = i
        grouped.positions[cursors[holder]] = numbers[i] - holders.starts[holder]
        cursors[holder] += np.uint64(1)
