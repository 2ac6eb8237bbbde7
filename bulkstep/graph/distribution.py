"""Each edge travels to the rank that owns its source, and goes straight into its row.

Rows in a scratch file are filled in two steps instead: each edge goes to its band, and then each band is put in order.
Either way a row has its edges in the order in which they arrived.
"""

from collections.abc import Iterable, Iterator
from mmap import PAGESIZE

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.graph.band_file import BandFile
from bulkstep.graph.indexing import group_starts, index_type
from bulkstep.graph.payload import NOTHING, empty_payload, or_nothing
from bulkstep.graph.ranges import Ranges, find
from bulkstep.graph.rows import EdgeList, Rows, empty_rows, slot_batches
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, prefetch
from bulkstep.memory.budget import Budget
from bulkstep.memory.pages import give_back_pages

_Parcel = tuple[np.ndarray, np.ndarray]  # pairs of a row and a target, and their payload

_FEW_OWNERS = 3

u64 = np.uint64


def distribute(
    batches: Iterable[EdgeList],
    degrees: np.ndarray,
    starts: np.ndarray,
    types: tuple[np.dtype, np.dtype | None],
    budget: Budget,
) -> Rows:
    """Build rows of targets from every rank's batches of edges. Rank r gets the sources from `starts[r]` on.

    `degrees` says how many edges each row here will get, so each goes straight to its place and is never held twice.
    `types` are those of the ends and of the payload.
    """
    rows = empty_rows(group_starts(degrees), *types, budget)
    if not budget.spills:  # A rank that stopped for fresh pages in the loop would hold up all the others each time.
        for column in (rows.targets, or_nothing(rows.payload)):
            column.view(np.uint8)[::PAGESIZE] = 0
    cursors = rows.starts[:-1].astype(index_type(len(rows.targets) + 1))
    arrivals = _arrivals(batches, Ranges.of(starts), *types, budget.comm)
    for pairs, payload in _by_band(arrivals, rows, budget) if budget.spills else arrivals:
        _place(pairs, payload, cursors, rows.targets, or_nothing(rows.payload))
        give_back_pages()
    return rows


def _arrivals(
    batches: Iterable[EdgeList], owners: Ranges, end_type: np.dtype, payload_type: np.dtype | None, comm: Comm
) -> Iterator[_Parcel]:
    nothing = EdgeList(np.empty(0, end_type), np.empty(0, end_type), empty_payload(0, payload_type))
    for batch in comm.in_lockstep(batches, nothing):
        given = or_nothing(batch.payload)
        pairs = np.empty((len(batch.sources) + 1, 2), end_type)
        payload = np.empty(len(given) + 1, given.dtype)
        counts = _group_by_owner(batch.sources, batch.targets, given, owners, pairs, payload)
        expected = comm.exchange_counts(counts)
        pairs = comm.exchange(pairs[:-1], counts, expected)
        yield pairs, NOTHING if payload_type is None else comm.exchange(payload[:-1], counts, expected)


def _by_band(arrivals: Iterator[_Parcel], rows: Rows, budget: Budget) -> Iterator[_Parcel]:
    """Return the same edges, a band at a time. They wait in their band's own stretch of `rows`."""
    edge_bytes = 2 * rows.targets.itemsize + (0 if rows.payload is None else rows.payload.itemsize)
    bands = list(slot_batches(rows.starts, max(budget.buffer_bytes // (2 * edge_bytes), 1)))
    first_slots = np.array([0, *(band.stop for band in bands)])
    with budget.comm.agreed():
        slots = budget.scratch_array(len(rows.targets), np.uint32)
    file = EdgeList(slots, rows.targets, rows.payload)
    batches = (EdgeList(pairs[:, 0], pairs[:, 1], payload) for pairs, payload in arrivals)
    regrouped = BandFile(first_slots, rows.starts[first_slots], file, budget).regroup(batches)
    for band, edges in zip(bands, regrouped, strict=True):
        if len(band) > 1:  # A hub may be too large to copy, but it has a band to itself, which is in order already.
            yield np.column_stack([edges.sources, edges.targets]), or_nothing(edges.payload).copy()


@kernel
def _group_by_owner(
    sources: np.ndarray,
    targets: np.ndarray,
    payload: np.ndarray,
    owners: Ranges,
    pairs: np.ndarray,
    new_payload: np.ndarray,
) -> np.ndarray:
    """Fill `pairs`, which has a row to spare, with (source slot, target address). Return the count for each owner."""
    owners = borrow(owners)
    counts = np.zeros(len(owners.starts) - 1, np.int64)
    first_owner, last_owner = _owners_of(sources, owners)
    if last_owner - first_owner < _FEW_OWNERS:  # This is usual, and a pass for each is quicker than any look-up.
        place = u64(0)
        for owner in range(first_owner, last_owner + 1):
            first, stop, before = owners.starts[owner], owners.starts[owner + 1], place
            for i in range(len(sources)):
                pairs[place, 0], pairs[place, 1] = sources[i] - first, targets[i]
                if len(payload):
                    new_payload[place] = payload[i]
                place += u64(u64(sources[i] - first) < u64(stop - first))
            counts[owner] = place - before
        return counts
    for i in range(len(sources)):
        counts[find(owners, sources[i])] += 1
    cursors = np.zeros(len(owners.starts), np.int64)
    for rank in range(len(counts)):
        cursors[rank + 1] = cursors[rank] + counts[rank]
    for i in range(len(sources)):
        holder = find(owners, sources[i])
        place = u64(cursors[holder])
        cursors[holder] += 1
        pairs[place, 0], pairs[place, 1] = sources[i] - owners.starts[holder], targets[i]
        if len(payload):
            new_payload[place] = payload[i]
    return counts


@inline
def _owners_of(addresses: np.ndarray, owners: Ranges) -> tuple[int, int]:
    """Return the first and the last rank that may own any of the addresses."""
    if len(addresses) == 0:
        return 0, 0
    lowest = highest = addresses[0]
    for i in range(len(addresses)):
        lowest, highest = min(lowest, addresses[i]), max(highest, addresses[i])
    return np.int64(find(owners, lowest)), np.int64(find(owners, highest))  # type: ignore[return-value]


@kernel
def _place(
    pairs: np.ndarray, payload: np.ndarray, cursors: np.ndarray, targets: np.ndarray, new_payload: np.ndarray
) -> None:
    for i in range(len(pairs)):
        if i + 64 < len(pairs):  # Each edge misses the cache twice, so both misses are started well ahead.
            prefetch(cursors, pairs[i + 64, 0])
            prefetch(targets, cursors[pairs[i + 32, 0]])
        place = u64(cursors[pairs[i, 0]])
        cursors[pairs[i, 0]] += 1
        targets[place] = pairs[i, 1]
        if len(payload):
            new_payload[place] = payload[i]
