"""Running the user's SQL: in DuckDB, in SQLite, or through ADBC in PostgreSQL. It is passed on as it was written."""

import importlib
import re
import subprocess
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from bulkstep.buffers.arrays import is_text
from bulkstep.errors import BulkstepError, InputError
from bulkstep.io.guessed_types import refuse_wrong_guesses
from bulkstep.io.postgres_rows import read_postgres
from bulkstep.io.query import Query
from bulkstep.leftovers import temporary_folder

_BATCH_ROWS = 1 << 12  # DuckDB counts no bytes, and a cell may hold a whole document.
_LEAST_MEMORY = 64 << 20
_MEMORY_PER_THREAD = 128 << 20  # With less, DuckDB's threads run out of memory where one alone would spill.
_SQLITE_BANNER = b"SQLite format 3\0"
_DUCKDB_BANNER = re.compile(rb".{8}DUCK", re.DOTALL)
_GARBLED_BY_DUCKDB = ("UHUGEINT", "BIT", "TIME WITH TIME ZONE")  # They come as another Arrow type, with other values.


def rows_of(query: Query, option: str = "--sql", result: Path | None = None) -> Generator[pa.Table]:
    """Yield the query's rows as they come, and first a table without any. `result` is a Parquet file for that table."""
    with _explained(query, option), ExitStack() as stack:
        if query.is_for_server:
            connection = stack.enter_context(_library("adbc_driver_postgresql.dbapi").connect(query.database))
            reader = read_postgres(query.sql, stack.enter_context(connection.cursor()))
        elif query.database is not None and _is_sqlite(query.database):
            from bulkstep.io.sqlite_rows import read_sqlite  # Python can be built without SQLite.

            reader = read_sqlite(query.sql, Path(query.database).absolute(), _BATCH_ROWS, stack)
        else:
            reader = _from_duckdb(query, result, stack)
        yield _plain(pa.Table.from_batches([], reader.schema))
        yield from (_plain(pa.Table.from_batches([batch])) for batch in reader)


def check_syntax(sql: str, option: str) -> None:
    with _explained(Query(sql), option):
        if not _library("duckdb").extract_statements(sql):
            raise InputError(f"the query of {option} is empty")


def _plain(rows: pa.Table) -> pa.Table:
    """A type that Arrow lacks comes as its text, or else as the server's own bytes, which would pass for text."""
    for place, field in enumerate(rows.schema):
        if kind := next(_unusable_types(field.type), None):
            raise _needs_cast(field.name, kind)
        if isinstance(field.type, pa.OpaqueType) and is_text(field.type.storage_type):
            rows = rows.set_column(place, field.name, rows.column(place).cast(field.type.storage_type))
    return rows


def _unusable_types(kind: pa.DataType) -> Iterator[str]:
    if pa.types.is_interval(kind):
        yield "interval"
    elif isinstance(kind, pa.OpaqueType) and kind.type_name != "uuid" and not is_text(kind.storage_type):
        yield kind.type_name
    for place in range(kind.num_fields):
        yield from _unusable_types(kind.field(place).type)


def _needs_cast(column: str, kind: str) -> ValueError:
    return ValueError(f"its column {column} is of the type {kind}. Cast that to text or to a number, or leave it out")


def _from_duckdb(query: Query, result: Path | None, stack: ExitStack) -> pa.RecordBatchReader:
    connection = _duckdb_connection(query, stack)
    refuse_wrong_guesses(query.sql, connection, _library("duckdb").Error)
    if result is not None:
        connection.read_parquet(str(result), hive_partitioning=False).create_view("result")
    if (rows := connection.sql(query.sql)) is None:
        raise ValueError("its last statement gives no rows")
    for column, kind in zip(rows.columns, rows.types, strict=True):
        if (item := str(kind).partition("[")[0]) in _GARBLED_BY_DUCKDB:
            raise _needs_cast(column, item.lower())
    return stack.enter_context(closing(rows.to_arrow_reader(_BATCH_ROWS)))


def _duckdb_connection(query: Query, stack: ExitStack) -> Any:
    settings = {
        "temp_directory": str(stack.enter_context(temporary_folder(query.scratch))),
        "python_enable_replacements": False,  # It would take our own variables for tables.
    }
    if query.memory is not None:
        settings["memory_limit"] = f"{max(query.memory, _LEAST_MEMORY)}B"
    place = ":memory:" if query.database is None else str(Path(query.database).absolute())
    duckdb = _library("duckdb")
    try:
        connection = stack.enter_context(duckdb.connect(place, read_only=query.database is not None, config=settings))
    except duckdb.ConnectionException:
        cure = "Close that connection, or run the query there and give its rows to Graph.from_table"
        raise ValueError(f"this program has {query.database} open already. {cure}") from None
    connection.execute("set enable_progress_bar = false")  # Under `python -c` it is drawn among the program's output.
    if query.memory is not None:
        (threads,) = connection.execute("select current_setting('threads')").fetchone()
        connection.execute(f"set threads = {min(threads, max(query.memory // _MEMORY_PER_THREAD, 1))}")
    return connection


def _is_sqlite(database: str) -> bool:
    """Tell a SQLite file from one of DuckDB's, and refuse anything else."""
    accepted = "--db takes a DuckDB or SQLite file, or a URL that starts with postgresql://"
    if not Path(database).is_file():
        is_plain = not set(database) & set("=@")  # Anything else may be a login of some other form.
        raise InputError(f"{database}: no such file. {accepted}" if is_plain else accepted)
    # To close a file drops every lock that the process holds on it, such as that of the program's own connection.
    head = subprocess.run(["head", "-c", str(len(_SQLITE_BANNER)), Path(database).absolute()], capture_output=True)
    if head.returncode:
        raise InputError(f"{database} cannot be read: {head.stderr.decode().rpartition(':')[2].strip()}")
    if head.stdout != _SQLITE_BANNER and not _DUCKDB_BANNER.match(head.stdout):
        raise InputError(f"{database} is no database. {accepted}")
    return head.stdout == _SQLITE_BANNER


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"a query needs {name.partition('.')[0]}: install bulkstep's `sql` extra") from None


@contextmanager
def _explained(query: Query, option: str) -> Iterator[None]:
    try:
        yield
    except (BulkstepError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own, and Arrow wraps those that come midway.
        message = query.without_password(str(error).strip().expandtabs(2))
    else:
        return
    raise InputError(f"{option} failed: {message}")  # It stands outside the handler, whose error holds the password.
