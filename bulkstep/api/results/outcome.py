"""What a program gives at the end of its run: its columns, checked, its summary and its other tables."""

import json
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np
import pyarrow as pa

from bulkstep.api.nested_ids import ids_inside, with_ids_replaced
from bulkstep.api.results.id_columns import MarkedFields, id_field_of, without_mark
from bulkstep.api.results.program_tables import EmittedTable, records_as_arrow
from bulkstep.bsp.diagnosis import explain_exception
from bulkstep.bsp.kinds import VertexId, id_fields_of
from bulkstep.bsp.supersteps import Cost
from bulkstep.bsp.worker import Worker
from bulkstep.comm.packing import pack, unpack
from bulkstep.defaults import Best
from bulkstep.errors import ProgramError


class Outcome(NamedTuple):
    columns: dict[str, np.ndarray]  # by slot
    id_columns: list[str]  # those that still hold ids; the ids inside objects have become names
    summary: dict[str, Any]
    history: list[Cost]
    best: dict[str, Best]
    emitted: EmittedTable | None
    edge_fields: pa.Table | None


def outcome_of(worker: Worker, history: list[Cost]) -> Outcome:
    """Collective."""
    comm, blueprint = worker.partition.comm, worker.blueprint
    with comm.agreed():
        try:
            made = worker.program.columns(MarkedFields(worker.state, blueprint.id_fields))
            sources = {column: id_field_of(values) or column for column, values in made.items()}
            # Copies, so that a result does not keep the rest of the state alive.
            columns = {column: without_mark(values) for column, values in made.items()}
            summary = worker.program.summary()
        except Exception as error:
            raise explain_exception(error, f"{blueprint.name} failed to make its result") from error
        _check_shapes(columns, worker)
    sources = {column: field for column, field in sources.items() if field in blueprint.id_fields}
    if blueprint.id_fields:  # A rank without vertices may have made its columns in another way.
        sources = {column: field for own in comm.allgather(sources) for column, field in own.items()}
    id_columns = []
    for column, field in sources.items():
        if worker.state.dtype[field].hasobject:
            columns[column] = _with_names(columns[column], column, blueprint.id_fields[field], worker)
        else:
            with comm.agreed():
                _check_ids(columns[column], column, worker)
            id_columns.append(column)
    emitted = edge_fields = None
    if worker.emitted and blueprint.output:
        emitted = EmittedTable(worker.emitted, id_fields_of(blueprint.output.record), worker.partition)
    if worker.edge_fields is not None:
        edge_fields = records_as_arrow(worker.edge_fields, blueprint.edge_id_fields, worker.partition)
    return Outcome(columns, id_columns, summary, history, blueprint.best, emitted, edge_fields)


def _check_shapes(columns: dict[str, np.ndarray], worker: Worker) -> None:
    name = worker.blueprint.name
    if unknown := [column for column in worker.blueprint.best if column not in columns]:
        raise ProgramError(f"{name}.best names {unknown[0]!r}, but its columns are {', '.join(columns)}")
    for column, values in columns.items():
        if column == "vertex" or values.shape[:1] != worker.state.shape:
            raise ProgramError(
                f"{name}'s column {column!r} must have a value for each vertex, and another name than vertex"
            )


def _check_ids(ids: np.ndarray, column: str, worker: Worker) -> None:
    if (largest := np.ma.filled(ids, -1).max(initial=-1)) >= worker.partition.num_vertices:
        raise ProgramError(f"{worker.blueprint.name}'s field {column!r} holds {largest}, which is not a vertex id")


def _with_names(objects: np.ndarray, column: str, declared: object, worker: Worker) -> np.ndarray:
    with worker.partition.comm.agreed():
        try:
            objects = np.fromiter(unpack(pack(objects.tolist())), object, len(objects))
            ids = np.array([each for each in ids_inside(objects, declared) if each is not None], np.int64)
        except (TypeError, ValueError, AttributeError, OverflowError):
            raise ProgramError(f"{worker.blueprint.name}'s column {column!r} does not hold a {declared}") from None
        _check_ids(ids, column, worker)
    names = dict(zip(ids.tolist(), worker.partition.placement.directory.names_of(ids).to_pylist(), strict=True))
    named = with_ids_replaced(objects, declared, names.get)
    if _holds_only_ids(declared):
        return named
    # Arrow would make floats of the integer names in a list such as [name, 0.5].
    return np.fromiter((json.dumps(each, ensure_ascii=False, default=repr) for each in named), object, len(named))


def _holds_only_ids(declared: object) -> bool:
    return declared is VertexId or (get_origin(declared) is list and _holds_only_ids(get_args(declared)[0]))
