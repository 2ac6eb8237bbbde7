"""Each edge travels to the rank that owns its source, and goes straight into its row."""

from collections.abc import Iterable

import numpy as np

from bulkstep.graph.indexing import group_starts
from bulkstep.graph.payload import NOTHING, empty_payload, or_nothing
from bulkstep.graph.placement import Placement
from bulkstep.graph.ranges import Ranges, find
from bulkstep.graph.rows import EdgeList, Rows
from bulkstep.jit import kernel
from bulkstep.jit.intrinsics import borrow, prefetch

u64 = np.uint64


def distribute(
    batches: Iterable[EdgeList], degrees: np.ndarray, placement: Placement, payload_type: np.dtype | None
) -> Rows:
    """Rows of target addresses, from every rank's batches of edges between addresses.

    `degrees` says how many edges each own slot will get, so each goes straight to its place and is never held twice.
    """
    comm, address_type = placement.comm, placement.addresses.dtype
    starts = group_starts(degrees)
    rows = Rows(starts, np.empty(starts[-1], address_type), empty_payload(starts[-1], payload_type))
    owners, cursors = Ranges.of(placement.starts), starts[:-1].copy()
    nothing = EdgeList(np.empty(0, address_type), np.empty(0, address_type), empty_payload(0, payload_type))
    for batch in comm.in_lockstep(batches, nothing):
        given = or_nothing(batch.payload)
        pairs, payload = np.empty((len(batch.sources), 2), address_type), np.empty_like(given)
        counts = _group_by_owner(batch.sources, batch.targets, given, owners, pairs, payload)
        expected = comm.exchange_counts(counts)
        pairs = comm.exchange(pairs, counts, expected)
        payload = NOTHING if payload_type is None else comm.exchange(payload, counts, expected)
        _place(pairs, payload, cursors, rows.targets, or_nothing(rows.payload))
    return rows


@kernel
def _group_by_owner(
    sources: np.ndarray,
    targets: np.ndarray,
    payload: np.ndarray,
    owners: Ranges,
    pairs: np.ndarray,
    new_payload: np.ndarray,
) -> np.ndarray:
    """Fill `pairs` with (source slot, target address). Returns the count for each owner."""
    owners = borrow(owners)
    counts, cursors = np.zeros(len(owners.starts) - 1, np.int64), np.zeros(len(owners.starts), np.int64)
    for i in range(len(sources)):
        counts[find(owners, sources[i])] += 1
    for rank in range(len(counts)):
        cursors[rank + 1] = cursors[rank] + counts[rank]
    for i in range(len(sources)):
        owner = find(owners, sources[i])
        place = u64(cursors[owner])
        cursors[owner] += 1
        pairs[place, 0] = sources[i] - owners.starts[owner]
        pairs[place, 1] = targets[i]
        if len(payload):
            new_payload[place] = payload[i]
    return counts


@kernel
def _place(
    pairs: np.ndarray, payload: np.ndarray, cursors: np.ndarray, targets: np.ndarray, new_payload: np.ndarray
) -> None:
    for i in range(len(pairs)):
        if i + 64 < len(pairs):  # each edge misses the cache twice, so both misses are started well ahead
            prefetch(cursors, pairs[i + 64, 0])
            prefetch(targets, cursors[pairs[i + 32, 0]])
        place = u64(cursors[pairs[i, 0]])
        cursors[pairs[i, 0]] += 1
        targets[place] = pairs[i, 1]
        if len(payload):
            new_payload[place] = payload[i]
