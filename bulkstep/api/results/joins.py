"""Another table's columns, lined up with a graph's vertices."""

import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.inputs.table_sources import own_rows, sides_in
from bulkstep.api.rows.foreign import is_location, with_index
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.partition import Partition
from bulkstep.io.batches import Names, ReadReport
from bulkstep.io.files.paths import Locations
from bulkstep.io.options import ReadOptions
from bulkstep.io.values.ids import for_looking_up
from bulkstep.io.vertex_files import KnownIds, open_vertices
from bulkstep.tables.named_rows import NamedRows, joined_end_to_end, named_frame, source_of
from bulkstep.tables.spooled_rows import at_homes, read_joined


def columns_at_homes(
    other: object,
    on: str | None,
    encoding: str | None,
    partition: Partition,
    report: ReadReport,
    side: int | None = None,
    option: str = "--join-column",
) -> pa.Table:
    """Return a row for each vertex at home here, from files, a frame or a Table. `on` is its column of ids,
    which messages call `option`.
    """
    comm = partition.comm
    known = KnownIds(partition.placement.directory.names, report=report, side=side)
    if is_location(other):
        table = _read_files(other, for_looking_up(encoding, on), known, partition, option)
    else:
        table = _read_frame(other, on, known, report, comm, "the joined table", option)
        _refuse_only_ids(table.rows.column_names, table.source, comm)
    columns, is_listed = at_homes(table, partition)
    if is_location(other):
        listed = comm.sum(int(is_listed.sum()))
        monitor.note(f"Joined {table.source}, which lists {listed:,} of the {partition.num_vertices:,} vertices")
    return columns


def sources_in(table: object, column: str | None, partition: Partition, report: ReadReport) -> tuple[Names, str]:
    """Return this rank's share of the ids that files, a frame or a Table list, and what a message calls that."""
    known, comm = KnownIds(partition.placement.directory.names, report=report), partition.comm
    if not is_location(table):
        return _read_frame(table, column, known, report, comm, "the table", "--source-column").names, "the table"
    with open_vertices(
        table, for_looking_up(None, column), comm, known, (), "--source-column", reports_unknown_ids=True
    ) as files:
        names = joined_end_to_end([batch.names for batch in files.vertices()])
    for description in files.report.descriptions:
        monitor.note(f"Sources from {description}")
    return names, source_of(files)


def _read_files(
    locations: Locations, options: ReadOptions, known: KnownIds, partition: Partition, option: str
) -> NamedRows:
    monitor.progress("Joining")
    with open_vertices(locations, options, partition.comm, known, option=option) as table:
        ids = table.id_headings
        headings = [name for name in table.schema.names if name not in ids]
        _refuse_only_ids(headings, source_of(table), partition.comm)
        named = read_joined(table, headings, partition)
    for description in table.report.descriptions:
        monitor.note(f"Joining {description}")
    return named


def _read_frame(
    frame: object, on: str | None, known: KnownIds, report: ReadReport, comm: Comm, source: str, option: str
) -> NamedRows:
    with comm.agreed():
        frame = with_index(frame, if_unnamed=True)
    options = for_looking_up(vertex_column=on)
    return named_frame(own_rows(frame, comm), options, known, source, comm, option, sides_in(frame, report))


def _refuse_only_ids(others: list[str], source: str, comm: Comm) -> None:
    with comm.agreed():
        if not others:
            raise InputError(f"{source} has no column to join, other than ids")
