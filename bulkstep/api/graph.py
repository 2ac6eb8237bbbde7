"""A loaded graph, and the ways to get one."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from bulkstep import monitor
from bulkstep.api.conversion import column_batches, matrix_edges, networkx_edges, table_edges
from bulkstep.comm.group import Comm
from bulkstep.comm.world import communicator
from bulkstep.errors import InputError
from bulkstep.graph.partition import Partition
from bulkstep.io.batches import Batch, Edges, ReadReport
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_edges, read_vertices
from bulkstep.loading.build import build_partition
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.repartition import partitioned
from bulkstep.loading.store.reading import find_store, read_store
from bulkstep.loading.store.saving import save_store
from bulkstep.partitioners import NAMES, Partitioner
from bulkstep.wording import direction, joined

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Graph:
    """A graph spread over the ranks. It never changes, and any number of programs can run on it."""

    def __init__(self, partition: Partition, cleaning: Cleaning, report: ReadReport) -> None:
        self.partition, self.cleaning, self.report = partition, cleaning, report

    def __repr__(self) -> str:
        kind = joined(direction(self.undirected), self.weighted and "weighted")
        return f"<Graph: {self.num_vertices:,} vertices, {self.num_edges:,} edges, {kind}>"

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

    def ids_of(self, names: Sequence[Any]) -> np.ndarray:
        """The vertex ids that programs use, for a short list of names."""
        ids = self.partition.placement.directory.ids_of(names)
        with self.comm.agreed():
            if unknown := [str(name) for name, found in zip(names, ids, strict=True) if found < 0]:
                others = f" (nor {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
                raise InputError(f"the graph has no vertex {unknown[0]!r}{others}")
        return ids

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a stored graph, `NAME.bulk`, which `read_graph` opens on any number of ranks."""
        with monitor.phase("write"):
            save_store(path, self.partition, self.cleaning, self.report)

    @classmethod
    def from_edges(
        cls,
        sources: Any,
        targets: Any,
        weights: Any = None,
        *,
        vertices: Any = (),
        weighted: bool = True,
        negative_weights: bool = False,
        sharded: bool = False,
        partitioner: str | Partitioner = "hash",
        comm: Any = None,
        **cleaning: Any,
    ) -> "Graph":
        """From two columns of names. Every rank gives the whole graph or, if `sharded`, a part of its own.

        With `weighted=False` the weights serve only `min_weight`.
        The other keywords are those of `read_graph`, from `min_weight` on.
        """
        comm = communicator(comm)
        with monitor.phase("load"):
            with comm.agreed():
                share = (0, 1) if sharded else (comm.rank, comm.size)
                batches = column_batches(sources, targets, weights, vertices, negative_weights, share)
            is_weighted = comm.any(weights is not None)
            with comm.agreed():
                if (is_weighted or cleaning.get("min_weight") is not None) and weights is None and len(sources):
                    raise InputError("the edges need weights, on every rank")
            checked, report = _checked(cleaning, partitioner, comm), ReadReport(rows=len(sources))
            if sharded:
                report.rows = comm.sum(report.rows)
            return _load(batches, checked, is_weighted and weighted, partitioner, report, comm)

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        columns: tuple[str, str] | None = None,
        weight: str | None = None,
        weighted: bool = False,
        bipartite: bool = False,
        **options: Any,
    ) -> "Graph":
        """From an Arrow table, or a pandas or Polars frame. Columns are chosen as they are in a file with a header."""
        weighted = weighted or weight is not None
        reading = ReadOptions(
            columns=columns,
            weight=weight,
            weighted=weighted or options.get("min_weight") is not None,
            bipartite=bipartite,
            negative_weights=True,
        )
        return cls._converted(lambda: (table_edges(table, reading), ()), weighted=weighted, **options)

    @classmethod
    def from_scipy(cls, matrix: Any, *, weighted: bool = False, **options: Any) -> "Graph":
        """Entry (i, j) is an edge from i to j. A matrix that is not square is bipartite."""
        needs_weights = weighted or options.get("min_weight") is not None
        return cls._converted(lambda: matrix_edges(matrix, needs_weights), weighted=weighted, **options)

    @classmethod
    def from_networkx(cls, graph: Any, *, weight: str | None = None, **options: Any) -> "Graph":
        """`weight` names an edge attribute. Nodes that are neither integers nor text are known by their `str`."""
        options.setdefault("undirected", not graph.is_directed())
        return cls._converted(lambda: networkx_edges(graph, weight), **options)

    @classmethod
    def _converted(cls, convert: Callable[[], tuple[Edges, Any]], comm: Any = None, **options: Any) -> "Graph":
        with (comm := communicator(comm)).agreed():
            edges, vertices = convert()
        return cls.from_edges(*edges, comm=comm, **{"vertices": vertices, **options})


