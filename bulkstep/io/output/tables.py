"""Writing a table whose rows are spread over the ranks. Each format's modules are imported when it is chosen."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa

from bulkstep.comm.group import Comm
from bulkstep.errors import OutputError
from bulkstep.io.output.atomic import Location, atomic_folder, check_file, check_folder, is_stream, writing
from bulkstep.io.output.funnel import Write, byte_sink, funnel

FOLDER = "/"
DELIMITERS = {".csv": ",", ".tsv": "\t"}
CODECS = {"": None, ".gz": "gzip", ".zst": "zstd"}
_ENDINGS = [text + codec for text in DELIMITERS for codec in CODECS] + [".parquet", ".xlsx"]
_PARTS = r"part-\d+\.parquet"


def check_destination(destination: Location, comm: Comm) -> None:
    """Raise now, on every rank, if `write_table` could not write there."""
    ending = ending_of(destination, comm)
    if ending == FOLDER:
        check_folder(destination, comm, _PARTS)
        return
    with comm.agreed():
        if comm.rank == 0 and destination != "-":
            check_file(destination)


def write_table(table: pa.Table, destination: Location, comm: Comm) -> None:
    """Write every rank's rows, in rank order, in the format that the destination's name asks for."""
    ending = ending_of(destination, comm)
    if ending == FOLDER:
        _write_parts(table, destination, comm)
    elif ending == ".parquet":
        from bulkstep.io.output.parquet import parquet_sink

        _write_batches(table, parquet_sink(destination, table.schema), destination, comm)
    elif ending == ".xlsx":
        from bulkstep.io.output.excel import check_rows, excel_sink

        rows = comm.sum(len(table))
        with comm.agreed():
            check_rows(rows, destination)
        _write_batches(table, excel_sink(destination, table.schema), destination, comm)
    else:
        _write_text(table, ending, destination, comm)


def ending_of(destination: Location, comm: Comm) -> str:
    """The format, as its file ending or `FOLDER`. Rank 0 decides, since the others may see another file system."""
    with comm.agreed(), writing(destination):
        ending = _ending(destination) if comm.rank == 0 else None
        if str(destination).lower().endswith(".xlsx") and not find_spec("openpyxl"):
            raise OutputError(f"writing {destination} needs openpyxl: install bulkstep's `excel` extra")
    return comm.broadcast(ending)


def encoded(text: pa.Buffer, ending: str) -> pa.Buffer:
    """A piece of a text file. Compressed streams may be laid end to end, so each rank packs its own."""
    codec = CODECS.get(os.path.splitext(ending)[1])  # noqa: PTH122
    return pa.Codec(codec, compression_level=3).compress(text) if codec else text


def part_name(number: int, ending: str) -> str:
    return f"part-{number:05}{ending}"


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


def _write_parts(table: pa.Table, folder: Location, comm: Comm) -> None:
    from bulkstep.io.output.parquet import parquet_writer

    with (
        atomic_folder(folder, comm, _PARTS) as draft,
        (draft / part_name(comm.rank, ".parquet")).open("wb") as file,
        parquet_writer(file, table.schema) as writer,
    ):
        writer.write_table(table)


def _write_batches(table: pa.Table, sink: AbstractContextManager[Write], name: Location, comm: Comm) -> None:
    with funnel(sink, name, comm) as append:
        append([batch.serialize() for batch in _batches(table, comm)])


def _write_text(table: pa.Table, ending: str, destination: Location, comm: Comm) -> None:
    from bulkstep.io.output.text import delimited, strings

    delimiter = DELIMITERS[ending[:4]]
    header = [[strings([name]) for name in table.column_names]] if comm.rank == 0 else []
    rows = [batch.columns for batch in _batches(table, comm)]
    with funnel(byte_sink(destination), destination, comm) as append:
        append([encoded(delimited(columns, delimiter), ending) for columns in header + rows])


def _batches(table: pa.Table, comm: Comm) -> Iterator[pa.RecordBatch]:
    """The rows, in pieces of about one round's bytes."""
    step = max(1, len(table) * comm.round_bytes // max(1, table.nbytes))
    for start in range(0, len(table), step):
        yield from table.slice(start, step).combine_chunks().to_batches()
