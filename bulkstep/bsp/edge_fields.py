"""A program's `edge_state`: a record beside each edge of `partition.neighbors("out")`, kept by the edge's source."""

import numpy as np

from bulkstep.bsp.fields import store
from bulkstep.bsp.kinds import Kind, record_type
from bulkstep.errors import ProgramError
from bulkstep.graph.partition import Partition

_ENDS = ("source", "target")


def edge_type(declared: object, program: str) -> np.dtype | None:
    """Check a program's `edge_state`, and return the type of its records, or None if it has no fields."""
    if not isinstance(declared, dict) or not all(isinstance(name, str) and name.isidentifier() for name in declared):
        raise ProgramError(f"{program}.edge_state must map names to types, as in {{'heard': np.float64}}")
    for name in declared:
        refused = f"{program} cannot have an edge field named {name}"
        if name in _ENDS:
            raise ProgramError(f"{refused}, since result.edges() has such a column")
        if hasattr(np.ndarray, name):
            raise ProgramError(f"{refused}, since `vertex.out_edges` is an array, and has one")
    fields = record_type({name: Kind.of(kind) for name, kind in declared.items()})
    if fields.hasobject:
        raise ProgramError(f"{program}'s edge fields must hold numbers")
    return fields if declared else None


def first_edge_fields(fields: np.dtype, partition: Partition) -> np.ndarray:
    """Collective. A field starts from the edge column of its name, or from the weights if it is `weight`, or at 0."""
    rows = partition.neighbors("out")
    records = np.zeros(len(rows.targets), fields)
    for name in fields.names or ():
        if name in partition.edge_column_types:
            values = partition.edge_column(name)
        elif name == "weight":
            values = np.ones(len(records)) if rows.weights is None else rows.weights
        else:
            continue
        values = values.view(np.int64) if values.dtype.kind in "Mm" else values
        with partition.comm.agreed():
            try:
                store(records[name].T, ..., values, "it")
            except ValueError as error:
                raise ProgramError(f"the edge field {name} cannot start from the graph's: {error}") from None
    return records
