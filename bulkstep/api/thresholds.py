"""A graph without some of its edges: the lighter ones, or those between clusters.

Every vertex keeps its rank and its slot, so no edge travels, and results line up with those of the whole graph.
"""

from dataclasses import replace

import numpy as np

from bulkstep.api.graph import Graph
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.partition import Partition
from bulkstep.graph.rows import Rows
from bulkstep.loading.cleaning import count_edges, reaches


def at_threshold(graph: Graph, least_weight: float) -> Graph:
    partition = graph.partition
    partition.make_room_for_all_edges("--thresholds", 8 + 2 * partition.size.edge_bytes)
    heavier = _with_only(reaches(partition.out.rows.weights_or_empty, least_weight), partition)
    return Graph(heavier, replace(graph.cleaning, min_weight=least_weight), graph.report)


def inside_clusters(graph: Graph, labels: np.ndarray) -> Graph:
    """Keep the edges whose ends have one label. `labels` lies by slot."""
    partition, rows = graph.partition, graph.partition.out.rows
    partition.make_room_for_all_edges("cutting the edges between clusters", 16 + 2 * partition.size.edge_bytes)
    is_inside = partition.out.with_ghosts(labels)[rows.targets] == labels.repeat(rows.degrees)
    return Graph(_with_only(is_inside, partition), graph.cleaning, graph.report)


def _with_only(is_kept: np.ndarray, partition: Partition) -> Partition:
    rows, kept = partition.out.rows, np.flatnonzero(is_kept)
    weights = None if rows.weights is None else rows.weights[kept]
    rows = Rows(group_starts(is_kept)[rows.starts], rows.targets[kept], weights)
    # The ghosts are found again, since programs rely on each having an edge.
    out = Adjacency.of(replace(partition.out, rows=rows).addressed_rows(), partition.placement)
    return Partition(partition.placement, out, partition.undirected, count_edges(out, partition.undirected))
