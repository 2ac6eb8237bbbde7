"""The vertices that random walks restart from: queries, joined to a graph and checked."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.rwr.queries import Queries
from bulkstep.buffers.arrays import to_arrow, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.io.values.names import as_text
from bulkstep.tables.joining import ids_of
from bulkstep.tables.moving import everywhere, send_rows
from bulkstep.wording import and_more

_NAMED = 5  # A message names so many, and counts the rest.


class Matrix(NamedTuple):
    ids: np.ndarray  # sorted
    weights: np.ndarray  # a row for each of those and a column for each query, which sums to 1
    is_listed: np.ndarray  # whether the query lists the vertex, even with a weight of 0


@dataclass
class Seeds:
    """Each rank has the rows of some whole queries. Every method is collective."""

    query_names: pa.Array  # all of them, on every rank
    numbers: np.ndarray  # of each row's query, sorted
    ids: np.ndarray
    weights: np.ndarray
    comm: Comm

    @classmethod
    def of(cls, queries: Queries, directory: Directory, skip_missing: bool) -> "Seeds":
        comm = directory.comm
        ids = ids_of(queries.vertices, directory)
        _report_missing(queries, np.flatnonzero(ids < 0), skip_missing, comm)
        columns = {"number": queries.numbers, "id": ids, "weight": queries.weights}
        rows = pa.table({name: to_arrow(values[ids >= 0]) for name, values in columns.items()})
        numbers, ids, weights = _as_arrays(send_rows(rows, queries.numbers[ids >= 0] % comm.size, comm))
        order = np.lexsort((ids, numbers))
        seeds = cls(queries.names, numbers[order], ids[order], weights[order], comm)
        seeds._refuse_two_weights(directory)
        return seeds._without_empty_queries(may_skip=skip_missing and queries.is_table)

    def matrix(self, numbers: range, width: int) -> Matrix:
        """Gather the seeds of some consecutive queries on every rank. Any further columns, up to `width`, are 0."""
        own = slice(*self.numbers.searchsorted([numbers.start, numbers.stop]))
        rows = {"column": self.numbers[own] - numbers.start, "id": self.ids[own], "weight": self.weights[own]}
        gathered = everywhere(pa.table({name: to_arrow(values) for name, values in rows.items()}), self.comm)
        columns, ids, given = _as_arrays(gathered)
        distinct, places = np.unique(ids, return_inverse=True)
        weights = np.zeros((len(distinct), width))
        weights[places, columns] = given
        is_listed = np.zeros(weights.shape, bool)
        is_listed[places, columns] = True
        used = weights[:, : len(numbers)]
        used /= used.max(axis=0)  # first, so that the sum cannot overflow
        used /= used.sum(axis=0)
        return Matrix(distinct, weights, is_listed)

    def _refuse_two_weights(self, directory: Directory) -> None:
        is_repeat = (np.diff(self.numbers) == 0) & (np.diff(self.ids) == 0)
        clashes = np.flatnonzero(is_repeat & (np.diff(self.weights) != 0))[:1]
        names = directory.names_of(self.ids[clashes])
        with self.comm.agreed():
            if len(clashes):
                query = self.query_names[self.numbers[clashes[0]]]
                raise InputError(f"the query {query} lists {str(names[0])!r} twice, with different weights")

    def _without_empty_queries(self, may_skip: bool) -> "Seeds":
        """An empty query has no vertex to restart from."""
        counts = np.bincount(self.numbers[self.weights > 0], minlength=len(self.query_names))
        is_usable = self.comm.stack(counts).sum(axis=0) > 0
        if is_usable.all():
            return self
        empty = self.query_names.filter(to_arrow(~is_usable))
        with self.comm.agreed():
            if not (may_skip and is_usable.any()):
                raise InputError(f"the query {empty[0]} has no vertex of the graph with a weight above 0")
        listing = _listing(empty[:_NAMED].to_pylist(), len(empty))
        monitor.note(f"Skipped {len(empty):,} of {len(is_usable):,} queries, with no vertex in the graph: {listing}")
        kept = is_usable[self.numbers]
        renumbered = (is_usable.cumsum() - 1)[self.numbers[kept]]
        names = self.query_names.filter(to_arrow(is_usable))
        return Seeds(names, renumbered, self.ids[kept], self.weights[kept], self.comm)


def _report_missing(queries: Queries, missing: np.ndarray, skip_missing: bool, comm: Comm) -> None:
    if not (count := comm.sum(len(missing))):
        return
    examples = comm.allgather(as_text(queries.vertices).take(to_arrow(missing[:_NAMED])).to_pylist())
    listing = _listing([name for names in examples for name in names], count)
    with comm.agreed():
        if not skip_missing:
            raise InputError(f"the graph has no vertex {listing}; --skip-missing passes over such query ids")
    monitor.note(f"Skipped {count:,} of {comm.sum(len(queries.numbers)):,} query ids, not in the graph: {listing}")


def _listing(first: list[object], count: int) -> str:
    return and_more(", ".join(repr(str(name)) for name in first[:_NAMED]), count - _NAMED)


def _as_arrays(rows: pa.Table) -> list[np.ndarray]:
    return [to_numpy(column.combine_chunks()) for column in rows.columns]
