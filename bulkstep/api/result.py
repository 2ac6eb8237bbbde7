"""What a run gives back: a table with one row for each vertex, spread over the ranks until it is asked for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.result_columns import in_id_order
from bulkstep.bsp.supersteps import Cost
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.output import write_table
from bulkstep.io.paths import Location


@dataclass(repr=False, eq=False)
class Result:
    """Under mpirun, every rank must make each call."""

    graph: Graph
    by_slot: dict[str, np.ndarray]  # this rank's values, in the engine's order
    id_columns: list[str]  # those that hold vertex ids, and come out as names
    summary: dict[str, Any]
    history: list[Cost]  # this rank's
    best_column: str | None = None  # what `top` goes by; else the first
    smallest_is_best: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Result: {self.graph.num_vertices:,} rows of {', '.join(self.columns)}; {self.supersteps} supersteps>"

    @property
    def columns(self) -> list[str]:
        return ["vertex", *self.by_slot]

    @property
    def supersteps(self) -> int:
        return len(self.history)

    def local(self) -> pa.Table:
        """This rank's rows. They are in id order, and follow those of the rank before."""
        return self._local

    def to_arrow(self) -> pa.Table:
        """The whole table, on every rank."""
        return _everywhere(self.local(), self.graph.comm)

    def to_pandas(self) -> Any:
        import pandas as pd

        table = self.to_arrow()
        # Integers with empty cells would otherwise become floats.
        nullable = {
            c.type: pd.ArrowDtype(c.type) for c in table.columns if c.null_count and pa.types.is_integer(c.type)
        }
        return table.to_pandas(types_mapper=nullable.get)

    def top(self, count: int = 10, by: str | None = None) -> pa.Table:
        """The best rows, best first and ties in id order, on every rank."""
        by = by or self.best_column or next(iter(self.by_slot), "vertex")
        table = self.local()
        with self.graph.comm.agreed():
            if by not in self.columns or pa.types.is_nested(table[by].type):
                raise InputError(f"--by takes a column of single values: one of {', '.join(self.columns)}; not {by!r}")
            if count < 0:
                raise InputError("--top must not be negative")
        order = "ascending" if by in ("vertex", *self.id_columns, *self.smallest_is_best) else "descending"
        keys = [(by, order), ("vertex", "ascending")]
        return _best(_everywhere(_best(table, count, keys), self.graph.comm), count, keys)

    def write(self, destination: Location) -> None:
        """To a .csv, .tsv, .parquet or .xlsx file, to `-` for standard output, or to `FOLDER/` in parallel."""
        with monitor.phase("write"):
            write_table(self.local(), destination, self.graph.comm)

    @cached_property
    def _local(self) -> pa.Table:
        placement = self.graph.partition.placement
        columns = [
            in_id_order(name, values, name in self.id_columns, placement) for name, values in self.by_slot.items()
        ]
        return pa.Table.from_arrays([placement.directory.names, *columns], self.columns)


def _everywhere(table: pa.Table, comm: Comm) -> pa.Table:
    return pa.concat_tables(comm.exchange_tables([table] * comm.size))


def _best(table: pa.Table, count: int, keys: list[tuple[str, str]]) -> pa.Table:
    import pyarrow.compute as pc

    if count < len(table) // 16 and not pa.types.is_null(table[keys[0][0]].type):
        chosen = pc.select_k_unstable(table, count, keys)
        if len(chosen) == count:  # it leaves out empty cells
            return table.take(chosen)
    return table.take(pc.sort_indices(table, keys)[:count])
