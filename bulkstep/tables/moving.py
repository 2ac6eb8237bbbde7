"""Moving a table's rows between the ranks."""

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import to_arrow, with_nulls
from bulkstep.comm.group import Comm
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.routes import Leg


def everywhere(rows: pa.Table, comm: Comm) -> pa.Table:
    """The whole table, on every rank."""
    return pa.concat_tables(comm.allgather_tables(rows))


def sending_order(ranks: np.ndarray, comm: Comm) -> tuple[np.ndarray, np.ndarray]:
    """The stable order that groups rows by the rank that they go to, and how many go to each."""
    order = ranks.astype(np.min_scalar_type(comm.size)).argsort(kind="stable")
    return order, np.bincount(ranks, minlength=comm.size)


def send_rows(rows: pa.Table, ranks: np.ndarray, comm: Comm) -> pa.Table:
    """Send each row to the rank given beside it. Rows that arrive together keep their order."""
    if comm.size == 1:
        return rows
    order, counts = sending_order(ranks, comm)
    return comm.exchange_rows(rows.take(to_arrow(order)), counts)


def take_or_null(rows: pa.Table, positions: np.ndarray) -> pa.Table:
    """This rank's rows at some positions, with an empty row for each negative one."""
    return rows.take(with_nulls(to_arrow(np.maximum(positions, 0)), positions < 0))


def fetch_rows(rows: pa.Table, positions: np.ndarray, comm: Comm) -> pa.Table:
    """The rows at some positions of the whole table. Each distinct row is asked for once."""
    codes = positions.astype(np.int64)
    leg = Leg.to(encode([codes]), group_starts(comm.stack(np.array(len(rows)))), comm)
    return comm.exchange_rows(rows.take(to_arrow(leg.positions)), leg.held).take(to_arrow(codes))


def first_position(rows: pa.Table, comm: Comm) -> int:
    """The position in the whole table of this rank's first row."""
    return int(comm.stack(np.array(len(rows)))[: comm.rank].sum())
