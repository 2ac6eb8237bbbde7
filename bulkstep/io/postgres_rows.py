"""A PostgreSQL query's rows as Arrow batches, with the values that the ADBC driver changes put right."""

from typing import Any

import pyarrow as pa

from bulkstep.buffers.arrays import compute
from bulkstep.io.sql_text import without_ending

_DAYS_TO_2000 = 10_957  # PostgreSQL counts from then, and Arrow from 1970.


def read_postgres(sql: str, cursor: Any) -> pa.RecordBatchReader:
    cursor.execute("set transaction read only")
    cursor.execute("set local client_encoding = 'UTF8'")  # The driver takes text for that, whatever the server sends.
    # The driver puts the query in brackets, so it must not end in a semicolon or a comment.
    cursor.execute(without_ending(sql))
    reader = cursor.fetch_record_batch()
    schema = pa.schema(map(_with_unsigned_oid, reader.schema))
    batches = (pa.record_batch(list(map(_as_on_the_server, batch.columns, schema)), schema) for batch in reader)
    return pa.RecordBatchReader.from_batches(schema, batches)


def _with_unsigned_oid(field: pa.Field) -> pa.Field:
    """The driver gives an `oid` a sign, which would make the large ones negative."""
    return field.with_type(pa.uint32()) if (field.metadata or {}).get(b"POSTGRESQL:type") == b"oid" else field


def _as_on_the_server(values: pa.Array, field: pa.Field) -> pa.Array:
    return _with_infinity(values) if values.type == field.type else values.view(field.type)


def _with_infinity(times: pa.Array) -> pa.Array:
    """`infinity` is the largest integer. The driver adds thirty years to it, which wraps round into the far past."""
    if pa.types.is_date32(times.type):
        integers, shift = pa.int32(), _DAYS_TO_2000
    elif pa.types.is_timestamp(times.type):
        integers, shift = pa.int64(), _DAYS_TO_2000 * 86_400 * 10**6
    else:
        return times
    largest = pa.scalar(2 ** (integers.bit_width - 1) - 1, integers)
    is_wrapped = compute("equal", times.view(integers), compute("add", largest, pa.scalar(shift, integers)))
    return compute("if_else", is_wrapped, largest, times.view(integers)).view(times.type)
