"""Parquet. A rank reads a range of rows, and only the row groups and columns that it needs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import TYPE_CHECKING

import pyarrow as pa

from bulkstep.io.detection.preview import SAMPLE_ROWS
from bulkstep.io.files.source import Source
from bulkstep.io.formats.typed import BATCH_ROWS
from bulkstep.io.remote.urls import is_url

if TYPE_CHECKING:
    from pyarrow import parquet

BANNER = re.compile(rb"PAR1\x15")  # The first page's header follows the magic word.

_READ_BYTES = 1 << 20  # of each column at a time
_REQUEST_BYTES = 1 << 24  # likewise from a server, where each read waits for an answer


class ParquetTable:
    def __init__(self, stored: pa.NativeFile, is_remote: bool) -> None:
        self._stored = stored
        self._is_remote = is_remote
        self.file = file = _parquet_file(stored, _READ_BYTES)
        self.schema: pa.Schema = file.schema_arrow
        self.rows: int = file.metadata.num_rows

    def batches(self, start: int, stop: int, headings: list[str]) -> Iterator[pa.RecordBatch]:
        sizes = [self.file.metadata.row_group(group).num_rows for group in range(self.file.num_row_groups)]
        firsts = [0, *accumulate(sizes)]
        groups = [group for group in range(len(sizes)) if firsts[group] < stop and firsts[group + 1] > start]
        if not groups or start == stop:
            return
        first = firsts[groups[0]]
        is_long_download = self._is_remote and stop - start > SAMPLE_ROWS
        file = _parquet_file(self._stored, _REQUEST_BYTES, self.file.metadata) if is_long_download else self.file
        for batch in file.iter_batches(min(BATCH_ROWS, stop - first), groups, headings, use_threads=False):
            if first + len(batch) > start:
                yield batch.select(headings)[max(start - first, 0) : stop - first]
            first += len(batch)
            if first >= stop:
                return


@contextmanager
def open_parquet(source: Source) -> Iterator[ParquetTable]:
    with source.open_random_access() as stored:
        yield ParquetTable(stored, is_url(source.location))


def _parquet_file(
    stored: pa.NativeFile, read_bytes: int, metadata: "parquet.FileMetaData | None" = None
) -> "parquet.ParquetFile":
    from pyarrow import parquet

    return parquet.ParquetFile(
        stored, metadata=metadata, buffer_size=read_bytes, pre_buffer=False, page_checksum_verification=True
    )
