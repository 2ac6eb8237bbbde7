"""Parquet, as one file or as a part for each rank."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from bulkstep.io.output.atomic import atomic_file
from bulkstep.io.output.funnel import Write
from bulkstep.io.paths import Location


def parquet_writer(file: BinaryIO, schema: pa.Schema) -> pq.ParquetWriter:
    # Ids and scores seldom repeat, so a dictionary only costs time, and only text compresses well.
    texts = {field.name: "snappy" for field in schema if field.type in (pa.string(), pa.large_string())}
    return pq.ParquetWriter(file, schema, use_dictionary=False, compression=texts or "none", write_page_checksum=True)


@contextmanager
def parquet_sink(path: Location, schema: pa.Schema) -> Iterator[Write]:
    """Takes serialized record batches."""
    with atomic_file(path) as file, parquet_writer(file, schema) as writer:
        yield lambda piece: writer.write_batch(pa.ipc.read_record_batch(pa.py_buffer(piece), schema))
