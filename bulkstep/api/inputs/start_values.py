"""A program's first state, from a table or from an earlier result."""

import json
from contextlib import suppress
from copy import deepcopy
from typing import NamedTuple, get_origin

import numpy as np
import pyarrow as pa

from bulkstep.api.inputs.table_sources import named_rows, own_rows
from bulkstep.api.nested_ids import ids_inside, with_ids_replaced
from bulkstep.api.rows.foreign import is_location
from bulkstep.api.table import Table
from bulkstep.bsp.worker import Worker
from bulkstep.buffers.arrays import compute, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.graph.placement import Placement
from bulkstep.io.batches import Names
from bulkstep.io.options import ReadOptions
from bulkstep.io.table_files import open_table
from bulkstep.io.values.names import as_names, as_text, plain_array
from bulkstep.tables.joining import align, ids_of
from bulkstep.tables.named_rows import NamedRows, read_named_rows

_SOURCE = "the table of start values"


class Earlier(NamedTuple):
    """An earlier result. If the next run has the same slots, its values need not go by way of their names."""

    table: Table
    placement: Placement | None  # by whose slots its values lie, if they are all that it holds
    by_slot: dict[str, np.ndarray]
    id_columns: list[str]


def read_start_values(start: object, comm: Comm) -> NamedRows:
    """Collective. It takes any table with a column `vertex`, or the path of one."""
    if isinstance(start, NamedRows):
        return start
    if not is_location(start):
        return named_rows(own_rows(start, comm), "vertex", _SOURCE, comm)
    with open_table(start, ReadOptions(), comm, ["vertex"]) as table:
        vertex = table.heading("vertex", "the start values")
        return read_named_rows(table, [name for name in table.schema.names if name != vertex], vertex)


def set_start_values(worker: Worker, start: object) -> None:
    """Columns that are not state fields are passed over. What the table lacks stays 0; an empty VertexId is -1."""
    comm = worker.partition.comm
    if not isinstance(start, Earlier):
        _set_by_name(worker, read_start_values(start, comm), may_have_others=False)
    elif _lines_up(start, worker):
        _set_by_slot(worker, start)
    else:  # It may be the result of a larger graph, of which this one is a part.
        _set_by_name(worker, read_start_values(start.table, comm), may_have_others=True)


def _lines_up(start: Earlier, worker: Worker) -> bool:
    """Tell whether it has the same slots, and each column holds ids just where its field does."""
    if start.placement is not worker.partition.placement:
        return False
    fields = worker.program.state.keys() & start.by_slot.keys()
    return fields & {*start.id_columns} == fields & {*worker.blueprint.id_fields}


def _set_by_slot(worker: Worker, start: Earlier) -> None:
    for name in _fields(worker, list(start.by_slot)):
        values = np.ma.filled(start.by_slot[name], -1 if name in start.id_columns else 0)
        with worker.partition.comm.agreed():
            _assign(worker.state[name], slice(None), deepcopy(values) if values.dtype == object else values, name)


def _set_by_name(worker: Worker, start: NamedRows, may_have_others: bool) -> None:
    placement = worker.partition.placement
    directory = placement.directory
    fields = _fields(worker, start.rows.column_names)
    if not may_have_others:
        _known_ids(start.names, directory)
    rows, is_listed = align(start.rows.select(fields), start.names, directory, start.source)
    for name in fields:
        cells = plain_array(rows[name])
        is_given = to_numpy(cells.is_valid())
        at_home = placement.to_homes(worker.state[name])
        declared, cells = worker.program.state[name], cells.drop_null()
        if name not in worker.blueprint.id_fields:
            values = _values(cells, declared, at_home, start.is_text)
        elif at_home.dtype == object:
            values = _objects_with_ids(_values(cells, declared, at_home, start.is_text), declared, name, directory)
        else:
            at_home[is_listed] = -1
            values = _ids_in(cells, at_home.shape[1:], name, directory)
        with directory.comm.agreed():
            _assign(at_home, is_given, values, name)
        worker.state[name] = placement.to_slots(at_home)


def _fields(worker: Worker, columns: list[str]) -> list[str]:
    with worker.partition.comm.agreed():
        if not (fields := [name for name in worker.program.state if name in columns]):
            raise InputError(
                f"the start values have no column named as a state field: {', '.join(worker.program.state)}"
            )
    return fields


