"""The two sides of a graph, as a user means them. Each goes by the number in front of its vertices' names."""

from dataclasses import replace

import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.result import Result
from bulkstep.api.results.vertex_rows import VertexRows
from bulkstep.buffers.arrays import compute, to_numpy
from bulkstep.defaults import PARTITIONER
from bulkstep.errors import InputError
from bulkstep.io.batches import Edges
from bulkstep.io.detection.headings import headed
from bulkstep.io.frames import on_sides
from bulkstep.io.values.names import as_names, on_side
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.load import load_batches
from bulkstep.tables.joining import ids_of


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


def attributes_apart(graph: Graph, side: int) -> tuple[Graph, pa.Table | None]:
    """Collective. Return the graph without the attributes that only this side has values for, and those attributes."""
    if (attributes := graph.attributes) is None:
        return graph, None
    names = graph.partition.placement.directory.names.cast(pa.large_string())
    is_on_side = to_numpy(compute("starts_with", names, pattern=f"{side}:"))
    own = []
    for name in attributes.column_names:
        is_filled = to_numpy(attributes[name].combine_chunks().is_valid())
        if graph.comm.any(bool(is_filled.any())) and not graph.comm.any(bool(is_filled[~is_on_side].any())):
            own.append(name)
    if not own:
        return graph, None
    rest = attributes.drop_columns(own) if len(own) < attributes.num_columns else None
    return Graph(graph.partition, graph.cleaning, graph.report, rest), attributes.select(own)


def beside_vertex(attributes: pa.Table, side: int, result: Result) -> Result:
    """Collective. Add attributes by the plain ids in `vertex`. Joins still go by the column that they went by."""
    partition, rows = result.graph.partition, result.rows
    assert rows is not None and rows.ids is not None
    ids = ids_of(on_side(side, as_names(rows.here()["vertex"])), partition.placement.directory)
    wider = VertexRows.about(ids, rows.here(), partition).beside(attributes).here()
    return replace(result, rows=VertexRows.about(rows.ids, wider, partition))


def side_named(column: str, graph: Graph) -> int:
    """A heading stays with its side in a reversed graph, and the other words follow the edges."""
    headings, words = (graph.report.source_columns, graph.report.target_columns), (["source", "1"], ["target", "2"])
    for side, own in zip((1, 2, *sides_in_order(graph)), headings + words, strict=True):
        if headed(own, column) is not None:
            return side
    first, second = ([*own, *others][0] for own, others in zip(headings, words, strict=True))
    with graph.comm.agreed():
        raise InputError(f"--side takes one of the edges' two ends, {first} or {second}; not {column!r}")
