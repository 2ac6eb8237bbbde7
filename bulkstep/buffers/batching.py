"""Cutting rows into batches of limited size. A count of rows is no limit, since one cell may hold a whole document."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import to_arrow
from bulkstep.memory.pages import give_back_pages

BATCH_BYTES = 4 << 20  # A stage holds a few copies of its batch, and the budget leaves room for those.
_ENOUGH_ROWS = 1 << 16

Rows = TypeVar("Rows", pa.Table, pa.RecordBatch)


def in_batches(rows: Rows, most_rows: int, most_bytes: int = BATCH_BYTES) -> Iterator[Rows]:
    """Give the rows in order, as slices of at most so many rows and bytes. Nothing is copied."""
    return (rows[batch] for batch in batch_slices(rows, most_rows, most_bytes))


def batch_slices(rows: "pa.Table | pa.RecordBatch", most_rows: int, most_bytes: int = BATCH_BYTES) -> Iterator[slice]:
    """Say where `in_batches` cuts. A row that is larger than a batch is one by itself."""
    for start in range(0, len(rows), most_rows):
        batch = slice(start, min(start + most_rows, len(rows)))
        yield from _halved(rows, batch, decoded_bytes(rows[batch]), most_bytes)


def regrouped(pieces: Iterable[pa.Table], least_rows: int = 1) -> Iterator[pa.Table]:
    """Put a stream's small tables together, since each costs an exchange. A batch has `least_rows` if there are any."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for piece in pieces:
        waiting.append(piece)
        rows += len(piece)
        size += decoded_bytes(piece)
        if rows >= _ENOUGH_ROWS or (size >= BATCH_BYTES and rows >= least_rows):
            yield pa.concat_tables(waiting)
            waiting = []
            rows = size = 0
    if waiting:
        yield pa.concat_tables(waiting)


def rows_where(is_kept: np.ndarray, rows: pa.Table) -> pa.Table:
    """Filter a chunk at a time, so that rows in scratch files are never all in memory."""
    kept, start = [], 0
    for batch in rows.to_batches():
        if (own := is_kept[start : start + len(batch)]).any():
            kept.append(batch.filter(to_arrow(own)))
            give_back_pages()
        start += len(batch)
    return pa.Table.from_batches(kept, rows.schema)


def decoded_bytes(rows: "pa.Table | pa.RecordBatch") -> int:
    """Return about what the rows take as plain values, which for a dictionary may be far more than they take now."""
    return sum(_array_bytes(chunk) for column in rows.columns for chunk in getattr(column, "chunks", [column]))


def _halved(rows: "pa.Table | pa.RecordBatch", batch: slice, size: int, most_bytes: int) -> Iterator[slice]:
    middle = (batch.start + batch.stop) // 2
    halves = [slice(batch.start, middle), slice(middle, batch.stop)]
    sizes = [decoded_bytes(rows[half]) for half in halves] if size > most_bytes and middle > batch.start else [size]
    if min(sizes) > 0.75 * size or not size:  # It is small, or its rows share a buffer that no cut would divide.
        yield batch
    else:
        for half, half_size in zip(halves, sizes, strict=True):
            yield from _halved(rows, half, half_size, most_bytes)


def _array_bytes(values: pa.Array) -> int:
    give_back_pages()  # To measure an array in a scratch file is to map its offsets.
    if pa.types.is_dictionary(values.type):
        return len(values) * _array_bytes(values.dictionary) // max(len(values.dictionary), 1)
    if values.type in (pa.string_view(), pa.binary_view()) and len(values):
        views = np.frombuffer(values.buffers()[1], np.int32, 4 * len(values), 16 * values.offset)
        return views.nbytes + int(views[::4].sum(dtype=np.int64))  # Each view starts with its length.
    return values.nbytes
