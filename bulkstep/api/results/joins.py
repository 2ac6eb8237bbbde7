"""Another table's columns, lined up with a graph's vertices."""

import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.inputs.table_sources import is_location, named_rows, own_rows
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.io.detection.headings import usual_ids
from bulkstep.io.files.paths import Locations
from bulkstep.io.options import ReadOptions
from bulkstep.io.values.ids import NEVER_IDS
from bulkstep.io.vertex_files import KnownIds, open_vertices
from bulkstep.tables.joining import align
from bulkstep.tables.named_rows import NamedRows, read_named_rows


def columns_at_homes(other: object, on: str | None, encoding: str | None, directory: Directory) -> pa.Table:
    """Return a row for each vertex at home here, from files, a frame or a Table. `on` is its column of ids."""
    comm = directory.comm
    if is_location(other):
        table = _read_files(other, on, encoding, directory)
    else:
        rows = own_rows(other, comm)
        on = on or _usual_id(rows.column_names)
        if on in rows.column_names and rows[on].null_count:
            rows = rows.filter(rows[on].is_valid())
        table = named_rows(rows, on, "the joined table", comm)
    with comm.agreed():
        if not table.rows.num_columns:
            raise InputError(f"{table.source} has no column to join, other than ids")
    at_homes, is_listed = align(table.rows, table.names, directory, table.source)
    if is_location(other):
        listed, count = comm.sum(int(is_listed.sum())), directory.starts[-1]
        monitor.note(f"Joined {table.source}, which lists {listed:,} of the {count:,} vertices")
    return at_homes


def _read_files(locations: Locations, on: str | None, encoding: str | None, directory: Directory) -> NamedRows:
    monitor.progress("Joining")
    options = ReadOptions(vertex_column=on, encoding=encoding, missing=["", *NEVER_IDS])  # Such rows join nothing.
    with open_vertices(locations, options, directory.comm, KnownIds(directory.names), option="--join-column") as table:
        named = read_named_rows(table, [name for name in table.schema.names if name not in table.id_headings])
    for description in table.report.descriptions:
        monitor.note(f"Joining {description}")
    return named


def _usual_id(columns: list[str]) -> str:
    usual = usual_ids(columns)
    return "vertex" if "vertex" in columns or not usual else columns[usual[0]]
