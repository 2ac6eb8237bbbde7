"""A loaded graph, and the calls that make one. `inputs/` does their work, and `derived/` that of the graph's views."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from bulkstep import monitor
from bulkstep.api.calls.dispatch import checked_call, library_call
from bulkstep.api.derived.choices import Condition, edge_flags, vertex_flags
from bulkstep.api.derived.components import in_largest_component
from bulkstep.api.derived.contraction import contracted_by
from bulkstep.api.derived.reach import neighbors_of, within_hops
from bulkstep.api.derived.views import mirrored, turned_round, without_weights
from bulkstep.api.distributed import Distributed
from bulkstep.api.inputs.conversion import Column, SparseMatrix, column_batches, matrix_batches
from bulkstep.api.inputs.edge_files import load_from_files
from bulkstep.api.inputs.in_memory import Shape, is_list_of_names, load_from_memory
from bulkstep.api.inputs.keywords import MemoryKeywords, ReadKeywords
from bulkstep.api.inputs.names import ids_of_names
from bulkstep.api.inputs.networkx_graphs import load_networkx
from bulkstep.api.inputs.streams import table_batches
from bulkstep.api.parameters import Keywords, Name, names_in, whole_number
from bulkstep.api.results.edge_tables import edge_table
from bulkstep.api.rows.foreign import is_location, is_table
from bulkstep.api.rows.graph_exports import GraphExports
from bulkstep.api.table import Table
from bulkstep.buffers.arrays import to_arrow
from bulkstep.comm.group import Comm
from bulkstep.comm.world import communicator
from bulkstep.defaults import PARTITIONER, Mirror
from bulkstep.errors import InputError
from bulkstep.graph.partition import Direction, Partition
from bulkstep.io.batches import ReadReport
from bulkstep.io.files.paths import Location, Locations
from bulkstep.io.options import ReadOptions
from bulkstep.io.query import Query
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.store.saving import save_store
from bulkstep.loading.subgraphs import subgraph_of
from bulkstep.partitioners import Partitioner
from bulkstep.tables.joining import side_by_side
from bulkstep.wording import counted, direction, joined

if TYPE_CHECKING:
    import networkx


class Graph(Distributed, GraphExports):
    """A graph spread over the ranks. It never changes, and any number of programs can run on it.

    Make one with `bulkstep.read_graph`, or with any of `Graph.from_*`.

    >>> graph = bulkstep.Graph.from_edges(["a", "a", "b"], ["b", "c", "c"])
    >>> graph.neighbors("a"), "z" in graph
    (['b', 'c'], False)
    """

    def __init__(
        self, partition: Partition, cleaning: Cleaning, report: ReadReport, attributes: pa.Table | None = None
    ) -> None:
        self.partition = partition
        self.cleaning = cleaning
        self.report = report
        self.attributes = attributes  # the user's own columns, with a row for each vertex that this rank is home to

    def __repr__(self) -> str:
        kind = joined(direction(self.undirected), self.weighted and "weighted")
        return f"<Graph: {counted(self.num_vertices, 'vertex')}, {counted(self.num_edges, 'edge')}, {kind}>"

    def __contains__(self, name: object) -> bool:
        return bool(self.partition.placement.directory.ids_of([name])[0] >= 0)

    @property
    def num_vertices(self) -> int:
        return self.partition.num_vertices

    @property
    def num_edges(self) -> int:
        return self.partition.num_edges

    @property
    def undirected(self) -> bool:
        return self.partition.undirected

    @property
    def weighted(self) -> bool:
        return self.partition.weighted

    @property
    def comm(self) -> Comm:
        return self.partition.comm

    def ids_of(self, names: Sequence[object]) -> np.ndarray:
        """Return the vertex ids that programs use for a short list of names."""
        return ids_of_names(names, self.partition.placement.directory)

    def vertices(self) -> Table:
        """Return a table of `vertex` and any attributes, in id order."""
        placement = self.partition.placement
        rows = pa.Table.from_arrays([placement.directory.names], ["vertex"])
        rows = rows if self.attributes is None else side_by_side(rows, self.attributes)
        return Table(rows, self.comm, {"vertex": "smallest"}, placement.budget)

    def neighbors(self, name: Name, direction: Direction = "out") -> list[Name]:
        """Return the vertices that one has an edge to, each once and in order. `direction` may be "in" or "both"."""
        return neighbors_of(self.partition, int(self.ids_of([name])[0]), direction)

    def edges(self) -> Table:
        """Return a table of `source`, `target`, and any `weight` and edge columns. An undirected edge has one row."""
        return edge_table(self.partition)

    def subgraph(self, vertices: object = None, column: "Condition | None" = None, *, edges: object = None) -> "Graph":
        """Return the graph of some vertices and the edges among them, or of some edges, or both.

        `vertices` is a list of names, or any table. `column` then names its column of booleans, or is an Arrow
        expression. `edges` is a list of pairs, a table of edges, `(table, column)`, or a column of `self.edges()`.
        """
        with self.comm.agreed():
            if vertices is None and (edges is None or column is not None):
                raise InputError(
                    'subgraph takes a table and its column, a list of vertices, or edges=(table, "column")'
                )
        with monitor.phase("load"):
            is_kept = vertex_flags(self.partition, self.report, vertices, column)
            return self._restricted(is_kept, None if edges is None else edge_flags(self.partition, edges))

    def largest_component(self, *, strong: bool = False) -> "Graph":
        """Return the largest component, ignoring direction unless it is to be `strong`.

        Of several with one size, that with the smallest id wins.
        """
        is_kept = in_largest_component(self.partition, strong)
        return self._restricted(is_kept) if self.comm.any(not is_kept.all()) else self._again()

    @checked_call
    def neighborhood(self, names: Name | Iterable[Name], hops: int = 1, *, direction: Direction = "out") -> "Graph":
        """Return the subgraph of one or more vertices, and of those within so many hops of any of them.

        Edges are followed forwards, or with "in" backwards, or with "both" either way.

        >>> bulkstep.Graph.from_edges([1, 2, 3], [2, 3, 4]).neighborhood(1, hops=2)
        <Graph: 3 vertices, 2 edges, directed>
        """
        with self.comm.agreed():
            whole_number(0).check("hops", "" if hops is None else hops)
            if is_table(names):
                raise InputError('neighborhood takes names, not a table: pass a column, as in table["vertex"]')
        return self._restricted(within_hops(self.partition, self.ids_of(names_in(names)), hops, direction))

    def reverse(self) -> "Graph":
        """Return the graph with every edge turned round."""
        if self.undirected:
            return self._again()
        report = self.report
        if not report.bipartite:  # There they name the sides, and no vertex changes its side.
            report = replace(report, source_columns=report.target_columns, target_columns=report.source_columns)
        with monitor.phase("load"):
            return Graph(turned_round(self.partition), self.cleaning, report, self.attributes)

    def to_undirected(self, *, mirror: Mirror | None = None) -> "Graph":
        """Return the graph with every edge counting both ways, as loading it with `undirected=True` does.

        Two edges that mirror each other become one. If their weights differ, `mirror` is "sum", "max" or "min".
        """
        if self.undirected:
            return self._again()
        with self.comm.agreed():
            cleaning = replace(self.cleaning, undirected=True, mirror=mirror)
        with monitor.phase("load"):  # The loops have been seen to, and one that a subgraph has dropped stays dropped.
            partition = mirrored(self.partition, replace(cleaning, self_loops="keep"))
        return Graph(partition, cleaning, self.report, self.attributes)

    def unweighted(self) -> "Graph":
        """Return the graph without its weights. The two share their edges, so this copies nothing."""
        if not self.weighted:
            return self._again()
        return Graph(without_weights(self.partition), self.cleaning, self.report, self.attributes)

    def contract(self, labels: object, column: str) -> "Graph":
        """Merge the vertices that have the same value in a column of any table.

        Weights add up, and inner edges become loops.
        """
        with monitor.phase("load"):
            smaller = contracted_by(self.partition, labels, column)
        return Graph(smaller, Cleaning(undirected=self.undirected), ReadReport([f"a graph contracted by {column}"]))

    def save(self, path: Location) -> None:
        """Write a stored graph, `NAME.bulk`, which `read_graph` opens on any number of ranks."""
        with monitor.phase("write"):
            save_store(path, self.partition, self.cleaning, self.report, self.attributes)

    def close(self) -> None:
        """Let the workers free this graph, once no result of it is held. Without workers, there is nothing to close."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _again(self) -> "Graph":
        """A view that changes nothing is still a graph of its own, so that closing it leaves this one open."""
        return Graph(self.partition, self.cleaning, self.report, self.attributes)

    def _restricted(self, is_kept: np.ndarray, is_edge_kept: np.ndarray | None = None) -> "Graph":
        report = replace(self.report, descriptions=[*self.report.descriptions, "a subgraph of that"])
        attributes = None if self.attributes is None else self.attributes.filter(to_arrow(is_kept))
        with monitor.phase("load"):
            return Graph(subgraph_of(self.partition, is_kept, is_edge_kept), self.cleaning, report, attributes)

    @classmethod
    @checked_call
    def from_edges(
        cls,
        sources: Column,
        targets: Column,
        weights: ArrayLike | None = None,
        *,
        edge_columns: object = None,
        weighted: bool | None = None,
        **options: Unpack[MemoryKeywords],
    ) -> "Graph":
        """Make a graph from two columns of names. `edge_columns` is a table of more columns.

        With `weighted=False` the weights serve only `min_weight`.

        >>> bulkstep.Graph.from_edges(["a", "b"], ["b", "c"], [0.5, 2], vertices=["d"], undirected=True)
        <Graph: 4 vertices, 2 edges, undirected, weighted>
        """
        batches = column_batches(sources, targets, weights, edge_columns)
        shape = Shape(has_weights=weights is not None or bool(weighted), weighted=weighted is None or weighted)
        return load_from_memory(cls, batches, shape, dict(options))

    @classmethod
    @checked_call
    def from_table(
        cls,
        table: object,
        *,
        columns: tuple[str, str] | None = None,
        weight: str | None = None,
        weighted: bool = False,
        bipartite: bool = False,
        edge_columns: Sequence[str] = (),
        where: Sequence[str] = (),
        missing: Sequence[str] = (),
        keep_word: Sequence[str] = (),
        directed: bool = False,
        **options: Unpack[MemoryKeywords],
    ) -> "Graph":
        """Make a graph from any table: a frame, a dict of columns, a result, a path, or an Arrow stream.

        Columns are chosen as in a file with a header. `vertices` adds a list of names, or those in another table, whose
        `attributes` then come out beside every result.

        >>> people = {"id": ["a", "b", "c"], "city": ["Oslo", "Lima", "Pune"]}
        >>> graph = bulkstep.Graph.from_table({"source": ["a"], "target": ["b"]}, vertices=people, attributes=["city"])
        >>> graph.vertices().to_dict("city")
        {'a': 'Oslo', 'b': 'Lima', 'c': 'Pune'}
        """
        choices: Keywords = {
            "columns": columns,
            "weight": weight,
            "bipartite": bipartite,
            "edge_columns": edge_columns,
            "where": where,
            "missing": missing,
            "keep_word": keep_word,
            "directed": directed,
        }
        weighted = weighted or weight is not None
        if is_location(table):
            return _from_files(table, choices | {"weighted": weighted} | dict(options))
        reads_weights, undirected = weighted or options.get("min_weight") is not None, options.get("undirected", False)
        reading = ReadOptions(**choices, weighted=reads_weights, undirected=undirected, negative_weights=True)
        if isinstance(table, Table):  # Its rows are spread over the ranks already.
            table = table.local()
            options["sharded"] = True
        given: Keywords = {**options, "missing": missing, "keep_word": keep_word}  # They hold for the vertices too.
        report = ReadReport()
        batches = table_batches(table, reading, report)
        return load_from_memory(cls, batches, Shape(reading.weighted, weighted), given, report)

    @classmethod
    @checked_call
    def from_scipy(cls, matrix: SparseMatrix, *, weighted: bool = False, **options: Unpack[MemoryKeywords]) -> "Graph":
        """Make a graph in which entry (i, j) is an edge from i to j. A matrix that is not square is bipartite."""
        needs_weights = weighted or options.get("min_weight") is not None
        shape = Shape(needs_weights, weighted, bipartite=len(set(getattr(matrix, "shape", ()))) > 1)
        return load_from_memory(cls, matrix_batches(matrix, needs_weights), shape, dict(options))

    @classmethod
    @checked_call
    def from_networkx(
        cls,
        graph: "networkx.Graph",
        *,
        weight: str | None = None,
        weighted: bool | None = None,
        edge_columns: Sequence[str] | str = (),
        **options: Unpack[MemoryKeywords],
    ) -> "Graph":
        """Make a graph from a NetworkX graph, of which `weight` names an edge attribute.

        `weighted=True` and `min_weight` take the attribute "weight", unless another is named. `attributes` names
        attributes of the nodes to keep, or is "all", and `edge_columns` those of the edges. Nodes that are neither
        integers nor text are known by their `str`.
        """
        weighted = bool(weight) if weighted is None else weighted
        if weighted or options.get("min_weight") is not None:
            weight = weight or "weight"
        return load_networkx(cls, graph, weight, weighted, edge_columns, dict(options))


