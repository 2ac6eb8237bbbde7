"""Parquet. A rank reads a range of rows, and only the row groups and columns that it needs."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import pyarrow as pa

from bulkstep.errors import InputError
from bulkstep.io import columns
from bulkstep.io.batches import Parsed
from bulkstep.io.faults import BadLineError, Faults
from bulkstep.io.layout import FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.source import Source
from bulkstep.io.table import choose_columns, good_rows

BANNER = b"PAR1\x15"  # the first page's header follows the magic word

_BATCH_ROWS = 1 << 18
_NUMERIC = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)


def judge(source: Source, name_count: int, options: ReadOptions) -> FileLayout:
    with _open(source) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    header = schema.names
    if options.is_query:  # it need not have weights
        name_columns = choose_columns(header, 1, ReadOptions()).name_columns
        numeric = any(is_kind(type) for type in schema.types[1:2] for is_kind in _NUMERIC)
        chosen = columns.Columns(name_columns, columns.query_weight(header, name_columns, numeric))
    else:
        chosen = choose_columns(header, name_count, options)
    if any(header.count(header[column]) > 1 for column in (*chosen.name_columns, chosen.weight) if column is not None):
        raise InputError("two of its columns have the same name")
    return FileLayout(
        format="parquet",
        description=f"Parquet, {columns.describe(header, len(header), chosen)}",
        empty=rows == 0,
        header=header,
        name_columns=chosen.name_columns,
        weight=chosen.weight,
        entries=rows,
        bipartite=options.bipartite,
    )


def read(source: Source, start: int, stop: int, layout: FileLayout, options: ReadOptions) -> Iterator[Parsed]:
    headings = [layout.header[column] for column in (*layout.name_columns, layout.weight) if column is not None]
    chosen = columns.Columns(
        list(range(len(layout.name_columns))), None if layout.weight is None else len(layout.name_columns)
    )
    for first, table in _tables(source, start, stop, headings):
        faults = Faults(table.num_rows)
        batch = good_rows(table, chosen, options, faults)
        if faults.first and not options.skip_bad_rows:
            raise BadLineError(first + faults.first[0], faults.first[1])
        skipped = int(faults.bad.sum())
        yield Parsed([batch], table.num_rows - skipped, skipped_rows=skipped, entries=table.num_rows)


def _tables(source: Source, start: int, stop: int, headings: list[str]) -> Iterator[tuple[int, pa.RecordBatch]]:
    with _open(source) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        firsts = [0, *accumulate(sizes)]
        groups = [group for group in range(len(sizes)) if firsts[group] < stop and firsts[group + 1] > start]
        if not groups:
            return
        first = firsts[groups[0]]
        for batch in file.iter_batches(_BATCH_ROWS, groups, list(dict.fromkeys(headings)), use_threads=False):
            if first + len(batch) > start:
                yield max(first, start), batch.select(headings)[max(start - first, 0) : stop - first]
            first += len(batch)
            if first >= stop:
                return


def _open(source: Source) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(
        source.open_random_access(), buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
    )
