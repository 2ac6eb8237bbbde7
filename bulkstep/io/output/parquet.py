"""Parquet, as one file or as a part for each rank."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from bulkstep.buffers.arrays import is_text, string_buffers
from bulkstep.io.files.paths import Location
from bulkstep.io.output.atomic import atomic_file
from bulkstep.io.output.funnel import Write

_SAMPLE_ROWS = 4096


def parquet_writer(file: BinaryIO, first_rows: "pa.Table | pa.RecordBatch") -> pq.ParquetWriter:
    """Open a writer whose settings suit these rows. It does not write them."""
    schema = first_rows.schema
    texts = [field.name for field in schema if is_text(field.type)]
    compressed = {name: "snappy" for name in texts if _shrinks(first_rows[name])}
    # Statistics let a reader skip rows by a range of values. For text they cost, and help only if it is sorted.
    with_statistics = [name for name in schema.names if name not in texts or name == schema.names[0]]
    return pq.ParquetWriter(
        file,
        schema,
        use_dictionary=False,  # Ids and scores seldom repeat.
        compression=compressed or "none",
        write_statistics=with_statistics,
        write_page_checksum=True,
    )


@contextmanager
def parquet_sink(path: Location, schema: pa.Schema) -> Iterator[Write]:
    """Open a sink that writes serialized record batches to one file."""
    with atomic_file(path) as file, ExitStack() as opened:
        writer = None

        def write(piece: pa.Buffer) -> None:
            nonlocal writer
            batch = pa.ipc.read_record_batch(pa.py_buffer(piece), schema)
            writer = writer or opened.enter_context(parquet_writer(file, batch))
            writer.write_batch(batch)

        yield write
        if writer is None:
            parquet_writer(file, pa.Table.from_batches([], schema)).close()


def _shrinks(column: "pa.Array | pa.ChunkedArray") -> bool:
    """Tell whether compression would halve this text. On random ids it triples the time, and saves little."""
    chunks = getattr(column, "chunks", [column])
    offsets, text = string_buffers(chunks[0][:_SAMPLE_ROWS]) if chunks else ([0], b"")
    sample = text[offsets[0] : offsets[-1]]
    lengths = 4 * len(offsets)  # They are stored beside the text, and nearly vanish.
    return 2 * len(pa.compress(sample, "snappy")) < len(sample) + lengths
