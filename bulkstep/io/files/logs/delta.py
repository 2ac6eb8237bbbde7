"""The files of a Delta table's latest version, by the library deltalake."""

import json
import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from bulkstep.errors import InputError
from bulkstep.io.files.logs import EXPORT, Committed, Log, contents_of
from bulkstep.io.files.source import Source
from bulkstep.io.remote.urls import is_url

if TYPE_CHECKING:
    from deltalake import DeltaTable

DELTA_LOG = "_delta_log"
TABLE_SUFFIXES = (".parquet", ".orc", ".avro", ".bin")  # Delta keeps its deletion vectors in `.bin` files.

_DOWNLOADS_AT_ONCE = 8


def delta_log(table: str) -> Log:
    import pyarrow as pa

    with _opened(table) as log:
        metadata = log.metadata()
        if _has_deleted_rows(log):
            raise InputError(f"the Delta table has deletion vectors: run REORG TABLE ... APPLY (PURGE), or {EXPORT}")
        if metadata.configuration.get("delta.columnMapping.mode", "none") != "none":
            raise InputError(f"the Delta table's files do not hold its column names (column mapping): {EXPORT}")
        actions = pa.table(log.get_add_actions(flatten=True))
        keys = metadata.partition_columns
        stored = pa.schema(field for field in pa.schema(log.schema().to_arrow()) if field.name not in keys)
    schema = stored.serialize().to_pybytes()
    names = ("path", "size_bytes", *(f"partition.{key}" for key in keys)) if actions.num_rows else ()
    files = {
        posixpath.join(table, unquote(path)): Committed(int(size), tuple(zip(keys, values, strict=True)), schema)
        for path, size, *values in zip(*(actions[name].cast(pa.string()).to_pylist() for name in names), strict=True)
    }
    return Log("the Delta table's log", files, lambda path: path.lower().endswith(TABLE_SUFFIXES))


@contextmanager
def _opened(table: str) -> Iterator["DeltaTable"]:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError("reading a Delta table needs deltalake: pip install 'bulkstep[delta]'") from None
    with _on_this_machine(table) as local:
        try:
            yield DeltaTable(local)
        except (DeltaError, OSError) as error:
            raise InputError(f"the Delta table's log cannot be read ({str(error).replace(local, table)})") from None


@contextmanager
def _on_this_machine(table: str) -> Iterator[str]:
    """Fetch a remote log from its last checkpoint on. deltalake's own client knows no profile, and finds no region."""
    if not is_url(table):
        yield table
        return
    from concurrent.futures import ThreadPoolExecutor

    from bulkstep.io.remote import stores
    from bulkstep.leftovers import temporary_folder

    entries = stores.list_folder(f"{table}/{DELTA_LOG}")
    names = {entry.name for entry in entries}
    first = 0
    if "_last_checkpoint" in names:
        with suppress(json.JSONDecodeError, KeyError):  # It is only a hint.
            first = json.loads(contents_of(f"{table}/{DELTA_LOG}/_last_checkpoint"))["version"]
    wanted = [entry for entry in entries if entry.name[:20].isdecimal() and int(entry.name[:20]) >= first]
    if "_sidecars" in names:
        wanted += stores.list_folder(f"{table}/{DELTA_LOG}/_sidecars")
    with temporary_folder() as local, ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        (local / DELTA_LOG / "_sidecars").mkdir(parents=True)
        sources = [Source(entry.url, entry.size, entry.version) for entry in wanted if not entry.is_folder]
        list(pool.map(lambda source: _download(source, local / source.location.removeprefix(f"{table}/")), sources))
        yield str(local)


def _download(source: Source, target: Path) -> None:
    with source.open() as file, target.open("wb") as copy:
        shutil.copyfileobj(file, copy, 1 << 23)


def _has_deleted_rows(log: "DeltaTable") -> bool:
    from deltalake.exceptions import DeltaError

    if "deletionVectors" not in (log.protocol().reader_features or ()):
        return False
    try:
        return any(batch.num_rows for batch in log.deletion_vectors())
    except (DeltaError, FileNotFoundError):  # A vector in a file of its own is not fetched with the log.
        return True
