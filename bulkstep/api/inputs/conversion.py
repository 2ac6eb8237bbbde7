"""Other libraries' graphs and tables as columns of edges. None of those libraries is imported."""

from collections.abc import Callable, Collection, Iterator, Sequence, Sized
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from bulkstep.api.rows.foreign import whole
from bulkstep.errors import InputError
from bulkstep.graph.rows import BATCH_EDGES
from bulkstep.io.batches import Batch, Edges, Names, Vertices
from bulkstep.io.values.names import as_names, on_side

if TYPE_CHECKING:
    import scipy.sparse

Column: TypeAlias = "Collection[object] | pa.Array | pa.ChunkedArray"


class SparseMatrix(Protocol):
    """What is used of SciPy's sparse matrices and arrays."""

    @property
    def ndim(self) -> int: ...

    def tocoo(self, copy: bool) -> "scipy.sparse.coo_array": ...


def matrix_batches(matrix: SparseMatrix, weighted: bool) -> Iterator[Batch]:
    if not hasattr(matrix, "tocoo") or matrix.ndim != 2:
        raise InputError("from_scipy takes a sparse matrix; scipy.sparse.coo_array makes one from a dense one")
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()  # SciPy's meaning of a repeated entry
    entries.eliminate_zeros()
    weights = entries.data if weighted else None
    rows, columns = entries.shape
    if rows == columns:
        yield from column_batches(entries.row, entries.col, weights)
        yield from vertex_batches(np.arange(rows))
    else:
        yield from column_batches(on_side(1, entries.row), on_side(2, entries.col), weights)
        yield from vertex_batches(pa.concat_arrays([on_side(1, np.arange(rows)), on_side(2, np.arange(columns))]))


def column_batches(
    sources: Column, targets: Column, weights: ArrayLike | None, columns: object = None
) -> Iterator[Batch]:
    records = None if columns is None else whole(columns)
    records = records if records is not None and records.num_columns else None
    edges = Edges(_names(sources), _names(targets), _numbers(weights), records)
    if len({len(column) for column in edges if column is not None}) > 1:
        raise InputError("sources, targets, weights and edge columns must have one length")
    yield from _batches(Edges, edges)


def vertex_batches(vertices: Column) -> Iterator[Batch]:
    yield from _batches(Vertices, [_names(vertices)])


def refuse_bad_weights(weights: np.ndarray, may_be_negative: bool, edges_before: int) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < (-np.inf if may_be_negative else 0)))):
        edge = edges_before + bad[0]
        raise InputError(f"edge {edge} has the weight {weights[bad[0]]}; weights must be finite and not negative")


def _names(column: Column) -> Names:
    if isinstance(column, str) or not isinstance(column, Sized):
        raise InputError(f"sources, targets and vertices are lists or arrays of names, not one {type(column).__name__}")
    return as_names(column)


def _numbers(weights: ArrayLike | None) -> np.ndarray | None:
    if weights is None:
        return None
    try:
        if np.ndim(weights) != 1 or np.iscomplexobj(weights):
            raise ValueError("one real number for each edge")
        return np.ma.asarray(weights, np.float64).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"weights must be numbers: {error}") from None


def _batches(
    kind: Callable[..., Batch], columns: Sequence["np.ndarray | pa.Array | pa.Table | None"]
) -> Iterator[Batch]:
    """There is always one, so that a graph without edges still has its edge columns."""
    length = max(len(column) for column in columns if column is not None)
    for first in range(0, length or 1, BATCH_EDGES):
        yield kind(*(column if column is None else column[first : first + BATCH_EDGES] for column in columns))
