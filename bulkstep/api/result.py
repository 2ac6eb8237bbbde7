"""What a run gives back: a table about a graph's vertices, and figures about the whole graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import ROWS_OF_ITS_OWN
from bulkstep.api.results.edge_tables import edge_table
from bulkstep.api.results.joins import columns_at_homes
from bulkstep.api.results.program_tables import EmittedTable
from bulkstep.api.results.vertex_rows import VertexRows
from bulkstep.api.rows.filters import places_in_runs, rows_passing
from bulkstep.api.table import Sides, Table
from bulkstep.api.workers.handles import TableHandle
from bulkstep.bsp.supersteps import Cost
from bulkstep.defaults import Best
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.tables.joining import free_names
from bulkstep.tables.moving import fetch_rows
from bulkstep.wording import caveat, remark


@dataclass(repr=False, eq=False)
class Result(Table):
    """A row for each vertex, in id order; or rows in an order of their own, such as the vertices along a path.

    Under mpirun, every rank must make each call.

    >>> result = bulkstep.degree(bulkstep.Graph.from_edges(["a", "a", "b"], ["b", "c", "c"]))
    >>> result["out_degree"].tolist(), result.filter("in_degree > 0").to_dict("in_degree")
    ([2, 1, 0], {'b': 1, 'c': 2})
    """

    _fields_for_users = ("comm", "emitted", "estimates", "graph", "summary")

    graph: Graph
    by_slot: dict[str, np.ndarray]  # this rank's values, in the engine's order
    id_columns: list[str]  # those that hold vertex ids, and come out as names
    summary: dict[str, Any]
    history: list[Cost]  # this rank's
    best: Mapping[str, Best] = field(default_factory=dict)  # `top` goes by the first of these, else the first column
    rows: VertexRows | None = None  # where they are more or other than `by_slot` gives
    is_ordered: bool = False  # The rows have an order of their own, as on a path, and `top` gives the first.
    emitted: EmittedTable | None = None  # the rows of `vertex.emit`, for a program that declares an `output`
    edge_fields: pa.Table | None = None  # this rank's, beside the edges of `partition.neighbors("out")`
    estimates: Mapping[str, str] = field(default_factory=dict)
    named_by: Mapping[str, Directory] = field(default_factory=dict)  # for columns of ids that are not the graph's
    side: int | None = None  # of a bipartite graph, if the rows are about that one alone and name it plainly
    sides: Sides = field(default_factory=dict)

    def __post_init__(self) -> None:
        partition, attributes = self.graph.partition, self.graph.attributes
        named_by = {**dict.fromkeys(self.id_columns, partition.placement.directory), **self.named_by}
        self._own = self.rows or VertexRows.by_slot(partition, self.by_slot, named_by)
        rows = self._own if attributes is None else self._own.beside(attributes)
        super().__init__(rows, partition.comm, self.best, partition.placement.budget, self.estimates, self.sides)

    def __repr__(self) -> str:
        columns = ", ".join(self.columns) + remark(caveat(self.estimates))
        return f"<Result: {self.num_rows:,} rows of {columns}; {self.supersteps} supersteps>"

    @property
    def supersteps(self) -> int:
        return len(self.history)

    def edges(self) -> Table:
        """Return the table of `graph.edges()`, with the program's edge fields as they were at its end."""
        return edge_table(self.graph.partition, self.edge_fields)

    def filter(self, *conditions: str) -> "Result":
        """Keep the rows that pass every condition, such as `"size > 1"`. They stay spread over the ranks."""
        return self._only(rows_passing(self.local(), conditions, self.comm))

    def join(self, other: object, on: str | None = None, *, encoding: str | None = None) -> "Result":
        """Put another table's columns beside this result's. They are empty where that table lacks the vertex.

        `other` is any table, such as a path or a result. `on` names its column of ids, where that is not evident.
        A column whose name is taken gets `_2` after it.
        """
        inexact = other.estimates if isinstance(other, Table) else {}
        other = other.to_arrow() if isinstance(other, TableHandle) else other
        if isinstance(other, Result) and self._has_attributes_of(other):
            other = without_attributes(other)
        with monitor.phase("load"):
            at_homes = columns_at_homes(other, on, encoding, self.graph.partition, self.graph.report, self.side)
            rows = self._own.beside(at_homes)
            rows.here()  # A refusal for want of memory belongs to this call.
        best = {self._ranked_by: self._known_best[self._ranked_by]} if self._ranked_by else {}
        renamed = dict(zip(at_homes.column_names, rows.columns[len(self._own.columns) :], strict=False))
        theirs = other._known_best if isinstance(other, Table) else {}
        best |= {**self.best, **{renamed[name]: end for name, end in theirs.items() if name in renamed}}
        estimates = {renamed[name]: kind for name, kind in inexact.items() if name in renamed}
        return replace(self, rows=rows, best=best, estimates={**self.estimates, **estimates})

    @property
    def _attribute_names(self) -> list[str]:
        return [] if self.graph.attributes is None else self.graph.attributes.column_names

    def _has_attributes_of(self, other: "Result") -> bool:
        """A recommendation has its users' attributes among its own columns."""
        is_shown = other.graph.partition is self.graph.partition and {*other._attribute_names} <= {*self.columns}
        return is_shown or other._attribute_names == self._attribute_names

    def _only(self, is_kept: np.ndarray) -> "Result":
        return replace(self, rows=self._own.only(is_kept))

    def _make_room(self, work: str, size: float) -> None:
        self.graph.partition.make_room(work, size)

    @property
    def _ranked_by(self) -> str | None:
        vectors = [name for name, values in self.by_slot.items() if values.ndim > 1]
        ranking = (name for name in [*self.best, *self.by_slot] if name not in vectors)
        return None if self.is_ordered else next(ranking, None)

    @property
    def _known_best(self) -> Mapping[str, Best]:
        values: dict[str, Best] = dict.fromkeys(self.by_slot, "largest")
        names: dict[str, Best] = dict.fromkeys(["vertex", *self.id_columns, *self.named_by], "smallest")
        return {**values, **names, **self.best}


def after(earlier: Sequence[Result], result: Result) -> Result:
    """Add to a result the supersteps of the earlier runs that led to it."""
    return replace(result, history=[cost for each in (*earlier, result) for cost in each.history])


def without_attributes(result: Result) -> Table:
    """Return a result's own columns and those that were joined to it, but not those that came with its graph."""
    return Table(result._own, result.comm, result._known_best, result._budget, sides=result.sides)


def only_rows_of(ids: np.ndarray, result: Result) -> Result:
    """Keep the rows of some vertices alone, in the order given, such as a path's. Every rank gives the same ids."""
    share = result.comm.share_of(len(ids))
    own = np.asarray(ids, np.int64)[share.start : share.stop]
    rows = VertexRows.about(own, fetch_rows(result._own.here(), own, result.comm), result.graph.partition)
    return replace(result, by_slot={}, rows=rows, is_ordered=True)


def only_rows_where(is_kept: np.ndarray, result: Result) -> Result:
    """Keep the rows of the vertices for which `is_kept`, which lies by slot, is true."""
    return result._only(result.graph.partition.placement.to_homes(is_kept))


def first_rows_of_each(count: int, result: Result) -> Result:
    """Keep so many rows for each value of the first column, by which the rows are in order."""
    return result._only(places_in_runs(result.local().column(0), result.comm) < count)


def combined(results: Mapping[str, Result]) -> Result:
    """Put results on one graph side by side. They line up slot by slot, so this takes no exchange.

    A figure that several summaries have gets its result's name in front, as in `pagerank_iterations`.
    """
    graph = next(iter(results.values())).graph
    by_slot: dict[str, np.ndarray] = {}
    best: dict[str, Best] = {}
    estimates: dict[str, str] = {}
    named_by: dict[str, Directory] = {}
    id_columns, history, summary = [], [], {}
    for name, result in results.items():
        with graph.comm.agreed():
            if result.rows is not None:
                raise InputError(ROWS_OF_ITS_OWN.format(name))
        renamed = dict(zip(result.by_slot, free_names(result.by_slot, by_slot), strict=True))
        by_slot |= {renamed[column]: values for column, values in result.by_slot.items()}
        id_columns += [renamed[column] for column in result.id_columns]
        named_by |= {renamed[column]: each for column, each in result.named_by.items()}
        best |= {renamed[column]: result._known_best[column] for column in [*result.best, *result.by_slot]}
        estimates |= {renamed[column]: kind for column, kind in result.estimates.items()}
        history += result.history
        for figure, value in result.summary.items():
            is_shared = sum(figure in other.summary for other in results.values()) > 1
            summary[f"{name}_{figure}" if is_shared else figure] = value
    return Result(graph, by_slot, id_columns, summary, history, best, estimates=estimates, named_by=named_by)
