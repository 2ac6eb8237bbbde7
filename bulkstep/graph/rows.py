"""Edges as a list, and grouped by source."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bulkstep.graph.indexing import index_type, translated
from bulkstep.graph.payload import NOTHING, empty_payload, or_nothing, order_of, type_of, weights_in
from bulkstep.memory.budget import Budget
from bulkstep.memory.pages import give_back_pages

BATCH_EDGES = 1 << 20
SENT_EDGES = 1 << 17  # Such a batch stays in the cache on its way to its rows.
SORTED_EDGES = 1 << 15  # Such a batch stays in the cache while it is sorted.
TARGET_BITS = 43  # A sort key holds a slot of one batch above a target.
TARGET_MASK = (1 << TARGET_BITS) - 1
NO_WEIGHTS = NOTHING

# A kernel takes rows in this form: the starts, the targets, and weights that are empty where there are none.
RowArrays = tuple[np.ndarray, np.ndarray, np.ndarray]
# It takes an `EdgeList` in this form: the sources, the targets, and a payload that is empty where there is none.
EdgeArrays = tuple[np.ndarray, np.ndarray, np.ndarray]


class EdgeList(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    payload: np.ndarray | None = None

    @property
    def weights(self) -> np.ndarray | None:
        return weights_in(self.payload)

    @property
    def arrays(self) -> EdgeArrays:
        return self.sources, self.targets, or_nothing(self.payload)

    def where(self, selection: np.ndarray | slice) -> "EdgeList":
        payload = None if self.payload is None else self.payload[selection]
        return EdgeList(self.sources[selection], self.targets[selection], payload)


class Rows(NamedTuple):
    """These are compressed sparse rows: slot s has the edges from `starts[s]` to `starts[s + 1]`."""

    starts: np.ndarray
    targets: np.ndarray
    payload: np.ndarray | None

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def weights(self) -> np.ndarray | None:
        return weights_in(self.payload)

    @property
    def weights_or_empty(self) -> np.ndarray:
        return or_nothing(self.weights)

    def edges_from(self, slots: range) -> EdgeList:
        starts = self.starts[slots.start : slots.stop + 1]
        sources = np.arange(slots.start, slots.stop, dtype=np.uint32).repeat(np.diff(starts))
        edges = slice(starts[0], starts[-1])
        return EdgeList(sources, self.targets[edges], None if self.payload is None else self.payload[edges])


def empty_rows(starts: np.ndarray, target_type: np.dtype, payload_type: np.dtype | None, budget: Budget) -> Rows:
    """Collective. Make rows that are yet to be filled, in memory or in scratch files."""
    with budget.comm.agreed():
        payload = None if payload_type is None else budget.edge_array(starts[-1], payload_type)
        return Rows(starts, budget.edge_array(starts[-1], target_type), payload)


def slot_batches(starts: np.ndarray, most_edges: int | None = None, most_slots: int | None = None) -> Iterator[range]:
    """Cut the slots into batches, each of which has a bounded number of vertices and (but for a hub) of edges.

    The pages of scratch files are given back between the batches.
    """
    first = 0
    most_edges = most_edges or BATCH_EDGES
    while first < len(starts) - 1:
        full = int(starts.searchsorted(starts[first] + most_edges, "right")) - 1
        stop = min(max(full, first + 1), first + (most_slots or most_edges))
        yield range(first, stop)
        give_back_pages()
        first = stop


def sorted_keys(edges: EdgeList, slots: range) -> tuple[np.ndarray, np.ndarray | None]:
    """Return one batch's edges as single integers, and their payload, sorted by source, target and payload."""
    keys = np.subtract(edges.sources, slots.start, dtype=np.int64)
    keys <<= TARGET_BITS
    keys |= edges.targets
    if edges.payload is None:
        keys.sort()
        return keys, None
    order = order_of(keys, edges.payload)
    return keys[order], edges.payload[order]


def relabelled_in_order(rows: Rows, labels: np.ndarray, dtype: type) -> Rows:
    """Replace each target by its label in a copy of the rows, and sort each row by label and then payload."""
    starts, targets, payload = rows
    labels = labels.astype(index_type(labels.max(initial=0) + 1))  # They are read at random, so narrow is faster.
    result = Rows(starts, np.empty(len(targets), dtype), empty_payload(len(targets), type_of(payload)))
    for slots in slot_batches(starts, SORTED_EDGES):
        edges = slice(starts[slots.start], starts[slots.stop])
        batch = rows.edges_from(slots)
        keys, sorted_payload = sorted_keys(batch._replace(targets=translated(batch.targets, labels)), slots)
        result.targets[edges] = keys & TARGET_MASK
        if result.payload is not None:
            result.payload[edges] = sorted_payload
    return result
