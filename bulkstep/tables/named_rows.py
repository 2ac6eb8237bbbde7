"""A table about vertices, as it comes from files or a frame: rows on any rank, each with its vertex's name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, lengths, to_arrow
from bulkstep.comm.group import Comm
from bulkstep.io.batches import Names, Vertices
from bulkstep.io.detection.headings import names_index
from bulkstep.io.detection.known_ids import KnownIds
from bulkstep.io.files.paths import naming
from bulkstep.io.frames import vertex_ids
from bulkstep.io.options import ReadOptions
from bulkstep.io.table_files import TableFiles
from bulkstep.io.values.common_types import as_common, common_field
from bulkstep.io.values.names import as_text
from bulkstep.tables.column_types import movable
from bulkstep.wording import and_more


class NamedRows(NamedTuple):
    """This rank's rows of a table about vertices."""

    names: Names  # the vertex of each row
    rows: pa.Table  # the other columns
    source: str  # what a message calls the table
    is_text: bool = False  # It is from delimited text, so its cells are strings whatever they spell.


def read_named_rows(table: TableFiles, headings: Sequence[str], id: str | None = None) -> NamedRows:
    """Read some columns of an open table, collectively. `id` names the column of the ids, if it is not the usual."""
    return gathered(list(table.vertices(headings, id)), table, headings)


def named_frame(
    rows: pa.Table,
    options: ReadOptions,
    known: KnownIds,
    source: str,
    comm: Comm,
    option: str,
    sides: Mapping[str, int] | None = None,
) -> NamedRows:
    """Collective. Find the ids in this rank's rows of a frame. `option` is what messages call their column."""
    if options.vertex_column is None and "vertex" in rows.column_names:  # That is a result's.
        options = replace(options, vertex_column="vertex")
    names, has_id, ids = vertex_ids(rows, options, known, source, comm, option, sides or {})
    others = rows.select([n for n, name in enumerate(rows.column_names) if n not in ids and not names_index(name)])
    return NamedRows(names, others if has_id.all() else others.filter(has_id), source)


def gathered(batches: Sequence[Vertices], table: TableFiles, headings: Sequence[str]) -> NamedRows:
    """Put together what `table.vertices(headings)` gave. This is collective."""
    rows = as_one_table([batch.columns for batch in batches], table, headings)
    return NamedRows(joined_end_to_end([batch.names for batch in batches]), rows, source_of(table), _is_text(table))


def as_one_table(batches: Sequence[pa.RecordBatch | None], table: TableFiles, headings: Sequence[str]) -> pa.Table:
    """Make one table of the batches, collectively. An empty cell of a text file becomes a null."""
    schema = pa.schema([table.schema.field(name).with_nullable(True) for name in headings])
    pieces = [batch.columns for batch in batches if batch is not None]
    if _is_text(table):
        pieces = [list(map(_null_if_empty, columns)) for columns in pieces]
    rows = pa.Table.from_batches([pa.record_batch(columns, schema) for columns in pieces], schema)
    return movable(rows, table.file_set.comm)


def source_of(table: TableFiles) -> str:
    first, *others = table.file_set.inputs
    return and_more(first.source, len(others))


def stacked(tables: Sequence[NamedRows], comm: Comm) -> NamedRows:
    """Put one table's rows after another's, collectively. A column that one of them lacks is empty in its rows."""
    if len(tables) == 1:
        return tables[0]
    with comm.agreed():
        columns = {
            field.name: pa.chunked_array(_chunks_of(field, tables), field.type) for field in _common_fields(tables)
        }
    source = " or ".join(table.source for table in tables)
    return NamedRows(joined_end_to_end([table.names for table in tables]), movable(pa.table(columns), comm), source)


def joined_end_to_end(batches: Sequence[Names]) -> Names:
    if all(isinstance(names, np.ndarray) for names in batches):
        return np.concatenate([np.empty(0, np.uint32), *batches])
    return pa.concat_arrays([as_text(names).cast(pa.large_string()) for names in batches])


def _is_text(table: TableFiles) -> bool:
    return not any(file.layout.schema for file in table.files)


def _null_if_empty(cells: pa.Array) -> pa.Array:
    is_filled = lengths(cells) > 0
    return cells if is_filled.all() else compute("if_else", to_arrow(is_filled), cells, pa.nulls(1, cells.type)[0])


def _common_fields(tables: Sequence[NamedRows]) -> list[pa.Field]:
    fields: dict[str, list[pa.Field]] = {}
    for field in (field for table in tables for field in table.rows.schema):
        fields.setdefault(field.name, []).append(field)
    return [common_field(own, pa.large_string()) for own in fields.values()]


def _chunks_of(field: pa.Field, tables: Sequence[NamedRows]) -> list[pa.Array]:
    chunks = []
    for table in tables:
        if field.name in table.rows.column_names:
            with naming(table.source):
                chunks += [as_common(chunk, field) for chunk in table.rows[field.name].chunks]
        else:
            chunks.append(pa.nulls(len(table.names), field.type))
    return chunks
