"""Writing a table whose rows are spread over the ranks. Each format's modules are imported when it is chosen."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa

from bulkstep.buffers.arrays import strings
from bulkstep.buffers.batching import batch_slices, in_batches
from bulkstep.comm.group import Comm
from bulkstep.errors import OutputError
from bulkstep.io.files.compression import zstd_frame
from bulkstep.io.files.paths import Location, check_output_url
from bulkstep.io.files.places import is_stream
from bulkstep.io.output.atomic import atomic_folder, check_file, check_folder, writing
from bulkstep.io.output.funnel import Write, byte_sink, funnel
from bulkstep.memory.pages import give_back_pages

FOLDER = "/"
SHEET_ROWS = 1_048_575  # Excel's limit, less the header

_TEXT_FORMATS = {
    text + packing: (delimiter, codec)
    for text, delimiter in {".csv": ",", ".tsv": "\t"}.items()
    for packing, codec in {"": None, ".gz": "gzip", ".zst": "zstd"}.items()
}
_GROUP_ROWS = 1 << 20  # of a Parquet row group, as is Arrow's default
_GROUP_BYTES = 32 << 20  # Wide rows, such as lists, make smaller groups.
_SPELLED_BYTES = 2 << 20  # Rows take many times their size while they are turned into text or cells.
_ENDINGS = [*_TEXT_FORMATS, ".parquet", ".xlsx"]
PARTS = r"([^/]+=[^/]*/)?part-\d+\.(parquet|csv|tsv)"


def check_destination(destination: Location, comm: Comm, partition_by: str | None = None) -> None:
    """Raise now, on every rank, if `write_table` could not write there."""
    if _is_folder(destination, partition_by, comm):
        check_folder(destination, comm, PARTS)
    elif destination != "-":
        comm.on_first(check_file, destination)


def write_table(
    table: pa.Table, destination: Location, comm: Comm, room: float = math.inf, partition_by: str | None = None
) -> None:
    """Write every rank's rows, in rank order, in the format that the destination's name asks for.

    A rank keeps up to `room` bytes of text ready while it waits for its turn.
    """
    if _is_folder(destination, partition_by, comm):
        _write_parts(table, destination, partition_by, comm)
    else:
        with table_file(destination, table.schema, comm, room) as append:
            append(table)


@contextmanager
def table_file(
    destination: Location, schema: pa.Schema, comm: Comm, room: float = math.inf
) -> Iterator[Callable[[pa.Table], None]]:
    """One file for a table that comes in rounds. Gives a collective function that appends every rank's rows."""
    ending = ending_of(destination, comm)
    rows = 0

    def append(table: pa.Table) -> None:
        nonlocal rows
        rows += comm.sum(len(table))
        with comm.agreed():
            if ending == ".xlsx" and rows > SHEET_ROWS:
                raise OutputError(
                    f"cannot write {destination}: a sheet holds {SHEET_ROWS:,} rows under its header, not {rows:,}. "
                    "Write .csv or .parquet instead"
                )
        most_bytes = comm.round_bytes if ending == ".parquet" else min(comm.round_bytes, _SPELLED_BYTES)
        batches = list(in_batches(table, len(table) or 1, most_bytes))
        pieces = (_piece(batch.combine_chunks().to_batches()[0], ending) for batch in batches)
        # The ranks spell their text side by side. Any other piece is a mere copy, which is made when it is sent.
        append_pieces(len(batches), _made_ahead(pieces, room) if ending in _TEXT_FORMATS and comm.rank else pieces)

    with funnel(_sink(destination, schema, ending), destination, comm) as append_pieces:
        yield append


def ending_of(destination: Location, comm: Comm) -> str:
    """The format, as its file ending or `FOLDER`. Rank 0 decides, since the others may see another file system."""
    with comm.agreed(), writing(destination):
        check_output_url(destination)
        ending = _ending(destination) if comm.rank == 0 else None
        if str(destination).lower().endswith(".xlsx") and not find_spec("openpyxl"):
            raise OutputError(f"writing {destination} needs openpyxl: install bulkstep's `excel` extra")
    return comm.broadcast(ending)


