"""Any table that the user hands over, as rows that are spread over the ranks."""

from typing import cast

import numpy as np
import pyarrow as pa

from bulkstep.api.rows.foreign import is_frame, is_location, is_table, whole, with_index
from bulkstep.api.table import Table
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import ReadReport
from bulkstep.io.files.paths import Locations
from bulkstep.io.values.names import as_names
from bulkstep.loading.attributes import Frame
from bulkstep.tables.column_types import movable
from bulkstep.tables.named_rows import NamedRows


def own_rows(table: object, comm: Comm) -> pa.Table:
    """Collective. Return this rank's rows of a Table, or its share of any other table, which every rank is given."""
    if isinstance(table, Table):
        with comm.agreed():
            if (table.comm.rank, table.comm.size) != (comm.rank, comm.size):
                raise InputError("that result is spread over other ranks: pass its to_arrow()")
        return table.local()
    if is_location(table):
        return whole(table, comm)
    with comm.agreed():
        rows = whole(with_index(table))
    rows, share = movable(rows, comm), comm.share_of(len(rows))
    if is_frame(table):
        return rows.slice(share.start, len(share))
    # A query may give each rank its rows in another order, so rank 0 deals out its own.
    dealt = len(rows) if comm.rank == 0 else 0
    bounds = np.arange(comm.size + 1) * dealt // comm.size
    return comm.exchange_rows(rows, np.diff(bounds))


def sides_in(table: object, report: ReadReport) -> dict[str, int]:
    """Return the side of this graph for each column in which a result has one side's plain ids.

    The result may be of a graph whose sides are the other way round, so their headings count before their numbers.
    """
    if not isinstance(table, Table) or not report.bipartite:
        return {}
    sides = {}
    for column, (number, headings) in table._sides.items():
        named = [bool({*headings} & {*own}) for own in (report.source_columns, report.target_columns)]
        sides[column] = named.index(True) + 1 if named.count(True) == 1 else number
    return sides


def vertex_table(table: object, comm: Comm, is_sharded: bool = False) -> Locations | Frame:
    """Collective. Return what `vertices=` was given, as loading takes it. Files are left for loading to read."""
    if not is_table(table):
        return cast(Locations, table or ())
    with comm.agreed():
        table = with_index(table, if_unnamed=True)
        own = whole(table) if is_sharded and not isinstance(table, Table) else None
    return Frame(own_rows(table, comm) if own is None else movable(own, comm))


def named_rows(rows: pa.Table, column: str, source: str, comm: Comm) -> NamedRows:
    with comm.agreed():
        if column not in rows.column_names:
            raise InputError(f"{source} needs a column named {column}, and has only {', '.join(rows.column_names)}")
        return NamedRows(as_names(rows[column]), rows.drop_columns(column), source)
