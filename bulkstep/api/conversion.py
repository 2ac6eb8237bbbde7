"""Other libraries' graphs and tables as columns of edges. None of those libraries is imported."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from bulkstep.errors import InputError
from bulkstep.graph.rows import BATCH_EDGES
from bulkstep.io.batches import Batch, Edges, Vertices
from bulkstep.io.names import as_names, on_side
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
    vertices = pa.concat_arrays([on_side(1, np.arange(rows)), on_side(2, np.arange(columns))])
    return Edges(on_side(1, entries.row), on_side(2, entries.col), weights), vertices


def networkx_edges(graph: Any, weight: str | None) -> tuple[Edges, Any]:
    names = list(map(str, graph))
    if len(set(names)) < len(names):
        raise InputError("two nodes have the same text, such as 1 and '1', and would be merged")
    edges = np.array(list(graph.edges(data=weight or "weight")), "O,O,O")
    if weight and len(bare := edges[np.equal(edges["f2"], None)]):  # type: ignore[call-overload]
        raise InputError(f"the edge from {bare[0][0]!r} to {bare[0][1]!r} has no attribute {weight!r}")
    sources, targets = (pa.array(map(str, edges[end]), pa.large_string()) for end in ("f0", "f1"))
    return Edges(sources, targets, edges["f2"] if weight else None), names


def column_batches(
    sources: Any,
    targets: Any,
    weights: Any,
    columns: Any,
    vertices: Any,
    negative_weights: bool,
    share: tuple[int, int],
) -> list[Batch]:
    """`share` is (which, of how many)."""
    if any(isinstance(column, str) for column in (sources, targets, vertices)):
        raise InputError("sources, targets and vertices are lists or arrays of names, not one piece of text")
    records = None if columns is None else arrow_table(columns)
    weights = _checked_weights(weights, negative_weights)
    edges = Edges(
        as_names(sources), as_names(targets), weights, records if records is not None and records.num_columns else None
    )
    if len({len(column) for column in edges if column is not None}) > 1:
        raise InputError("sources, targets, weights and edge columns must have one length")
    return [*_batches(Edges, edges, *share), *_batches(Vertices, [as_names(vertices)], *share)]


def _checked_weights(weights: Any, may_be_negative: bool) -> np.ndarray | None:
    if weights is None:
        return None
    try:
        if np.ndim(weights) != 1 or np.iscomplexobj(weights):
            raise ValueError("one real number for each edge")
        weights = np.ma.asarray(weights, np.float64).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"weights must be numbers: {error}") from None
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < (-np.inf if may_be_negative else 0)))):
        raise InputError(f"edge {bad[0]} has the weight {weights[bad[0]]}; weights must be finite and not negative")
    return weights


def _batches(kind: Callable[..., Batch], columns: Sequence[Any], share: int, shares: int) -> Iterator[Batch]:
    """One share of the rows. Loading overwrites its batches, so these are copies."""
    start, stop = (len(columns[0]) * bound // shares for bound in (share, share + 1))
    for first in range(start, stop, BATCH_EDGES):
        pieces = (column if column is None else column[first : min(first + BATCH_EDGES, stop)] for column in columns)
        yield kind(*(piece.copy() if isinstance(piece, np.ndarray) else piece for piece in pieces))
