"""Delta, Iceberg and Hudi tables. Their folders also hold the files of earlier versions, which must not be read."""

import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import TypeAlias
from urllib.parse import unquote

from bulkstep.errors import InputError
from bulkstep.io.files.paths import PARTITION_FOLDER, naming
from bulkstep.io.files.source import Source
from bulkstep.io.remote.urls import is_url, is_web, scheme_of

Partition: TypeAlias = tuple[tuple[str, str | None], ...]

_EXPORT = "write the rows that you want to a plain folder of Parquet files"
_TABLE_SUFFIXES = (".parquet", ".orc", ".avro", ".bin")  # Delta keeps its deletion vectors in `.bin` files.


class Lakehouses:
    def __init__(self, names_in: Callable[[str], list[str]]) -> None:
        self._names_in = names_in
        self._is_delta_table = cache(self._look_at)
        self._delta_files = cache(_delta_files)

    def current_files(self, found: list[Source], location: str) -> list[Source]:
        """Of the files that were found at `location`, keep those that no table has replaced or deleted."""
        if is_web(location):
            return found
        named = _absolute(location)
        kept = []
        tables = set()
        for source in found:
            path = _absolute(source.location)
            folders = _folders_above(path, named) if source.suffix in _TABLE_SUFFIXES else ()
            if (table := next(filter(self._is_delta_table, folders), None)) is None:
                kept.append(source)
                continue
            tables.add(table)
            if path in self._delta_files(table):
                kept.append(replace(source, partition=self._delta_files(table)[path]))
        present = {_absolute(source.location) for source in found}
        if named in present:  # It is one file, which stands for no other.
            return kept
        for table in tables:
            is_wanted_whole = _is_within(table, named)
            for path in self._delta_files(table).keys() - present:
                if is_wanted_whole or _is_within(path, named):
                    raise InputError(f"{table}: the Delta table's log lists {path}, which is not in its folder")
        return kept

    def _look_at(self, folder: str) -> bool:
        """Tell whether the folder is a Delta table, and refuse the other two kinds."""
        names = self._names_in(folder)
        if "_delta_log" in names:
            return True
        if ".hoodie" in names:
            raise InputError(f"{folder}: it is a Hudi table, which is not among the formats: {_EXPORT}")
        if "metadata" in names and any(".metadata.json" in name for name in self._names_in(f"{folder}/metadata")):
            raise InputError(f"{folder}: it is an Iceberg table, which is not among the formats: {_EXPORT}")
        return False


def _absolute(location: str) -> str:
    return location.rstrip("/") if is_url(location) else os.path.abspath(os.path.expanduser(location))  # noqa: PTH100, PTH111


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _folders_above(path: str, named: str) -> Iterator[str]:
    """List where a file's table could start: in what the user named, or above that if only a part was named."""
    while (folder := posixpath.dirname(path)) != path and not folder.endswith(":"):
        yield folder
        name = posixpath.basename(folder)
        holds_named = _is_within(named, folder)
        if holds_named and name != "data" and not PARTITION_FOLDER.fullmatch(name):  # Iceberg's files are in `data`.
            return
        path = folder


def _delta_files(table: str) -> dict[str, Partition]:
    """Give the files of the latest version, each with the values of its partition columns."""
    with naming(table):
        try:
            from deltalake import DeltaTable
            from deltalake.exceptions import DeltaError
        except ImportError:
            raise InputError("reading a Delta table needs deltalake: pip install 'bulkstep[delta]'") from None
        import pyarrow as pa

        from bulkstep.io.remote.stores import client_errors, s3_endpoint

        is_plain_http = scheme_of(table) in ("s3", "s3a") and scheme_of(s3_endpoint()) == "http"
        with client_errors():
            try:
                log = DeltaTable(table, storage_options={"allow_http": "true"} if is_plain_http else None)
                metadata = log.metadata()
                files = pa.table(log.get_add_actions(flatten=True))
                deletes_in_place = "deletionVectors" in (log.protocol().reader_features or ())
                has_deleted_rows = deletes_in_place and any(batch.num_rows for batch in log.deletion_vectors())
            except DeltaError as error:
                raise OSError(f"the Delta table's log cannot be read ({error})") from None
        if has_deleted_rows:
            raise InputError(f"the Delta table has deletion vectors: run REORG TABLE ... APPLY (PURGE), or {_EXPORT}")
        if metadata.configuration.get("delta.columnMapping.mode", "none") != "none":
            raise InputError(f"the Delta table's files do not hold its column names (column mapping): {_EXPORT}")
    if not files.num_rows:
        return {}
    keys = metadata.partition_columns
    columns = [files[name].cast(pa.string()).to_pylist() for name in ("path", *(f"partition.{key}" for key in keys))]
    return {
        posixpath.join(table, unquote(path)): tuple(zip(keys, values, strict=True))
        for path, *values in zip(*columns, strict=True)
    }
