"""The user's query on a result. Its rows pass through a scratch file, so that no rank need hold them all."""

from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa

from bulkstep import monitor
from bulkstep.buffers.batching import regrouped
from bulkstep.io.databases import rows_of
from bulkstep.io.output import write_table
from bulkstep.io.query import Query
from bulkstep.leftovers import temporary_folder
from bulkstep.memory.budget import Budget
from bulkstep.memory.spool import BatchSpool
from bulkstep.tables.joining import free_names


def within(budget: Budget, query: Query) -> Query:
    """Collective. Give DuckDB half of what rank 0 has left, since its limit leaves out the rows that it hands over."""
    return Query(query.sql, query.database, int(max(budget.room(), 0) / 2), budget.scratch_folder)


def answer(sql: str, rows: pa.Table, budget: Budget) -> pa.Table:
    """Collective. Run a query on the table `result`, which is every rank's rows. Rank 0 gets all of the answer."""
    comm = budget.comm
    query = within(budget, Query(sql))
    with temporary_folder(query.scratch) if comm.rank == 0 else nullcontext(Path()) as folder:
        write_table(rows, file := folder / "result.parquet", comm)
        monitor.progress("Running the query")
        answered = pa.table({})
        with comm.agreed():
            if comm.rank == 0:
                answered = _spooled(query, file, budget)
    empty = pa.Table.from_batches([], answered.schema)
    schema = comm.allgather_tables(empty)[0].schema
    return answered if comm.rank == 0 else pa.Table.from_batches([], schema)


def _spooled(query: Query, result: Path, budget: Budget) -> pa.Table:
    spool = BatchSpool(budget)
    for rows in regrouped(rows_of(query, "--then", result)):
        names = rows.column_names
        if len(set(names)) < len(names):
            rows = rows.rename_columns(free_names(names, ()))
        for batch in rows.combine_chunks().to_batches():
            spool.add(batch)
        spool.leave_room_for(query.memory or 0)
    return pa.Table.from_batches(list(spool), rows.schema)
