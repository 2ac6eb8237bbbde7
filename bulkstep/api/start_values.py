"""A program's first state, from a table or from an earlier result."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bulkstep.api.graph import Graph
from bulkstep.api.result import Result
from bulkstep.bsp.worker import Worker
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.io.names import as_names


def read_start_values(path: str) -> pa.Table:
    """A result that bulkstep wrote, or a table like one."""
    import pyarrow.csv as csv
    import pyarrow.parquet as pq

    try:
        if path.endswith(".parquet") or Path(path).is_dir():
            return pq.read_table(path)
        parsing = csv.ParseOptions(delimiter="\t" if ".tsv" in Path(path).suffixes else ",", newlines_in_values=True)
        return csv.read_csv(
            path, parse_options=parsing, convert_options=csv.ConvertOptions(column_types={"vertex": pa.string()})
        )
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read the start values in {path}: {error}") from None


def set_start_values(worker: Worker, start: Any, graph: Graph) -> None:
    """Columns that are not state fields are passed over. Vertices that the table lacks, and empty cells, stay 0."""
    if isinstance(start, Result) and start.graph is graph:
        for name in _fields(worker, list(start.by_slot)):
            with graph.comm.agreed():
                _assign(worker.state[name], slice(None), np.ma.filled(start.by_slot[name], 0), name)
        return
    table = start.to_arrow() if isinstance(start, Result) else pa.table(start)
    with graph.comm.agreed():
        if "vertex" not in table.column_names:
            raise InputError("the start values need a column named vertex")
    placement = graph.partition.placement
    ids = _ids(table["vertex"], placement.directory)
    with graph.comm.agreed():
        if np.count_nonzero(np.diff(np.sort(ids))) + 1 < len(ids):
            raise InputError("the start values list a vertex twice")
    for name in _fields(worker, table.column_names):
        given = table[name].is_valid().to_numpy(zero_copy_only=False)
        column, places = table[name].drop_null(), ids[given] - placement.directory.starts[graph.comm.rank]
        if name in worker.blueprint.id_fields:
            values = _ids(column, placement.directory)
        else:
            values = _numbers(column.combine_chunks(), worker.state[name])
        at_home, here = placement.to_homes(worker.state[name]), (places >= 0) & (places < len(placement.addresses))
        with graph.comm.agreed():
            _assign(at_home, places[here], values[here], name)
        worker.state[name] = placement.to_slots(at_home)


def _fields(worker: Worker, columns: list[str]) -> list[str]:
    with worker.partition.comm.agreed():
        if not (fields := [name for name in worker.program.state if name in columns]):
            raise InputError(
                f"the start values have no column named as a state field: {', '.join(worker.program.state)}"
            )
    return fields


def _ids(column: pa.ChunkedArray, directory: Directory) -> np.ndarray:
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


def _numbers(column: pa.Array, field: np.ndarray) -> np.ndarray:
    if field.dtype == object:
        return np.fromiter(column.to_pylist(), object, len(column))
    values = column.to_numpy(zero_copy_only=False)
    is_vectors = field.ndim == 2 and len(values) and set(map(np.shape, values)) == {field.shape[1:]}
    return np.stack(values) if is_vectors else values


def _assign(field: np.ndarray, places: Any, values: np.ndarray, name: str) -> None:
    if len(values) == 0:
        return
    fits = values.shape[1:] == field.shape[1:] and (field.dtype == object or values.dtype.kind in "biuf")
    with np.errstate(invalid="ignore"):
        if not fits or (field.dtype.kind in "biu" and not np.array_equal(values.astype(field.dtype), values)):
            raise InputError(f"the start values for {name} do not fit that field's type, {field.dtype}")
    field[places] = values
