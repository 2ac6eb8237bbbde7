"""Parquet. A rank reads a range of rows, and only the row groups and columns that it needs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import TYPE_CHECKING

import pyarrow as pa

from bulkstep.io.formats.typed import BATCH_ROWS
from bulkstep.io.source import Source

if TYPE_CHECKING:
    from pyarrow import parquet

BANNER = re.compile(rb"PAR1\x15")  # The first page's header follows the magic word.


class ParquetTable:
    def __init__(self, file: "parquet.ParquetFile") -> None:
        self.file = file
        self.schema: pa.Schema = file.schema_arrow
        self.rows: int = file.metadata.num_rows

    def batches(self, start: int, stop: int, headings: list[str]) -> Iterator[pa.RecordBatch]:
        sizes = [self.file.metadata.row_group(group).num_rows for group in range(self.file.num_row_groups)]
        firsts = [0, *accumulate(sizes)]
        groups = [group for group in range(len(sizes)) if firsts[group] < stop and firsts[group + 1] > start]
        if not groups or start == stop:
            return
        first = firsts[groups[0]]
        for batch in self.file.iter_batches(min(BATCH_ROWS, stop - first), groups, headings, use_threads=False):
            if first + len(batch) > start:
                yield batch.select(headings)[max(start - first, 0) : stop - first]
            first += len(batch)
            if first >= stop:
                return


@contextmanager
def open_parquet(source: Source) -> Iterator[ParquetTable]:
    from pyarrow import parquet

    with (
        source.open_random_access() as stored,
        parquet.ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True) as file,
    ):
        yield ParquetTable(file)