def _ids_in(cells: pa.Array, shape: tuple[int, ...], field: str, directory: Directory) -> np.ndarray:
    """Collective. Each cell is a name, or for a vector a list of names or the JSON of one."""
    with directory.comm.agreed():
        items = _items_of(cells, shape[0], field) if shape else cells
        names = as_names(items.drop_null())
    ids = np.full(len(items), -1)
    ids[to_numpy(items.is_valid())] = _known_ids(names, directory)
    return ids.reshape(len(cells), *shape)


def _items_of(cells: pa.Array, length: int, field: str) -> pa.Array:
    try:
        if cells.type in (pa.string(), pa.large_string()):
            cells = pa.array(map(json.loads, cells.to_pylist()))
        return cells.cast(pa.list_(pa.large_string(), length)).flatten()
    except (ValueError, TypeError, pa.ArrowException):
        raise InputError(f"each start value for {field} must be a list of {length} vertices") from None


def _objects_with_ids(objects: np.ndarray, declared: object, field: str, directory: Directory) -> np.ndarray:
    with directory.comm.agreed():
        try:
            listed = [str(name) for name in ids_inside(objects, declared) if name is not None]
        except (TypeError, AttributeError):
            raise InputError(f"the start values for {field} do not fit that field's type, {declared}") from None
        names = as_names(pa.array(listed, pa.large_string()))
    ids = dict(zip(listed, _known_ids(names, directory).tolist(), strict=True))
    return with_ids_replaced(objects, declared, lambda name: -1 if name is None else ids[str(name)])


def _known_ids(names: Names, directory: Directory) -> np.ndarray:
    ids = ids_of(names, directory)
    with directory.comm.agreed():
        if len(unknown := np.flatnonzero(ids < 0)):
            name = as_text(names[unknown[0] : unknown[0] + 1])[0].as_py()
            raise InputError(f"the graph has no vertex {name!r}, which the start values name")
    return ids


def _values(column: pa.Array, declared: object, field: np.ndarray, is_from_file: bool) -> np.ndarray:
    """Text is parsed where the field holds none. What cannot be parsed is left for `_assign` to refuse."""
    is_vector = field.ndim == 2
    is_text = column.type in (pa.string(), pa.large_string())
    if is_text and (is_vector or (get_origin(declared) or declared) in (list, dict)):
        with suppress(ValueError, TypeError):
            parsed = np.fromiter(map(json.loads, column.to_pylist()), object, len(column))
            return np.array(parsed.tolist()) if is_vector else parsed
    if field.dtype == object:
        cells = column.to_pylist()
        is_untyped = is_text and is_from_file and declared is object
        return np.fromiter(map(_number_or_text, cells) if is_untyped else cells, object, len(column))
    if is_text:
        column = _parsed_numbers(column, field.dtype)
    if is_vector and hasattr(column.type, "value_type") and len(compute("list_value_length", column).unique()) == 1:
        return column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)
    return column.to_numpy(zero_copy_only=False)


def _parsed_numbers(texts: pa.Array, dtype: np.dtype) -> pa.Array:
    """An integer field also takes `2.0` and `true`, as it does from a typed table."""
    exact = [pa.from_numpy_dtype(dtype)] if dtype.kind in "iu" else []
    for kind in [*exact, pa.float64(), pa.bool_()]:
        with suppress(pa.ArrowInvalid):
            return texts.cast(kind)
    return texts


def _number_or_text(cell: str) -> int | float | str:
    with suppress(ValueError):
        if isinstance(value := json.loads(cell), int | float):
            return value
    return cell


def _assign(field: np.ndarray, places: np.ndarray | slice, values: np.ndarray, name: str) -> None:
    if len(values) == 0:
        return
    fits = values.shape[1:] == field.shape[1:] and (field.dtype == object or values.dtype.kind in "biuf")
    with np.errstate(invalid="ignore"):
        if not fits or (field.dtype.kind in "biu" and not np.array_equal(values.astype(field.dtype), values)):
            raise InputError(f"the start values for {name} do not fit that field's type, {field.dtype}")
    field[places] = values
