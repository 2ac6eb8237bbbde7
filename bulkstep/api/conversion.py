"""Other libraries' graphs and tables as columns of edges. None of those libraries is imported."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkstep.errors import InputError
from bulkstep.io.batches import Edges
from bulkstep.io.options import ReadOptions
from bulkstep.io.table import edges_of_table


def arrow_table(table: Any) -> pa.Table:
    try:
        is_pandas = hasattr(table, "iloc")  # its index would otherwise become a column
        return pa.Table.from_pandas(table, preserve_index=False) if is_pandas else pa.table(table)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"that is not a table with one type in each column: {error}") from None


def table_edges(table: Any, options: ReadOptions) -> Edges:
    return edges_of_table(arrow_table(table), options)


def matrix_edges(matrix: Any, weighted: bool) -> tuple[Edges, Any]:
    if not hasattr(matrix, "tocoo") or matrix.ndim != 2:
        raise InputError("from_scipy takes a sparse matrix; scipy.sparse.coo_array makes one from a dense one")
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()  # SciPy's meaning of a repeated entry
    entries.eliminate_zeros()
    weights, (rows, columns) = entries.data if weighted else None, entries.shape
    if rows == columns:
        return Edges(entries.row, entries.col, weights), np.arange(rows)
    vertices = pa.concat_arrays([_on_side("1", np.arange(rows)), _on_side("2", np.arange(columns))])
    return Edges(_on_side("1", entries.row), _on_side("2", entries.col), weights), vertices


def networkx_edges(graph: Any, weight: str | None) -> tuple[Edges, Any]:
    names = list(map(str, graph))
    if len(set(names)) < len(names):
        raise InputError("two nodes have the same text, such as 1 and '1', and would be merged")
    edges = np.array(list(graph.edges(data=weight or "weight")), "O,O,O")
    if weight and len(bare := edges[np.equal(edges["f2"], None)]):  # type: ignore[call-overload]
        raise InputError(f"the edge from {bare[0][0]!r} to {bare[0][1]!r} has no attribute {weight!r}")
    sources, targets = (pa.array(map(str, edges[end]), pa.large_string()) for end in ("f0", "f1"))
    return Edges(sources, targets, edges["f2"] if weight else None), names


def _on_side(side: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(side, pa.array(numbers).cast(pa.string()), ":")