def part_name(number: int, ending: str) -> str:
    return f"part-{number:05}{ending}"


def _is_folder(destination: Location, partition_by: str | None, comm: Comm) -> bool:
    is_folder = ending_of(destination, comm) == FOLDER
    with comm.agreed():
        if partition_by is not None and not is_folder:
            raise OutputError("--partition-by makes a folder for each value, so the output's name must end in /")
    return is_folder


def _ending(destination: Location) -> str:
    name, path = os.fspath(destination), Path(destination)
    if not name:
        raise OutputError("the output's name is empty")
    if destination == "-":
        return ".csv"
    if name.endswith("/") or path.is_dir():
        return FOLDER
    if ending := next((ending for ending in _ENDINGS if name.lower().endswith(ending)), None):
        return ending
    if is_stream(path):
        return ".csv"
    if not isinstance(destination, str) and not path.suffix:  # a Path drops its closing slash
        return FOLDER
    raise OutputError(
        f"cannot tell the format of {name}: end it in .csv or .tsv (with .gz or .zst to compress), .parquet or .xlsx, "
        "or in / for a folder of Parquet parts"
    )


def _write_parts(table: pa.Table, folder: Location, partition_by: str | None, comm: Comm) -> None:
    from bulkstep.io.output.partitions import by_folder

    name = part_name(comm.rank, ".parquet")
    has_rows = comm.any(len(table) > 0)
    with atomic_folder(folder, comm, PARTS) as draft:
        if partition_by is None or not has_rows:  # Even without rows, a reader needs a part to learn the columns from.
            _write_part(table, draft / name)
        else:
            for subfolder, rows in by_folder(table, partition_by):
                (draft / subfolder).mkdir(exist_ok=True)
                # Where letter case does not count, two values may share a folder, and must not share a file.
                (draft / subfolder / name).touch(exist_ok=False)
                _write_part(rows, draft / subfolder / name)


def _write_part(table: pa.Table, path: Path) -> None:
    from bulkstep.io.output.parquet import parquet_writer

    with (
        pa.OSFile(os.fsencode(path), "w") as file,
        parquet_writer(file, table) as writer,
        ThreadPoolExecutor(1) as disk,
    ):
        syncs = []
        for group in batch_slices(table, _GROUP_ROWS, _GROUP_BYTES):
            writer.write_table(table[group])
            give_back_pages()
            if group.stop < len(table):  # The disk takes these rows while the next are encoded.
                syncs.append(disk.submit(os.fsync, file.fileno()))
        for sync in syncs:
            sync.result()


def _made_ahead(pieces: Iterator[pa.Buffer], room: float) -> Iterator[pa.Buffer]:
    ready: deque[pa.Buffer] = deque()
    for piece in pieces:
        ready.append(piece)
        if (room := room - len(piece)) < 0:
            break
    while ready:
        yield ready.popleft()
    yield from pieces


def _piece(batch: pa.RecordBatch, ending: str) -> pa.Buffer:
    """Rows as they travel to rank 0. Compressed streams may be laid end to end, so each rank packs its own text."""
    give_back_pages()  # The rows may lie in scratch files.
    if ending not in _TEXT_FORMATS:
        return batch.serialize()
    from bulkstep.io.output.text import delimited

    delimiter, codec = _TEXT_FORMATS[ending]
    text = delimited(batch.columns, delimiter)
    if codec == "zstd":
        return pa.py_buffer(zstd_frame(text))
    return pa.Codec(codec, compression_level=3).compress(text) if codec else text


def _sink(destination: Location, schema: pa.Schema, ending: str) -> AbstractContextManager[Write]:
    if ending == ".parquet":
        from bulkstep.io.output.parquet import parquet_sink

        return parquet_sink(destination, schema)
    if ending == ".xlsx":
        from bulkstep.io.output.excel import excel_sink

        return excel_sink(destination, schema)
    return _text_sink(destination, schema, ending)


@contextmanager
def _text_sink(destination: Location, schema: pa.Schema, ending: str) -> Iterator[Write]:
    header = pa.RecordBatch.from_arrays([strings([name]) for name in schema.names], schema.names)
    with byte_sink(destination) as write:
        write(_piece(header, ending))
        yield write
