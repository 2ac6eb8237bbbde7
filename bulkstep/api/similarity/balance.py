"""Giving each rank an even share of the edges in both directions.

A directed graph is placed by its out-edges alone. So the items that users point to may all lie on one rank, which
would then hold every edge turned round, and do all the work for them.
"""

from dataclasses import replace

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.graph.indexing import translated
from bulkstep.graph.rows import Rows
from bulkstep.loading.assembly import assemble
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.edge_sources import WholeRows
from bulkstep.partitioners import by_stripes

_MOST_IMBALANCE = 1.25  # the busiest rank's in-edges over the mean


def balanced(graph: Graph) -> Graph:
    """Collective. Return the graph itself, or a copy with the same ids that is placed better and has no weights."""
    partition, placement = graph.partition, graph.partition.placement
    if graph.undirected or graph.comm.size == 1:
        return graph
    with monitor.phase("load"):
        loads = graph.comm.stack(partition.in_degrees.sum())
        if loads.max() <= _MOST_IMBALANCE * loads.mean():
            return graph
        partition.make_room_for_all_edges(monitor.request("placing the edges anew"), 3 * partition.size.edge_bytes)
        starts, targets, _ = partition.out.rows
        rows = Rows(starts, translated(targets, partition.slot_ids("out").astype(placement.addresses.dtype)), None)
        edges = WholeRows(rows, placement.ids, placement.directory, placement.budget)
        degrees = placement.to_homes(rows.degrees + partition.in_degrees)
        del rows
        moved = assemble(
            placement.directory,
            edges,
            Cleaning(),
            lambda own: by_stripes(replace(own, degrees=degrees)),
            placement.budget,
        )
    return Graph(moved, graph.cleaning, graph.report, graph.attributes)
