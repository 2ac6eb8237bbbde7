"""Any table that the user hands over, as rows that are spread over the ranks."""

import os
from collections.abc import Mapping
from typing import TypeGuard

import numpy as np
import pyarrow as pa

from bulkstep.api.inputs.conversion import arrow_table
from bulkstep.api.table import Table
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.files.paths import Locations
from bulkstep.io.values.names import as_names
from bulkstep.tables.column_types import movable
from bulkstep.tables.named_rows import NamedRows


def is_location(table: object) -> TypeGuard[Locations]:
    """Tell whether it stands for files, and is no table in memory."""
    return isinstance(table[0] if isinstance(table, list | tuple) and table else table, str | os.PathLike)


def own_rows(table: object, comm: Comm) -> pa.Table:
    """Return this rank's rows of a Table, or its share of a frame that every rank has whole."""
    if isinstance(table, Table):
        with comm.agreed():
            if (table.comm.rank, table.comm.size) != (comm.rank, comm.size):
                raise InputError("that result is spread over other ranks: pass its to_arrow()")
        return table.local()
    with comm.agreed():
        if isinstance(table, Mapping):
            table = {name: _as_column(values) for name, values in table.items()}
        whole = arrow_table(table)
    share = comm.share_of(len(whole))
    return movable(whole, comm).slice(share.start, len(share))


def named_rows(rows: pa.Table, column: str, source: str, comm: Comm) -> NamedRows:
    with comm.agreed():
        if column not in rows.column_names:
            raise InputError(f"{source} needs a column named {column}, and has only {', '.join(rows.column_names)}")
        return NamedRows(as_names(rows[column]), rows.drop_columns(column), source)


def _as_column(values: object) -> object:
    """Each row of a two-dimensional array is one cell, a vector."""
    if not isinstance(values, np.ndarray) or values.ndim != 2:
        return values
    return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