def read_graph(
    graphs: Paths, *, vertices: Paths = (), partitioner: str | Partitioner = "hash", comm: Any = None, **options: Any
) -> Graph:
    """Read edge files, or a stored graph. The keywords mirror the command's options.

    How to read: `format`, `columns`, `header`, `delimiter`, `comments`, `encoding`, `bipartite`, `weighted`,
    `weight`, `negative_weights`, `skip_bad_rows`.
    What to make of the edges: `min_weight`, `undirected`, `mirror`, `duplicates`, `keep_lightest`, `self_loops`.
    """
    comm, report = communicator(comm), ReadReport()
    reading = {field.name: options.pop(field.name) for field in fields(ReadOptions) if field.name in options}
    weighted = bool(reading.get("weighted")) or reading.get("weight") is not None
    threshold = options.get("min_weight")
    reading["weighted"] = weighted or threshold is not None
    if threshold is not None and (threshold >= 0 or not weighted):  # no negative weight is then left to count
        reading["negative_weights"] = True
    read_options = ReadOptions(**reading)
    cleaning = _checked(options | {"undirected": read_options.undirected}, partitioner, comm)
    with monitor.phase("load"):
        if store := find_store(listed(graphs), comm):
            more = listed(vertices or ())
            return _reported(Graph(*read_store(store, more, read_options, cleaning, weighted, partitioner, comm)))
        batches: Iterable[Batch] = read_edges(listed(graphs), read_options, comm, report)
        if vertices:
            batches = chain(batches, read_vertices(listed(vertices), read_options, comm))
        return _load(batches, cleaning, weighted, partitioner, report, comm)


def _checked(options: dict[str, Any], partitioner: str | Partitioner, comm: Comm) -> Cleaning:
    with comm.agreed():
        if unknown := options.keys() - {field.name for field in fields(Cleaning)}:
            raise InputError(f"there is no option {min(unknown)!r}")
        if not callable(partitioner) and partitioner not in NAMES:
            raise InputError(f"the partitioner is one of {', '.join(NAMES)}, or a function")
        return Cleaning(**options)


def _load(
    batches: Iterable[Batch],
    cleaning: Cleaning,
    weighted: bool,
    partitioner: str | Partitioner,
    report: ReadReport,
    comm: Comm,
) -> Graph:
    encoded = encode_batches(batches, comm)
    cleaning = replace(cleaning, undirected=cleaning.undirected or report.undirected)
    partition = partitioned(lambda first: build_partition(encoded, cleaning, weighted, first, comm), partitioner, comm)
    return _reported(Graph(partition, cleaning, report))


def _reported(graph: Graph) -> Graph:
    report, ids = graph.report, "text" if graph.partition.placement.directory.holds_text else "integer"
    for description in report.descriptions:
        monitor.note(description)
    skipped = report.skipped_rows and f"{report.skipped_rows:,} bad rows skipped"
    read = joined(f"{report.rows:,} rows", f"{report.comments:,} comments", skipped)
    edges = f"{graph.num_edges:,} {direction(graph.undirected)} {'weighted edges' if graph.weighted else 'edges'}"
    monitor.note(f"{read}: {graph.num_vertices:,} vertices with {ids} ids, {edges}")
    return graph


def listed(paths: Paths) -> Sequence[str | os.PathLike[str]]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths
