"""A table that stays spread over the ranks until the user asks for it whole."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import ClassVar

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.distributed import Distributed
from bulkstep.api.rows.exports import Exports
from bulkstep.api.rows.filters import column_named, require_column, rows_passing
from bulkstep.api.rows.queries import answer
from bulkstep.api.rows.spread import SpreadRows
from bulkstep.buffers.batching import rows_where
from bulkstep.comm.group import Comm
from bulkstep.defaults import SHOWN_ROWS, Best
from bulkstep.errors import InputError
from bulkstep.io.detection.headings import headed
from bulkstep.io.files.paths import Location, shown
from bulkstep.io.output import write_table
from bulkstep.io.values.names import plain_array
from bulkstep.memory.budget import Budget
from bulkstep.tables.footprint import copying_bytes
from bulkstep.tables.moving import everywhere
from bulkstep.tables.sorting import Key, best_rows, sorted_rows
from bulkstep.tables.text_keys import text_key
from bulkstep.wording import and_more, caveat, counted, remark

_NAMED_COLUMNS = 12

# For each column of plain ids, the number of its side in a bipartite graph, and that side's headings in the input.
Sides = Mapping[str, tuple[int, list[str]]]


class Table(Distributed, Exports):
    """Rows that are spread over the ranks, in rank order. Under mpirun, every rank must make each call."""

    _fields_for_users: ClassVar[tuple[str, ...]] = ("comm", "estimates")

    def __init__(
        self,
        rows: "pa.Table | SpreadRows",
        comm: Comm,
        best: Mapping[str, Best] | None = None,
        budget: Budget | None = None,
        estimates: Mapping[str, str] | None = None,
        sides: Sides | None = None,
    ) -> None:
        """An Arrow table holds this rank's rows. `budget` is that of the graph which they come from."""
        self._rows = rows if isinstance(rows, SpreadRows) else SpreadRows.of(rows, comm)
        self._budget = budget
        self._sides = sides or {}
        self.comm = comm
        self.best = best or {}  # which end of a column is its best
        self.estimates = estimates or {}  # what each inexact column is, such as "a lower bound"

    def __repr__(self) -> str:
        return f"<Table: {self.num_rows:,} rows of {', '.join(self.columns)}{remark(caveat(self.estimates))}>"

    @property
    def num_rows(self) -> int:
        return self._rows.count

    @property
    def columns(self) -> list[str]:
        return list(self._rows.columns)

    def local(self) -> pa.Table:
        """Return this rank's rows, which follow those of the rank before."""
        return self._rows.here()

    def to_arrow(self) -> pa.Table:
        """Gather the whole table on every rank."""
        return everywhere(self.local(), self.comm)

    def head(self, count: int = SHOWN_ROWS) -> pa.Table:
        """Gather the first rows on every rank."""
        self._check_count(count)
        return everywhere(self.local()[:count], self.comm)[:count]

    def top(self, count: int = SHOWN_ROWS, by: str | None = None) -> pa.Table:
        """Gather the best rows on every rank. They come best first, and ties keep their order."""
        self._check_count(count)
        if (by := by or self._ranked_by) is None:
            return self.head(count)
        return best_rows(self.local(), [self._sort_key(by)], count, self.comm)

    def select(self, *columns: str) -> "Table":
        """Keep these columns, in this order. The rows stay spread over the ranks."""
        with self.comm.agreed():
            if len(set(map(str, columns))) < len(columns):
                raise InputError("select takes each column once")
            for name in columns or [None]:
                require_column(name, self.columns)
        estimates = {name: kind for name, kind in self.estimates.items() if name in columns}
        rows = self.local().select(list(columns))
        return Table(rows, self.comm, self._known_best, self._budget, estimates, self._sides)

    def sort(self, by: str) -> "Table":
        """Return the same rows, best first and still spread over the ranks. Ties keep their order."""
        rows = self.local()
        key_bytes = rows[by].nbytes if by in self.columns else 0
        self._make_room(
            f"sorting by {by}", key_bytes + copying_bytes(rows.nbytes + key_bytes, len(rows), self.comm.size)
        )
        return self._with_rows(sorted_rows(rows, [self._sort_key(by)], self.comm))

    def filter(self, *conditions: str) -> "Table":
        """Keep the rows that pass every condition, such as `"size > 1"`. They stay spread over the ranks."""
        return self._only(rows_passing(self.local(), conditions, self.comm))

    def then(self, query: str) -> "Table":
        """Return the answer of a DuckDB query, in which this table is called `result`. It runs on one rank."""
        budget = self._budget or Budget(self.comm)
        return Table(answer(query, self.local(), budget), self.comm, budget=budget)

    def write(self, destination: Location, *, partition_by: str | None = None) -> None:
        """Write a .csv, .tsv, .parquet or .xlsx file, standard output for `-`, or a `FOLDER/` in parallel.

        With `partition_by`, the folder holds a `key=value` folder for each value of that column.
        """
        with monitor.phase("write"):
            rows = self.local()
            if partition_by is not None:
                with self.comm.agreed():
                    partition_by = self.columns[column_named(partition_by, self.columns, "--partition-by")]
                    if len(self.columns) == 1:
                        raise InputError(f"--partition-by {partition_by} would leave no column to write")
                self._make_room(f"writing a folder for each {partition_by}", rows.nbytes + 24 * len(rows))
            room = self._budget.room() / 2 if self._budget else math.inf
            write_table(rows, destination, self.comm, room, partition_by)
        if destination != "-":
            columns = and_more(", ".join(self.columns[:_NAMED_COLUMNS]), len(self.columns) - _NAMED_COLUMNS)
            monitor.note(f"Wrote {shown(destination)}: {counted(self.num_rows, 'row')} of {columns}")

    @property
    def _ranked_by(self) -> str | None:
        """The column that `top` goes by unless it is told another. With None, the rows are best first already."""
        return None

    @property
    def _known_best(self) -> Mapping[str, Best]:
        return self.best

    def _only(self, is_kept: np.ndarray) -> "Table":
        rows = self.local()
        self._make_room("keeping those rows", rows.nbytes * is_kept.sum() / max(len(rows), 1))
        return self._with_rows(rows_where(is_kept, rows))

    def _with_rows(self, rows: pa.Table) -> "Table":
        return Table(rows, self.comm, self._known_best, self._budget, self.estimates, self._sides)

    def _check_count(self, count: object) -> None:
        with self.comm.agreed():
            if not isinstance(count, Integral):
                raise InputError(f"the number of rows comes first, and must be a whole number; not {count!r}")
            if int(count) < 0:
                raise InputError("the number of rows must not be negative")

    def _make_room(self, work: str, size: float) -> None:
        """Refuse work for which each rank would take `size` more bytes than it may."""
        if self._budget:
            self._budget.require(work, size)

    def _sort_key(self, by: str) -> Key:
        """Unless `best` says otherwise, numbers go from the largest, even if they are text, and words from A to Z."""
        rows = self.local()
        sortable = [field.name for field in rows.schema if not pa.types.is_nested(field.type)]
        with self.comm.agreed():
            if (place := headed(self.columns, by)) is not None:
                by = self.columns[place]
            if by not in sortable:
                raise InputError(f"--by takes a column of single values: one of {', '.join(sortable)}; not {by!r}")
        keys = plain_array(rows[by])
        if by in self._known_best:
            return Key(keys, "ascending" if self._known_best[by] == "smallest" else "descending")
        return text_key(keys, by, self.comm) if pa.types.is_large_string(keys.type) else Key(keys, "descending")
