"""The two sides of a graph, as a user means them. Each goes by the number in front of its vertices' names."""

from dataclasses import replace

import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.defaults import PARTITIONER
from bulkstep.errors import InputError
from bulkstep.io.batches import Edges
from bulkstep.io.detection.headings import headed
from bulkstep.io.frames import on_sides
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.load import load_batches


def with_two_sides(graph: Graph, user: str) -> Graph:
    """Return the graph as if it had been read as bipartite, with its sources on one side and its targets on another."""
    if graph.report.bipartite:
        return graph
    with graph.comm.agreed():
        if graph.undirected or graph.attributes is not None:
            raise InputError(f"{user} needs two sides: read the graph with --bipartite")
    with monitor.phase("load"):
        ends = pa.schema([("source", pa.string()), ("target", pa.string())])
        edges = graph.edges().local().select(ends.names).cast(ends)
        batches = [on_sides(Edges(*batch.columns)) for batch in edges.to_batches() if len(batch)]
        report, budget = replace(graph.report, bipartite=True), graph.partition.placement.budget
        return Graph(*load_batches(batches, report, Cleaning(), False, PARTITIONER, budget))


def sides_in_order(graph: Graph) -> tuple[int, int]:
    """Return the side that the edges start from, and the other. Only a reversed graph has side 2 first."""
    partition, placement = graph.partition, graph.partition.placement
    own = placement.ids.min(where=partition.out.rows.degrees > partition.in_degrees, initial=graph.num_vertices)
    first = graph.comm.stack(own).min(keepdims=True)
    source = placement.directory.names_of(first[first < graph.num_vertices]).to_pylist()
    return (2, 1) if source and source[0].startswith("2:") else (1, 2)


def side_named(column: str, graph: Graph) -> int:
    """A heading stays with its side in a reversed graph, and the other words follow the edges."""
    headings, words = (graph.report.source_columns, graph.report.target_columns), (["source", "1"], ["target", "2"])
    for side, own in zip((1, 2, *sides_in_order(graph)), headings + words, strict=True):
        if headed(own, column) is not None:
            return side
    first, second = ([*own, *others][0] for own, others in zip(headings, words, strict=True))
    with graph.comm.agreed():
        raise InputError(f"--side takes one of the edges' two ends, {first} or {second}; not {column!r}")
