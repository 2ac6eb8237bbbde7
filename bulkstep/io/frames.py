"""Edges and ids from a table in memory, such as a data frame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, is_text
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import Batch, Names, Vertices
from bulkstep.io.detection.columns import table_layout
from bulkstep.io.detection.known_ids import KnownIds
from bulkstep.io.detection.preview import SAMPLE_ROWS, Preview
from bulkstep.io.detection.spellings import spelling_of, with_decimals
from bulkstep.io.faults import BadLineError, Faults
from bulkstep.io.file_layout import FileLayout, Spelling
from bulkstep.io.id_search import id_columns
from bulkstep.io.inputs import checked
from bulkstep.io.options import ReadOptions
from bulkstep.io.request import Request
from bulkstep.io.values.ids import IdCells, checked_ids
from bulkstep.io.values.names import Column, on_side, plain_array, typed_names
from bulkstep.io.values.projection import ColumnBlock, project


class VertexIds(NamedTuple):
    names: Names
    has_id: np.ndarray  # for each row
    columns: list[int]  # those that the ids were made of


def layout_of_table(table: pa.Table, options: ReadOptions) -> FileLayout:
    """Choose the ends and the weight as under a file's header."""
    layout = table_layout("table", "table", Preview.of_typed(table.schema, table.column), Request(checked(options)))
    return layout.declaring(bipartite=options.bipartite or layout.declared.bipartite)


def batches_of_table(table: pa.Table, layout: FileLayout, options: ReadOptions, rows_before: int = 0) -> list[Batch]:
    """Give the edges, and then any vertices whose other end is missing. One layout can serve a stream of tables."""
    columns = {column: table.column(column).combine_chunks() for column in layout.columns.stored}
    try:
        parsed = project(ColumnBlock(columns, Faults(table.num_rows), lambda row: row), layout, options)
    except BadLineError as error:
        raise InputError(f"row {rows_before + error.lines_before + 1}: {error}") from None
    return [on_sides(batch) if layout.declared.bipartite else batch for batch in parsed.batches]


def vertex_ids(
    rows: pa.Table,
    options: ReadOptions,
    known: KnownIds,
    source: str,
    comm: Comm,
    option: str,
    sides: Mapping[str, int],
) -> VertexIds:
    """Find and make the ids of a table about a graph's vertices, as for a file. This is collective.

    `sides` has the side of each column that is known to hold one side's plain ids.
    """
    request = Request(options, "table", id_option=option, is_frame=True)
    with comm.agreed():
        columns = table_layout("table", "table", Preview.of_typed(rows.schema, rows.column), request).columns

    def read(wanted: list[int]) -> list[tuple[int, pa.Array]]:
        return [(column, rows.column(column)) for column in wanted]

    has_rows = comm.any(len(rows) > 0)
    shown = [own for own in comm.allgather(columns.shows_sides) if own is not None]
    columns = replace(columns, shows_sides=any(shown) if shown else None)
    heading = columns.headings[columns.of_ids[0]]
    side = str(sides[heading]) if heading in sides else None
    graph_ids = known.gathered(comm)
    side, ids = id_columns(columns, read if has_rows else None, graph_ids, side, request, source, comm)
    names, has_id = record_ids(list(map(rows.column, ids)), options, comm, graph_ids.keeps_decimals(side))
    return VertexIds(on_side(int(side), names) if side else names, has_id, ids)


def record_ids(
    columns: Sequence[Column], options: ReadOptions, comm: Comm, keeps_decimals: bool = False
) -> tuple[Names, np.ndarray]:
    """Make the ids of this rank's rows from the columns of their parts, and tell which rows have one. Collective."""
    with comm.agreed():
        arrays = list(map(plain_array, columns))
    spellings = [_spelling(array, options, comm) for array in arrays]
    parts = list(map(IdCells, arrays, map(with_decimals, spellings) if keeps_decimals else spellings))
    with comm.agreed():
        faults = Faults(len(arrays[0]))
        names, absent = checked_ids(parts, options, faults)
        faults.raise_first_row()
        return typed_names(compute("filter", names, ~absent) if absent.any() else names), ~absent


def _spelling(column: pa.Array, options: ReadOptions, comm: Comm) -> Spelling:
    own = column[:SAMPLE_ROWS].drop_null().to_pylist() if is_text(column.type) else []
    return spelling_of([cell for cells in comm.allgather(own) for cell in cells][:SAMPLE_ROWS], options) or "text"


def on_sides(batch: Batch) -> Batch:
    """Keep the two sides of a bipartite graph apart."""
    if isinstance(batch, Vertices):
        return batch._replace(names=on_side(batch.side, batch.names))
    return batch._replace(sources=on_side(1, batch.sources), targets=on_side(2, batch.targets))
