"""The types in which a user's columns travel. Values stay as they are; only how Arrow lays them out may change."""

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute
from bulkstep.comm.group import Comm

_NARROW_OFFSETS = 1 << 31  # the bytes that a column with offsets of 32 bits can hold


def movable(rows: pa.Table, comm: Comm) -> pa.Table:
    """The rows in types that Arrow can pick from and send. Views and dictionaries become plain values."""
    sizes = comm.stack(np.array([column.nbytes for column in rows.columns], np.int64)).sum(axis=0)
    columns = [_plain(column, size >= _NARROW_OFFSETS) for column, size in zip(rows.columns, sizes, strict=True)]
    return pa.Table.from_arrays(columns, rows.column_names) if columns else rows


def _plain(column: pa.ChunkedArray, is_large: bool) -> pa.ChunkedArray:
    if pa.types.is_run_end_encoded(column.type):
        column = compute("run_end_decode", column)
    if pa.types.is_dictionary(column.type):  # Decoded, it may be any size.
        is_large = True
        column = column.cast(pa.dictionary(column.type.index_type, _plain_type(column.type.value_type, is_large)))
    return column.cast(_plain_type(column.type, is_large))


def _plain_type(kind: pa.DataType, is_large: bool) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _plain_type(kind.value_type, is_large=True)
    if kind == pa.string_view() or (is_large and kind == pa.string()):
        return pa.large_string()
    if kind == pa.binary_view() or (is_large and kind == pa.binary()):
        return pa.large_binary()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain_type(field.type, is_large)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        item = kind.value_field.with_type(_plain_type(kind.value_type, is_large))
        if pa.types.is_fixed_size_list(kind):
            return pa.list_(item, kind.list_size)
        return pa.list_(item) if pa.types.is_list(kind) and not is_large else pa.large_list(item)
    return kind
