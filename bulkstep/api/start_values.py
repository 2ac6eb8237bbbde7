"""A program's first state, from a table or from an earlier result."""

import json
import os
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, get_origin

import numpy as np
import pyarrow as pa

from bulkstep.api.conversion import arrow_table
from bulkstep.api.graph import Graph
from bulkstep.api.result import Result
from bulkstep.bsp.kinds import VertexId
from bulkstep.bsp.program import VertexProgram
from bulkstep.bsp.worker import Worker
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.io.names import as_names, plain_array
from bulkstep.io.paths import Location


def read_start_values(path: Location, program: VertexProgram) -> pa.Table:
    """A result that bulkstep wrote, or a table like one."""
    import pyarrow.csv as csv
    import pyarrow.parquet as pq

    try:
        if Path(path).suffix == ".parquet" or Path(path).is_dir():
            return pq.read_table(path)
        parsing = csv.ParseOptions(delimiter="\t" if ".tsv" in Path(path).suffixes else ",", newlines_in_values=True)
        texts = ["vertex", *(name for name, declared in program.state.items() if declared in (VertexId, str))]
        types = dict.fromkeys(texts, pa.string())  # or the name 007 would become 7
        converting = csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
        return csv.read_csv(path, parse_options=parsing, convert_options=converting)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read the start values in {path}: {error}") from None


def set_start_values(worker: Worker, start: Any, graph: Graph) -> None:
    """Columns that are not state fields are passed over. What the table lacks stays 0; an empty VertexId is -1."""
    if isinstance(start, Result) and start.graph is graph and _means_the_same(start, worker):
        _set_by_slot(worker, start)
    else:
        _set_from_table(worker, start.to_arrow() if isinstance(start, Result) else start, graph)


def _set_by_slot(worker: Worker, start: Result) -> None:
    for name in _fields(worker, list(start.by_slot)):
        values = np.ma.filled(start.by_slot[name], -1 if name in start.id_columns else 0)
        with start.graph.comm.agreed():
            _assign(worker.state[name], slice(None), deepcopy(values) if values.dtype == object else values, name)


def _set_from_table(worker: Worker, start: Any, graph: Graph) -> None:
    with graph.comm.agreed():
        is_path = isinstance(start, str | os.PathLike)
        table = read_start_values(start, worker.program) if is_path else arrow_table(start)
        if "vertex" not in table.column_names:
            raise InputError("the start values need a column named vertex")
    placement = graph.partition.placement
    ids = _ids(table["vertex"], placement.directory)
    with graph.comm.agreed():
        if np.count_nonzero(np.diff(np.sort(ids))) + 1 < len(ids):
            raise InputError("the start values list a vertex twice")
    for name in _fields(worker, table.column_names):
        cells, places = plain_array(table[name]), ids - placement.directory.starts[graph.comm.rank]
        given, column = cells.is_valid().to_numpy(zero_copy_only=False), cells.drop_null()
        at_home, here = placement.to_homes(worker.state[name]), (places >= 0) & (places < len(placement.addresses))
        if name in worker.blueprint.id_fields:
            values, at_home[places[here]] = _ids(column, placement.directory), -1
        else:
            values = _values(column, worker.program.state[name], worker.state[name])
        with graph.comm.agreed():
            _assign(at_home, places[here & given], values[here[given]], name)
        worker.state[name] = placement.to_slots(at_home)


def _means_the_same(start: Result, worker: Worker) -> bool:
    """Whether each column holds ids just where its field does, so that no name need be looked up."""
    shared = start.by_slot.keys() & worker.program.state.keys()
    return shared & {*start.id_columns} == shared & {*worker.blueprint.id_fields}


def _fields(worker: Worker, columns: list[str]) -> list[str]:
    with worker.partition.comm.agreed():
        if not (fields := [name for name in worker.program.state if name in columns]):
            raise InputError(
                f"the start values have no column named as a state field: {', '.join(worker.program.state)}"
            )
    return fields


def _ids(column: pa.Array | pa.ChunkedArray, directory: Directory) -> np.ndarray:
    """For a column of names that is the same on every rank."""
    import pyarrow.compute as pc

    with directory.comm.agreed():
        names = pa.array(as_names(column))
    kind = pa.int64() if pa.types.is_integer(names.type) and directory.names.type == pa.int64() else pa.large_string()
    places = pc.index_in(names.cast(kind), directory.names.cast(kind)).fill_null(-1).to_numpy().astype(np.int64)
    rows = np.flatnonzero(places >= 0)
    found = np.stack([rows, places[rows] + directory.starts[directory.comm.rank]], axis=1)
    ids = np.full(len(names), -1)
    for pairs in directory.comm.exchange_bytes([found] * directory.comm.size):
        ids[pairs.view(np.int64)[::2]] = pairs.view(np.int64)[1::2]
    with directory.comm.agreed():
        if len(unknown := np.flatnonzero(ids < 0)):
            raise InputError(f"the graph has no vertex {names[unknown[0]].as_py()!r}, which the start values name")
    return ids


def _values(column: pa.Array, declared: Any, field: np.ndarray) -> np.ndarray:
    """Vectors, lists and maps come as JSON from a text file. What is not JSON is left for `_assign` to refuse."""
    import pyarrow.compute as pc

    is_vector = field.ndim == 2
    if column.type == pa.large_string() and (is_vector or (get_origin(declared) or declared) in (list, dict)):
        with suppress(ValueError, TypeError):
            parsed = np.fromiter(map(json.loads, column.to_pylist()), object, len(column))
            return np.array(parsed.tolist()) if is_vector else parsed
    if field.dtype == object:
        return np.fromiter(column.to_pylist(), object, len(column))
    if is_vector and hasattr(column.type, "value_type") and len(pc.list_value_length(column).unique()) == 1:
        return column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)
    return column.to_numpy(zero_copy_only=False)


def _assign(field: np.ndarray, places: Any, values: np.ndarray, name: str) -> None:
    if len(values) == 0:
        return
    fits = values.shape[1:] == field.shape[1:] and (field.dtype == object or values.dtype.kind in "biuf")
    with np.errstate(invalid="ignore"):
        if not fits or (field.dtype.kind in "biu" and not np.array_equal(values.astype(field.dtype), values)):
            raise InputError(f"the start values for {name} do not fit that field's type, {field.dtype}")
    field[places] = values
