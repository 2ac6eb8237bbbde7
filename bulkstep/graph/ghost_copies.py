"""Where the other ranks hold this rank's vertices as ghosts, so that news of a few can go straight there."""

from typing import NamedTuple

import numpy as np

from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.indexing import group_starts
from bulkstep.jit import kernel


class GhostCopies(NamedTuple):
    """Own slot s has the copies from `starts[s]` to `starts[s + 1]`. Each is a rank, and a slot there."""

    starts: np.ndarray
    ranks: np.ndarray
    slots: np.ndarray
    rank_count: int

    @classmethod
    def of(cls, adjacency: Adjacency) -> "GhostCopies":
        """Collective."""
        ghosts = adjacency.ghosts
        order = ghosts.positions.argsort()
        starts = group_starts(np.bincount(ghosts.positions, minlength=adjacency.own_count))
        ranks = np.arange(ghosts.comm.size, dtype=np.uint32).repeat(ghosts.held)
        slots = ghosts.push(np.arange(adjacency.own_count, adjacency.slot_count, dtype=np.uint32))
        return cls(starts, ranks[order], slots[order], ghosts.comm.size)

    def by_rank(self, own_slots: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return how many copies of these vertices each rank has, and their slots and values, grouped by rank."""
        return _by_rank(*self, own_slots, values)


@kernel
def _by_rank(
    starts: np.ndarray, ranks: np.ndarray, slots: np.ndarray, rank_count: int, own_slots: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts = np.zeros(rank_count, np.int64)
    for slot in own_slots:
        for copy in range(starts[slot], starts[slot + 1]):
            counts[ranks[copy]] += 1
    cursors = np.zeros(rank_count + 1, np.int64)
    for rank in range(rank_count):
        cursors[rank + 1] = cursors[rank] + counts[rank]
    their_slots = np.empty(cursors[-1], np.uint32)
    their_values = np.empty(cursors[-1], values.dtype)
    for i, slot in enumerate(own_slots):
        for copy in range(starts[slot], starts[slot + 1]):
            place = cursors[ranks[copy]]
            cursors[ranks[copy]] += 1
            their_slots[place], their_values[place] = slots[copy], values[i]
    return counts, their_slots, their_values
