"""Moving edges that are already grouped by source. Whole rows travel, which costs far less than single edges do."""

from collections.abc import Callable

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.distinct import group_starts
from bulkstep.graph.partition import Partition
from bulkstep.graph.placement import Placement
from bulkstep.graph.rows import Rows, slot_batches
from bulkstep.jit import kernel
from bulkstep.partitioners import PARTITIONERS, Partitioner

u64 = np.uint64


def partitioned(build: Callable[[Partitioner], Partition], partitioner: str | Partitioner, comm: Comm) -> Partition:
    """`locality` has to see the edges, so it starts from another partitioner's work and then moves the vertices."""
    if partitioner != "locality":
        return build(PARTITIONERS[partitioner] if isinstance(partitioner, str) else partitioner)
    from bulkstep.partitioners.locality import by_locality

    first = build(PARTITIONERS["range"])
    return first if comm.size == 1 else repartition(first, by_locality(first))


def repartition(partition: Partition, owners: np.ndarray) -> Partition:
    """The same graph, with the vertex in each slot moved to the rank that `owners` gives."""
    old, out = partition.placement, partition.out
    placement = Placement.of(old.directory, old.to_homes(owners), old.to_homes(out.rows.degrees))
    addresses = old.to_slots(placement.addresses)
    rows = move_rows(out.rows, out.with_ghosts(addresses), addresses, placement.starts, partition.comm)
    return Partition(placement, Adjacency.of(rows, placement), partition.undirected, partition.num_edges)


def move_rows(rows: Rows, new_targets: np.ndarray | None, places: np.ndarray, starts: np.ndarray, comm: Comm) -> Rows:
    """Make row i row `places[i]` of the whole graph, of which rank r gets those from `starts[r]` on.

    On the way each target t becomes `new_targets[t]`, if those are given.
    """
    degrees, batches = np.zeros(starts[comm.rank + 1] - starts[comm.rank], np.int64), slot_batches(rows.starts)
    plans = []
    while comm.any(bool(batch := next(batches, range(0)))):
        wanted = places[batch.start : batch.stop]
        ranks = (starts.searchsorted(wanted, "right") - 1).astype(np.min_scalar_type(comm.size))
        order, counts = ranks.argsort(kind="stable"), np.bincount(ranks, minlength=comm.size)
        expected = comm.exchange_counts(counts)
        arriving = comm.exchange(wanted[order], counts, expected) - starts[comm.rank]
        lengths = np.diff(rows.starts[batch.start : batch.stop + 1])[order]
        degrees[arriving] = comm.exchange(lengths, counts, expected)
        plans.append((order + batch.start, counts, arriving, expected))

    new_starts = group_starts(degrees)
    targets = np.empty(new_starts[-1], (rows.targets if new_targets is None else new_targets).dtype)
    weights = None if rows.weights is None else np.empty(new_starts[-1])
    for leaving, counts, arriving, expected in plans:
        firsts, lengths = rows.starts[leaving], rows.starts[leaving + 1] - rows.starts[leaving]
        sent, received = group_starts(lengths), group_starts(degrees[arriving])
        edge_counts = np.diff(sent[group_starts(counts)]), np.diff(received[group_starts(expected)])
        for column, moved in ((rows.targets, targets), (rows.weights, weights)):
            if column is None or moved is None:
                continue
            parcel = np.empty(sent[-1], column.dtype)
            _copy_rows(column, firsts, parcel, sent, lengths)
            if new_targets is not None and moved is targets:
                parcel = new_targets.take(parcel)
            _copy_rows(comm.exchange(parcel, *edge_counts), received, moved, new_starts[arriving], degrees[arriving])
    return Rows(new_starts, targets, weights)


@kernel
def _copy_rows(old: np.ndarray, old_starts: np.ndarray, new: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> None:
    for row in range(len(sizes)):
        source, destination = u64(old_starts[row]), u64(starts[row])
        for i in range(u64(sizes[row])):
            new[destination + i] = old[source + i]
