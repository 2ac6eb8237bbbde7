"""What `Graph.subgraph` makes of its arguments: a flag for each vertex, and one for each edge."""

from collections.abc import Collection, Sized
from contextlib import suppress
from os import PathLike
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pyarrow as pa

from bulkstep.api.inputs.table_sources import named_rows, own_rows, sides_in
from bulkstep.api.results.edge_tables import EdgeTable, edge_table, match_edges, own_values
from bulkstep.api.rows.filters import require_column
from bulkstep.api.rows.foreign import is_table
from bulkstep.buffers.arrays import compute, is_text, to_arrow, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.distinct import encode
from bulkstep.graph.partition import Partition
from bulkstep.graph.routes import Routes
from bulkstep.io.batches import ReadReport
from bulkstep.io.detection.spellings import show_sides
from bulkstep.io.values.names import as_names, as_text, on_side, plain_array
from bulkstep.tables.joining import ids_of

Condition: TypeAlias = "str | pa.compute.Expression"  # A string names a column of booleans.


def vertex_flags(partition: Partition, report: ReadReport, vertices: object, column: "Condition | None") -> np.ndarray:
    """Tell whether each vertex that this rank is home to is kept."""
    directory, comm = partition.placement.directory, partition.comm
    if vertices is None:
        return np.ones(len(directory.names), bool)
    rows = _listed_vertices(vertices, comm) if (is_list := _is_list(vertices, comm)) else own_rows(vertices, comm)
    table = named_rows(rows.filter(to_arrow(_flags(rows, column, comm))), "vertex", "the table of vertices", comm)
    side = sides_in(vertices, report).get("vertex")
    names = on_side(side, table.names) if side else table.names
    ids = ids_of(names, directory)
    finds_none = not comm.any(bool((ids >= 0).any()))
    with comm.agreed():
        if is_list and len(unknown := np.flatnonzero(ids < 0)):
            raise InputError(f"the graph has no vertex {as_text(table.names)[unknown[0]].as_py()!r}")
        if report.bipartite and finds_none and show_sides(as_text(names[:1]).to_pylist()) is False:
            raise InputError("the graph has two sides, so the table of vertices needs one before each id: 1:ID or 2:ID")
    kept = encode([ids[ids >= 0]])
    return Routes.to(kept, directory.starts, comm).add_up(np.ones_like(kept), len(directory.names)) > 0


def edge_flags(partition: Partition, edges: object) -> np.ndarray:
    """Tell whether each of this rank's edges is kept."""
    comm = partition.comm
    names_column = isinstance(edges, str) and (edges in partition.edge_column_types or not _is_table(edges))
    if names_column or _is_expression(edges):
        if (values := own_values(partition)).num_columns:
            with suppress(InputError):  # It may name `source` or `target`, which only the whole table has.
                return _flags(values, edges, comm)
        edges = edge_table(partition), edges
    table, column = edges if isinstance(edges, tuple) and len(edges) == 2 and _is_table(edges[0]) else (edges, None)
    rows = listed_edges(table, comm) if (is_list := _is_list(table, comm)) else own_rows(table, comm)
    flags = _flags(rows, column, comm)
    matches = match_edges(partition, table.as_loaded if isinstance(table, EdgeTable) else rows, flags)
    # A table may be of a larger graph, of which this one is a part.
    strays = np.flatnonzero(flags & ~matches.is_edge & (is_list | matches.has_both_ends))
    with comm.agreed():
        if len(strays):
            row = rows.slice(strays[0], 1).to_pylist()[0]
            compared = [name for name in own_values(partition).column_names if name in row]
            values = "".join(f", with {name} {row[name]}" for name in compared)
            raise InputError(f"the graph has no edge from {row['source']!r} to {row['target']!r}{values}")
    return matches.edges


def _flags(rows: pa.Table, column: "Condition | None", comm: Comm) -> np.ndarray:
    """Tell which rows a column or an Arrow expression holds true for. An empty cell is false."""
    if column is None:
        return np.ones(len(rows), bool)
    flags = np.zeros(len(rows), bool)
    with comm.agreed():
        if _is_expression(column):
            try:
                passed = _passing(rows.append_column("(row)", to_arrow(np.arange(len(rows)))), column)
            except pa.ArrowException as error:
                raise InputError(f"cannot keep the rows where {column}: {str(error).splitlines()[0]}") from None
            flags[to_numpy(plain_array(passed["(row)"]))] = True
            return flags
        cells = column_of(rows, column)
        if is_text(cells.type):  # as a file of text gives every column
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.bool_())
        if len(given := cells.drop_null()):
            is_number = pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)
            if not is_number or not np.isin(to_numpy(given), (0, 1)).all():
                raise InputError(
                    f"the column {column!r} holds other values than true and false. "
                    f"To compare it, pass an expression such as pyarrow.compute.field({column!r}) > 3"
                )
            flags[to_numpy(compute("is_valid", cells))] = to_numpy(given)
    return flags


def _passing(rows: pa.Table, expression: "pa.compute.Expression") -> pa.Table:
    """A file of text gives every column as text, which Arrow does not compare with numbers or booleans."""
    with suppress(pa.ArrowNotImplementedError):
        return rows.filter(expression)
    return pa.Table.from_arrays(list(map(_typed, rows.columns)), rows.column_names).filter(expression)


def _typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if is_text(cells.type):
        if cells.null_count == len(cells):  # Only other ranks can tell its type, and this one suits any.
            return pa.chunked_array([pa.nulls(len(cells))])
        for kind in pa.int64(), pa.float64(), pa.bool_():
            with suppress(pa.ArrowInvalid):
                return cells.cast(kind)
    return cells


def column_of(rows: pa.Table, name: str) -> pa.Array:
    require_column(name, rows.column_names)
    return plain_array(rows[name])


def _listed_vertices(names: Collection[object], comm: Comm) -> pa.Table:
    with comm.agreed():
        column = as_text(as_names(sorted(names, key=str) if isinstance(names, set | frozenset) else names))
    return own_rows(pa.Table.from_arrays([column], ["vertex"]), comm)


def listed_edges(pairs: Collection[Any], comm: Comm) -> pa.Table:
    pairs = sorted(pairs, key=str) if isinstance(pairs, set | frozenset) else pairs
    with comm.agreed():
        if not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in pairs):
            raise InputError("a list of edges holds pairs, as in [('a', 'b'), ('b', 'c')]")
    ends = [_listed_vertices([pair[end] for pair in pairs], comm).column(0) for end in (0, 1)]
    return pa.Table.from_arrays(ends, ["source", "target"])


def _is_list(value: object, comm: Comm) -> TypeGuard[Collection[object]]:
    with comm.agreed():
        if not _is_table(value) and (isinstance(value, str) or not isinstance(value, Sized)):
            raise InputError(f"subgraph takes a table or a list, not {value!r}")
    return not _is_table(value)


def _is_table(value: object) -> bool:
    """A list of strings holds names, and one plain word is more likely a name or a column than a path."""
    return is_table(value) or isinstance(value, PathLike) or (isinstance(value, str) and bool({".", "/"} & set(value)))


def _is_expression(value: object) -> bool:
    import pyarrow.compute

    return isinstance(value, pyarrow.compute.Expression)
