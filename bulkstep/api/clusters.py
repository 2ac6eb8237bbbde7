"""A table with a row for each cluster, from a result that labels each vertex with its cluster's smallest id."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from bulkstep.api.result import Result
from bulkstep.api.running import run
from bulkstep.api.table import Table
from bulkstep.buffers.arrays import to_arrow, with_nulls
from bulkstep.graph.distinct import encode
from bulkstep.graph.partition import Partition
from bulkstep.graph.routes import Routes
from bulkstep.tables.footprint import copying_bytes
from bulkstep.tables.sorting import Key, sorted_rows
from bulkstep.vertex_programs.cluster_edges import InnerEdges


def cluster_table(labelled: Result, with_edges: bool = True, names: pa.Array | None = None) -> Table:
    """The largest cluster comes first, and ties are in id order. `names` may stand for those of the vertices here."""
    rows = _clusters_at_home(labelled, with_edges, names)
    return _sorted(rows, [_largest_first(rows)], labelled.graph.partition)


def cluster_table_by_threshold(labelled: Mapping[float, Result]) -> Table:
    """Return the clusters at each least weight, from the lowest up."""
    partition = next(iter(labelled.values())).graph.partition
    tables = {threshold: _clusters_at_home(result, with_edges=True) for threshold, result in labelled.items()}
    rows = pa.concat_tables(
        table.add_column(0, "threshold", to_arrow(np.full(len(table), threshold)))
        for threshold, table in tables.items()
    )
    return _sorted(rows, [Key(rows["threshold"].combine_chunks()), _largest_first(rows)], partition)


def _sorted(rows: pa.Table, keys: list[Key], partition: Partition) -> Table:
    comm = partition.comm
    partition.make_room("the table of the clusters", copying_bytes(rows.nbytes, len(rows), comm.size))
    return Table(sorted_rows(rows, keys, comm), comm, budget=partition.placement.budget)


def _largest_first(rows: pa.Table) -> Key:
    return Key(rows["size"].combine_chunks(), "descending")


def _clusters_at_home(labelled: Result, with_edges: bool, names: pa.Array | None = None) -> pa.Table:
    """Return the clusters whose labels this rank is home to, in id order."""
    placement = labelled.graph.partition.placement
    is_label = labelled.by_slot["component"] == placement.ids
    sizes = placement.to_homes(np.where(is_label, labelled.by_slot["size"], 0))
    labels = np.flatnonzero(sizes)
    sizes = sizes[labels]
    names = placement.directory.names if names is None else names
    columns = {"component": names.take(to_arrow(labels)), "size": to_arrow(sizes)}
    if with_edges:
        edges, lightest = (values[labels] for values in _inner_edges(labelled))
        pairs = sizes * (sizes - 1.0) / 2
        columns["edges"] = to_arrow(edges)
        columns["density"] = with_nulls(to_arrow(edges / np.maximum(pairs, 1)), pairs == 0)
        if labelled.graph.weighted:
            columns["lightest"] = with_nulls(to_arrow(lightest), edges == 0)
    return pa.table(columns)


def _inner_edges(labelled: Result) -> tuple[np.ndarray, np.ndarray]:
    """Count the edges in the cluster that each vertex at home here labels, and find their least weight."""
    directory = labelled.graph.partition.placement.directory
    inner = run(labelled.graph, InnerEdges(), start=labelled).by_slot
    clusters = inner["component"].astype(np.int64)
    homes = Routes.to(labels := encode([clusters]), directory.starts, directory.comm)

    def by_label(combine: np.ufunc, values: np.ndarray, identity: float) -> np.ndarray:
        partials = np.full(len(labels), identity, values.dtype)
        combine.at(partials, clusters, values)
        return homes.fold(combine, np.full(len(directory.names), identity, values.dtype), partials)

    return by_label(np.add, inner["neighbors"], 0) // 2, by_label(np.minimum, inner["lightest"], np.inf)
