"""Rows that are each about one vertex or one edge, so that any table about the vertices can be put beside them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from bulkstep.api.results.columns import in_id_order
from bulkstep.api.rows.spread import SpreadRows
from bulkstep.buffers.batching import decoded_bytes, rows_where
from bulkstep.graph.directory import Directory
from bulkstep.graph.partition import Partition
from bulkstep.memory.sizing import HOMING_BYTES
from bulkstep.tables.footprint import copying_bytes, naming_bytes
from bulkstep.tables.joining import free_names
from bulkstep.tables.moving import fetch_rows


class VertexRows(SpreadRows):
    def __init__(
        self,
        columns: list[str],
        make: Callable[[], pa.Table],
        partition: Partition,
        ids: np.ndarray | None = None,
        ends: Sequence[str] = (),
    ) -> None:
        """`ids` has the vertex of each of this rank's rows. Without them, each vertex has one row, at its home.

        Rows that are about several vertices name those `ends`, and have a column of `ids` for each.
        """
        super().__init__(columns, partition.num_vertices if ids is None else partition.comm.sum(len(ids)), make)
        self.partition = partition
        self.ids = ids
        self.ends = ends

    @classmethod
    def by_slot(
        cls, partition: Partition, values: Mapping[str, np.ndarray], named_by: Mapping[str, Directory]
    ) -> "VertexRows":
        """Give each vertex a row of values that lie by slot. Ids come out as their names in `named_by`."""
        return cls(["vertex", *values], partial(_at_homes, partition, values, named_by), partition)

    @classmethod
    def about(cls, ids: np.ndarray, rows: pa.Table, partition: Partition, ends: Sequence[str] = ()) -> "VertexRows":
        """Collective. `ids` has the vertex of each of this rank's rows."""
        return cls(rows.column_names, lambda: rows, partition, ids, ends)

    def beside(self, at_homes: pa.Table) -> "VertexRows":
        """Collective. Add the columns of a table that has a row for each vertex, at its home."""
        prefixes = [f"{end}_" for end in self.ends] or [""]
        added = free_names([prefix + name for prefix in prefixes for name in at_homes.column_names], self.columns)

        def make() -> pa.Table:
            tables = [self.here(), *([at_homes] if self.ids is None else self._fetched(at_homes, self.ids))]
            return pa.Table.from_arrays([column for table in tables for column in table.columns], self.columns + added)

        return VertexRows(self.columns + added, make, self.partition, self.ids, self.ends)

    def only(self, is_kept: np.ndarray) -> "VertexRows":
        """Collective. Keep some of each rank's rows."""
        rows = self.here()
        self.partition.make_room("keeping those rows", (decoded_bytes(rows) / max(len(rows), 1) + 8) * is_kept.sum())
        ids = self.partition.placement.directory.ids if self.ids is None else self.ids
        return self.about(ids[is_kept], rows_where(is_kept, rows), self.partition, self.ends)

    def _fetched(self, at_homes: pa.Table, ids: np.ndarray) -> list[pa.Table]:
        """Turn a row for each vertex at its home into one for each end of each of these rows."""
        partition, comm, count = self.partition, self.partition.comm, ids.size
        row_bytes = comm.sum(at_homes.nbytes) / max(partition.num_vertices, 1)
        fetching = copying_bytes(min(count, partition.num_vertices) * row_bytes, count, comm.size)
        partition.make_room("putting those columns beside every row", fetching + count * row_bytes)
        return [fetch_rows(at_homes, end, comm) for end in (ids.T if self.ends else [ids])]


def _at_homes(partition: Partition, by_slot: Mapping[str, np.ndarray], named_by: Mapping[str, Directory]) -> pa.Table:
    placement = partition.placement
    homes = len(placement.directory.names)
    size = sum(values.nbytes for values in by_slot.values()) + naming_bytes(homes * len(named_by), placement.directory)
    partition.make_room("the table of this result", size + HOMING_BYTES * homes)
    columns = [in_id_order(name, values, named_by.get(name), placement) for name, values in by_slot.items()]
    return pa.Table.from_arrays([placement.directory.names, *columns], ["vertex", *by_slot])
