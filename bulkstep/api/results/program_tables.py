"""The tables that a program makes beside its result: the rows that it emitted, and its edge fields."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from bulkstep.api.results.columns import numbers_as_arrow
from bulkstep.api.rows.spread import SpreadRows
from bulkstep.api.table import Table
from bulkstep.bsp.emitted import Emitted
from bulkstep.comm.group import Comm
from bulkstep.errors import ProgramError
from bulkstep.graph.partition import Partition
from bulkstep.graph.routes import ByHolder
from bulkstep.tables.footprint import copying_bytes, naming_bytes

Fields = dict[str, np.ndarray]

_EMITTER = "(emitter)"


class EmittedTable(Table):
    """The rows are in the order of the vertices that emitted them, and then as emitted, on any number of ranks."""

    def __init__(self, emitted: Emitted, id_fields: Sequence[str], partition: Partition) -> None:
        slots, records = emitted.whole()
        self.fields = _checked_fields(records, id_fields, partition)  # this rank's, until the rows are made of them
        self.id_fields = id_fields
        make = partial(_by_emitter, self.fields, slots, id_fields, partition)
        rows = SpreadRows(list(self.fields), partition.comm.sum(len(slots)), make)
        super().__init__(rows, partition.comm, budget=partition.placement.budget)


def records_as_arrow(records: np.ndarray, id_fields: Collection[str], partition: Partition) -> pa.Table:
    """Collective. Vertex ids come out as names, and negative ones as empty cells."""
    return _as_arrow(_checked_fields(records, id_fields, partition), id_fields, partition)


def to_holders(columns: Fields, numbers: np.ndarray, starts: np.ndarray, comm: Comm) -> None:
    """Collective. Move each row to the rank that holds its number, which for rank r are those from `starts[r]` on."""
    if comm.size > 1:
        order, counts, _ = ByHolder.of(np.ascontiguousarray(numbers, np.int64), starts)
        expected = comm.exchange_counts(counts)
        for name in columns:
            columns[name] = comm.exchange(columns[name].take(order, axis=0), counts, expected)


def _checked_fields(records: np.ndarray, id_fields: Collection[str], partition: Partition) -> Fields:
    fields = {name: records[name] for name in records.dtype.names or ()}
    with partition.comm.agreed():
        for name in id_fields:
            if (largest := fields[name].max(initial=-1)) >= partition.num_vertices:
                raise ProgramError(f"the field {name!r} holds {largest}, which is not a vertex id")
    return fields


def _by_emitter(fields: Fields, slots: np.ndarray, id_fields: Collection[str], partition: Partition) -> pa.Table:
    comm, directory = partition.comm, partition.placement.directory
    names = naming_bytes(sum(fields[name].size for name in id_fields), directory)
    size = sum(values.nbytes for values in fields.values())
    partition.make_room("the table of the emitted rows", names + copying_bytes(size, len(slots), comm.size))
    fields[_EMITTER] = partition.placement.ids[slots]
    to_holders(fields, fields[_EMITTER], directory.starts, comm)
    order = fields.pop(_EMITTER).argsort(kind="stable")
    return _as_arrow({name: fields.pop(name).take(order, axis=0) for name in list(fields)}, id_fields, partition)


def _as_arrow(fields: Fields, id_fields: Collection[str], partition: Partition) -> pa.Table:
    names_of = partition.placement.directory.names_of
    columns = [
        names_of(values) if name in id_fields else numbers_as_arrow(values, None) for name, values in fields.items()
    ]
    return pa.Table.from_arrays(columns, list(fields))
