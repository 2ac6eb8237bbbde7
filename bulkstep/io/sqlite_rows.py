"""A SQLite query's rows as Arrow batches. SQLite gives a type to each value, and Arrow needs one for each column.

It runs in Python's own SQLite. A second copy of that library, such as an Arrow driver brings, does not know of the
locks that the first one holds, and drops them. A program that has the file open could then lose what it commits.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any

import pyarrow as pa

_SAMPLE_ROWS = 1 << 16
_VALUES_HELD: dict[pa.DataType, set[type]] = {  # The narrowest type comes first.
    pa.int64(): {int},
    pa.float64(): {int, float},
    pa.string(): {int, float, str},
    pa.binary(): {int, float, str, bytes},
}


def read_sqlite(sql: str, database: Path, batch_rows: int, stack: ExitStack) -> pa.RecordBatchReader:
    connection = sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, check_same_thread=False)
    cursor = stack.enter_context(closing(connection)).execute(sql)
    stack.callback(cursor.close)
    if cursor.description is None:
        raise ValueError("it gives no rows")
    names = [column[0] for column in cursor.description]
    sample = cursor.fetchmany(_SAMPLE_ROWS)
    types = map(_type_of, zip(*sample, strict=True)) if sample else [pa.string()] * len(names)
    schema = pa.schema(zip(names, types, strict=True))
    first = [_batch(schema, sample)] if sample else []
    rest = map(partial(_batch, schema), iter(partial(cursor.fetchmany, batch_rows), []))
    return pa.RecordBatchReader.from_batches(schema, chain(first, rest))


def _kinds_of(values: Sequence[Any]) -> set[type]:
    return set(map(type, values)) - {NoneType}


def _type_of(values: Sequence[Any]) -> pa.DataType:
    """A column that has no value yet is text, which can hold the numbers that may follow, too."""
    kinds = _kinds_of(values) or {str}
    return next(arrow_type for arrow_type, held in _VALUES_HELD.items() if kinds <= held)


def _batch(schema: pa.Schema, rows: list[tuple[Any, ...]]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(list(map(_column, schema, zip(*rows, strict=True))), schema=schema)


def _column(field: pa.Field, values: Sequence[Any]) -> pa.Array:
    kinds = _kinds_of(values)
    if not kinds <= _VALUES_HELD[field.type]:
        raise _mixed(field)
    if field.type in (pa.string(), pa.binary()) and kinds & {int, float}:
        values = list(map(_spelled, values))
    try:
        return pa.array(values, field.type)
    except pa.ArrowInvalid:  # An integer among floats has more digits than a float can hold.
        raise _mixed(field) from None


def _spelled(value: Any) -> Any:
    """SQLite takes 2.0 and 2 for equal, so they must give the same id."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, int | float) else value


def _mixed(field: pa.Field) -> ValueError:
    return ValueError(f"its column {field.name} mixes types. Cast that to one of text, real or integer")
