"""Partitioning by name, including the kind that moves the vertices of a graph that has been built."""

from collections.abc import Callable

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.moving import move_rows
from bulkstep.graph.partition import Partition
from bulkstep.graph.placement import Placement
from bulkstep.partitioners import PARTITIONERS, Partitioner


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
