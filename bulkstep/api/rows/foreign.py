"""Anything that is a table, as a series of Arrow tables. None of the libraries that make such things is imported."""

import os
from collections.abc import Collection, Iterator, Mapping, Set
from itertools import chain
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa

from bulkstep.comm.group import Comm
from bulkstep.errors import BulkstepError, InputError
from bulkstep.io.files.paths import Locations
from bulkstep.io.options import ReadOptions
from bulkstep.io.table_files import open_table
from bulkstep.io.values.names import by_position
from bulkstep.tables.named_rows import as_one_table

_MARKS_OF_TABLES = ("__arrow_c_stream__", "__arrow_c_array__", "iloc", "collect_batches", "to_batches", "to_reader")


def is_location(table: object) -> TypeGuard[Locations]:
    """Tell whether it stands for files, and is no table in memory."""
    return isinstance(table[0] if isinstance(table, list | tuple) and table else table, str | os.PathLike)


def is_table(value: object) -> bool:
    """Tell whether it is a table in memory or a stream of one. A single column has some of the same marks.

    NetworkX's `G.nodes` and `G.edges` are mappings too, but they stand for the sets of their keys.
    """
    is_column = isinstance(value, pa.Array | pa.ChunkedArray | Set) or hasattr(type(value), "dtype")
    return not is_column and (
        isinstance(value, Mapping) or any(hasattr(type(value), mark) for mark in _MARKS_OF_TABLES)
    )


def is_frame(value: object) -> bool:
    """Tell whether it is a table that is known to give the same rows each time, and that can be pickled."""
    return isinstance(value, Mapping | pa.Table) or hasattr(type(value), "iloc")


def batches_of(table: Any, comm: Comm | None = None) -> Iterator[pa.Table]:
    """Read a path, a frame, a LazyFrame, a dict of columns, a result or an Arrow stream.

    There is always one batch, so that a table without rows still has its columns. The ranks of `comm` share files out.
    """
    try:
        if is_location(table):
            with open_table(table, ReadOptions(), comm or Comm()) as files:
                yield as_one_table(list(files.batches()), files, files.schema.names)
        elif hasattr(type(table), "collect_batches"):  # a Polars LazyFrame
            yield from map(pa.table, chain([table.limit(0).collect()], table.collect_batches()))
        elif hasattr(type(table), "scanner"):  # an Arrow Dataset
            yield from _streamed(table.scanner().to_reader())
        elif is_frame(table) or not (hasattr(type(table), "to_reader") or hasattr(table, "__arrow_c_stream__")):
            yield _converted(table)
        else:
            yield from _streamed(
                table.to_reader() if hasattr(type(table), "to_reader") else pa.RecordBatchReader.from_stream(table)
            )
    except (BulkstepError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own, and only the rank that reads meets them.
        raise InputError(f"the table cannot be read: {error}") from error


def whole(table: object, comm: Comm | None = None) -> pa.Table:
    return pa.concat_tables(list(batches_of(table, comm)))


def with_index(table: Any, if_unnamed: bool = False) -> Any:
    """Make a column of pandas' index, if it has a name. With `if_unnamed`, it need only be more than a row number."""
    if not hasattr(type(table), "iloc"):
        return table
    is_wanted = any(table.index.names) or (if_unnamed and type(table.index).__name__ != "RangeIndex")
    return _converted(table, is_wanted)


def with_ends_in_index(table: Any, ends: Collection[str]) -> Any:
    """Put pandas' index in front of the columns if it has several names, as after `groupby`, or names an end."""
    if not hasattr(type(table), "iloc"):
        return table
    levels = [name for name in table.index.names if name is not None and name not in table.columns]
    return table.reset_index(levels) if len(levels) > 1 or set(levels) & set(ends) else table


def _streamed(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    with reader:
        yield pa.Table.from_batches([], reader.schema)
        yield from (pa.Table.from_batches([batch]) for batch in reader)


def _converted(frame: Any, keeps_index: bool = False) -> pa.Table:
    try:
        if hasattr(type(frame), "to_frame"):
            raise TypeError("it is a single column, of which to_frame() makes a table")
        if hasattr(type(frame), "iloc"):
            return pa.Table.from_pandas(frame, preserve_index=keeps_index)
        if isinstance(frame, Mapping):
            return pa.table({name: _as_column(values) for name, values in frame.items()})
        return frame if isinstance(frame, pa.Table) else pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"that is not a table with one type in each column: {error}") from None


def _as_column(values: object) -> object:
    """Each row of a two-dimensional array is one cell, a vector."""
    is_dict = isinstance(values, Mapping) and not isinstance(values, Set)
    if is_dict or isinstance(values, str | bytes):  # Arrow would take its keys or its letters for cells.
        raise TypeError(f"each value of a dict is a whole column, such as a list, and not a {type(values).__name__}")
    if not isinstance(values, np.ndarray) or values.ndim != 2:
        return by_position(values)
    return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
