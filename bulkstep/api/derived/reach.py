"""The vertices that lie within some hops of others."""

from typing import get_args

import numpy as np
import pyarrow as pa

from bulkstep.api.derived.views import make_room_to_reverse
from bulkstep.api.parameters import Name, Rule
from bulkstep.graph.partition import Direction, Partition
from bulkstep.graph.rows import slot_batches
from bulkstep.tables.moving import everywhere

_DIRECTION = Rule(get_args(Direction).__contains__, '"out", "in" or "both"')


def within_hops(partition: Partition, ids: np.ndarray, hops: int, direction: Direction) -> np.ndarray:
    """Collective. Return a flag for each vertex at home here.

    It takes no vertex program, so that a first look at a graph need not wait for the compiler.
    """
    is_reached = is_new = np.isin(partition.placement.ids, ids)
    while hops > 0 and partition.comm.any(bool(is_new.any())):
        is_new = _next_to(partition, is_new, direction) & ~is_reached
        is_reached = is_reached | is_new
        hops -= 1
    return partition.placement.to_homes(is_reached)


def neighbors_of(partition: Partition, vertex: int, direction: Direction) -> list[Name]:
    """Collective. Return their names on every rank."""
    placement = partition.placement
    ids = placement.ids[_next_to(partition, placement.ids == vertex, direction)]
    names = pa.Table.from_arrays([placement.directory.names_of(ids)], ["name"])
    return sorted(everywhere(names, partition.comm).column(0).to_pylist())


def _next_to(partition: Partition, is_chosen: np.ndarray, direction: Direction) -> np.ndarray:
    """Collective. Tell which own slots an edge leads to from a vertex that is chosen, by slot, on any rank."""
    with partition.comm.agreed():
        _DIRECTION.check("direction", direction or "")
    if not partition.has_adjacency(direction):
        make_room_to_reverse(partition)
    adjacency = partition.adjacency(direction)
    starts, targets, own = adjacency.rows.starts, adjacency.rows.targets, adjacency.own_count
    is_next = np.zeros(adjacency.slot_count, bool)
    for batch in slot_batches(starts):
        slots = batch.start + np.flatnonzero(is_chosen[batch.start : batch.stop])
        degrees = starts[slots + 1] - starts[slots]
        shifts = starts[slots + 1] - degrees.cumsum()  # from an edge's place among the chosen to its place among all
        edges = np.arange(degrees.sum()) + shifts.repeat(degrees)
        is_next[targets[edges]] = True
    return is_next[:own] | (adjacency.ghosts.add_up(is_next[own:].astype(np.int64), own) > 0)
