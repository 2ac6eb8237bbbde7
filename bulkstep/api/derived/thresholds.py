"""A graph without its lighter edges."""

from dataclasses import replace

import numpy as np

from bulkstep.api.graph import Graph
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.partition import Partition
from bulkstep.graph.rows import Rows
from bulkstep.loading.cleaning import count_edges, reaches


def at_threshold(graph: Graph, least_weight: float) -> Graph:
    """Every vertex keeps its rank and its slot, so no edge travels, and results line up with those of `graph`."""
    partition = graph.partition
    partition.make_room_for_all_edges("--thresholds", 8 + 2 * partition.size.edge_bytes)
    rows = partition.out.rows
    assert rows.weights is not None
    is_kept = reaches(rows.weights, least_weight)
    kept = np.flatnonzero(is_kept)
    rows = Rows(group_starts(is_kept)[rows.starts], rows.targets[kept], rows.weights[kept])
    # The ghosts are found again, since programs rely on each having an edge.
    out = Adjacency.of(replace(partition.out, rows=rows).addressed_rows(), partition.placement)
    heavier = Partition(partition.placement, out, graph.undirected, count_edges(out, graph.undirected))
    return Graph(heavier, replace(graph.cleaning, min_weight=least_weight), graph.report)
