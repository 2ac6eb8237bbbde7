"""The one form of a table's rows: an Arrow table on each rank, and the whole is those in rank order."""

from collections.abc import Callable

import pyarrow as pa

from bulkstep.comm.group import Comm


class SpreadRows:
    """They are made when they are first read, since most results serve only to start another run."""

    def __init__(self, columns: list[str], count: int, make: Callable[[], pa.Table]) -> None:
        """`count` is that of all ranks. `make` gives this rank's rows, and may be collective."""
        self.columns = columns
        self.count = count
        self._here = make

    @staticmethod
    def of(rows: pa.Table, comm: Comm) -> "SpreadRows":
        """Collective. `rows` are this rank's, with the same schema on every rank."""
        return SpreadRows(rows.column_names, comm.sum(len(rows)), lambda: rows)

    def here(self) -> pa.Table:
        """Collective. Return this rank's rows. What they were made from is then let go."""
        rows = self._here()
        self._here = lambda: rows
        return rows
