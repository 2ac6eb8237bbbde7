"""Numbering the records of a table, whose rows have one id each and make no edges yet."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, to_arrow, to_numpy
from bulkstep.graph.directory import Directory
from bulkstep.graph.indexing import index_type, translated
from bulkstep.graph.routes import ByHolder
from bulkstep.io.batches import Edges, Names
from bulkstep.io.table_files import TableFiles
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.numbering import number_names
from bulkstep.memory import sizing
from bulkstep.memory.budget import Budget
from bulkstep.tables.joining import one_row_each
from bulkstep.tables.moving import exchange_rows
from bulkstep.tables.named_rows import as_one_table, source_of

LINKING = "link, which holds the table's columns in memory,"


class Records(NamedTuple):
    """A record may have many rows, on any ranks."""

    directory: Directory
    ids: np.ndarray  # the record of each of this rank's rows
    rows: pa.Table
    source: str  # what a message calls the table

    @classmethod
    def read(cls, table: TableFiles, headings: Sequence[str], id: str, budget: Budget) -> "Records":
        """Collective. The names are numbered as they are read, so that no rank keeps one for each row."""
        columns = []
        size = 0.0  # It goes on growing once the rows no longer fit, so that the refusal can say what they need.

        def names() -> Iterator[Names]:
            nonlocal size
            for batch in table.vertices(headings, id):
                size += sizing.table_bytes(len(batch.names), batch.columns.nbytes if batch.columns else 0)
                if not budget.exceeds_share(size):
                    columns.append(batch.columns)
                    yield batch.names

        directory, ids = number_rows(names(), budget)
        if budget.comm.any(budget.exceeds_share(size)):
            budget.refuse(LINKING, budget.held_at_first + 2 * size)
        return cls(directory, ids, as_one_table(columns, table, headings), source_of(table))

    def at_homes(self, columns: Sequence[str]) -> pa.Table:
        """Collective. Some columns, with a row for each record that this rank is home to."""
        comm = self.directory.comm
        order, counts, places = ByHolder.of(self.ids, self.directory.starts)
        rows = exchange_rows(self.rows.select(columns).take(to_arrow(order)), counts, comm)
        places = comm.exchange(places, counts, comm.exchange_counts(counts))
        return one_row_each(rows, places.astype(np.int64), self.directory, self.source)[0]


def number_rows(batches: Iterable[Names], budget: Budget) -> tuple[Directory, np.ndarray]:
    """The directory of all the ranks' names, and the id of each of this rank's.

    A record's rows usually follow one another, so only the first of each run is looked up.
    """
    run_starts = []

    def firsts() -> Iterator[Edges]:
        for names in filter(len, batches):
            run_starts.append(is_first := _starts_run(names))
            own = names[is_first] if isinstance(names, np.ndarray) else compute("filter", names, is_first)
            yield Edges(own, own[:0])  # The encoder gives back the positions of the ends of edges only.

    encoded = encode_batches(firsts(), budget)
    directory, homes = number_names(encoded.names, budget.comm)
    distinct_ids = homes.pull(directory.ids.astype(index_type(directory.starts[-1])))
    ids = [
        translated(batch.sources, distinct_ids).repeat(np.diff(np.flatnonzero(is_first), append=len(is_first)))
        for batch, is_first in zip(encoded.edges, run_starts, strict=True)
    ]
    return directory, np.concatenate([distinct_ids[:0], *ids])


def _starts_run(names: Names) -> np.ndarray:
    differs = np.ones(len(names), bool)
    later, earlier = names[1:], names[:-1]
    differs[1:] = later != earlier if isinstance(names, np.ndarray) else to_numpy(compute("not_equal", later, earlier))
    return differs
