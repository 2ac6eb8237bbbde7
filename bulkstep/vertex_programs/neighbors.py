"""Each vertex's distinct neighbours: its edges without their repeats and loops."""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp import GraphPart, kernel

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


class Neighbors(NamedTuple):
    """Own slot s has the neighbours from `starts[s]` to `starts[s + 1]`."""

    starts: np.ndarray
    slots: np.ndarray


def distinct_neighbors(part: GraphPart, of: np.ndarray | bool = True, among: np.ndarray | bool = True) -> Neighbors:
    """List the neighbours of the own slots that are flagged in `of`, among the slots that are flagged in `among`."""
    starts = np.zeros(len(part) + 1, np.int64)
    slots = np.empty(len(part.targets) + 1, np.uint32)  # Untouched pages take no memory.
    is_seen = ~np.full(len(part.ids), among)
    sift_rows(0, part.starts, part.targets, False, is_seen, starts[1:], np.full(len(part), of), slots)
    return Neighbors(starts, slots[: starts[-1]])


def count_neighbors(part: GraphPart, loops: bool = False) -> np.ndarray:
    """Count each own vertex's neighbours. With `loops`, a vertex may be its own. The edges may be on disk."""
    counts = np.empty(len(part), np.int64)
    is_seen = np.zeros(len(part.ids), bool)
    for batch in part.slot_batches():
        starts = np.zeros(len(batch) + 1, np.int64)
        sift_rows(batch.start, part.starts, part.targets, loops, is_seen, starts[1:], None, None)
        np.subtract(starts[1:], starts[:-1], out=counts[batch.start : batch.stop])
    return counts


@kernel
def sift_rows(
    first: int,
    starts: np.ndarray,
    targets: np.ndarray,
    loops: bool,
    is_seen: np.ndarray,
    ends: np.ndarray,
    is_wanted: np.ndarray | None,
    found: np.ndarray | None,
) -> None:
    """Find the unseen targets of each slot from `first` on, and where its list ends. Each row clears its own marks."""
    end = u64(0)
    for row in range(len(ends)):
        if is_wanted is not None and not is_wanted[row]:
            ends[row] = end
            continue
        slot, start = u64(first + row), end
        edges = range(u64(starts[slot]), u64(starts[slot + u64(1)]))
        was_seen = is_seen[slot]
        is_seen[slot] = was_seen | (not loops)
        for edge in edges:
            target = targets[edge]
            if found is not None:
                found[end] = target
            end += u64(not is_seen[target])
            is_seen[target] = True
        if found is None:
            for edge in edges:
                is_seen[targets[edge]] = False
        else:
            for i in range(start, end):
                is_seen[found[i]] = False
        is_seen[slot] = was_seen
        ends[row] = end