def read_graph(
    graphs: Locations | None = None,
    *,
    sql: str | None = None,
    db: Location | None = None,
    reverse: bool = False,
    vertices: object = None,
    attributes: Sequence[str] | str | None = None,
    partitioner: str | Partitioner = PARTITIONER,
    largest_component: bool = False,
    comm: object = None,
    **options: Unpack[ReadKeywords],
) -> Graph:
    """Read edge files, a stored graph, or the rows of the query `sql`. The keywords mirror the command's options.

    `ranks` starts so many workers, or one for each core with "auto", and the graph stays on them.
    `attributes` are columns of the `vertices` table, or "all", which then come out beside every result.

    >>> import pathlib
    >>> _ = pathlib.Path("roads.csv").write_text("from,to,km\\nOslo,Bergen,463\\n")
    >>> bulkstep.read_graph("roads.csv", weight="km", undirected=True)
    <Graph: 2 vertices, 1 edge, undirected, weighted>
    """
    comm = communicator(comm)
    with comm.agreed():
        query = Query.of(sql, db, has_files=graphs is not None)
    loading: Keywords = {**options, "vertices": vertices, "attributes": attributes, "partitioner": partitioner}
    graph = load_from_files(Graph, query or graphs or (), loading, comm)
    if reverse:
        with comm.agreed():
            if graph.undirected:
                raise InputError("--reverse is only for a directed graph, and this one is undirected")
        graph = graph.reverse()
    if largest_component:
        graph = graph.largest_component()
        kept = counted(graph.num_vertices, "vertex")
        monitor.note(f"The largest component: {kept}, {counted(graph.num_edges, 'edge')}")
    return graph


def _from_files(locations: Locations, options: Keywords) -> Graph:
    """`read_graph` would take a list of names for the paths of files."""
    if is_list_of_names(options.get("vertices")):
        options["vertices"] = {"vertex": options["vertices"]}
    return library_call(read_graph)(locations, **options)
