"""A table of the user's as a vector of numbers for each vertex."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.results.joins import columns_at_homes
from bulkstep.api.rows.filters import column_named
from bulkstep.buffers.arrays import compute, is_text, matches, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.values.names import plain_array
from bulkstep.jit.bits import hash64
from bulkstep.tables.text_keys import text_key

_CHOOSE = "Name the columns to use with --feature-columns"


def read_features(
    table: object, id_column: str | None, columns: Sequence[str], encoding: str | None, graph: Graph
) -> np.ndarray:
    """Collective. Return a row for each vertex that this rank is home to. What the table lacks is 0."""
    comm = graph.comm
    with monitor.phase("load"):
        rows = columns_at_homes(table, id_column, encoding, graph.partition, graph.report, option="--feature-id")
        with comm.agreed():
            chosen = [column_named(name, rows.column_names, "--feature-columns") for name in columns]
            if repeated := [column for column in chosen if chosen.count(column) > 1]:
                raise InputError(f"--feature-columns names {rows.column_names[repeated[0]]!r} twice")
        rows = rows.select(chosen) if chosen else rows
        graph.partition.make_room("reading the features", 3 * rows.nbytes)
        features = np.hstack([_as_vectors(plain_array(rows[name]), name, comm) for name in rows.column_names])
    has_any = comm.any(bool(features.any()))
    with comm.agreed():
        if graph.num_vertices and not has_any:
            raise InputError("--features gives none of the graph's vertices a number other than 0")
        if features.shape[1] == 1:
            raise InputError("--features needs two or more numbers for a vertex, since only their direction counts")
    return features


def projected(vectors: np.ndarray, dimensions: int, seed: int) -> np.ndarray:
    """Give the vectors so many dimensions by a random matrix of signs, which nearly keeps their angles."""
    draws = hash64(seed, np.arange(vectors.shape[1])[:, np.newaxis], np.arange(dimensions))
    signs = np.where(draws >> np.uint64(63), np.float32(1), np.float32(-1)) / vectors.shape[1]
    return np.einsum("vf,fd->vd", vectors, signs)  # BLAS would round a row by how many others its rank has.


def _as_vectors(cells: pa.Array, name: str, comm: Comm) -> np.ndarray:
    """Collective. A cell is a number, a list of them, or such a list as text: `[1,2]`."""
    if is_text(cells.type) and comm.any(bool(matches(cells.drop_null()[:1], r"\s*\[.*").any())):
        inside = compute("replace_substring_regex", cells, r"^\s*\[|\]\s*$|\s", "")
        cells = compute("split_pattern", inside, ",")
    if not hasattr(cells.type, "value_type"):
        return _as_numbers(cells, name, comm)[:, np.newaxis]
    lists = cells.drop_null()
    lengths = to_numpy(compute("list_value_length", lists))
    width = int(comm.reduce(np.maximum, lengths.max(initial=0)))
    with comm.agreed():
        if (lengths != width).any():
            raise InputError(f"the feature {name} has vectors of {lengths.min()} and of {width} numbers")
    vectors = np.zeros((len(cells), width), np.float32)
    vectors[to_numpy(cells.is_valid())] = _as_numbers(lists.flatten(), name, comm).reshape(len(lists), width)
    return vectors


def _as_numbers(cells: pa.Array, name: str, comm: Comm) -> np.ndarray:
    """Collective."""
    if is_text(cells.type):
        is_boolean = not comm.any(not matches(cells.drop_null(), "(?i:true|false)").all())
        cells = cells.cast(pa.bool_()) if is_boolean else text_key(cells, name, comm).values
    with comm.agreed():
        if pa.types.is_temporal(cells.type) or is_text(cells.type):
            raise InputError(f"the feature {name} does not hold numbers. {_CHOOSE}")
        try:
            numbers = cells.cast(pa.float32(), safe=False)
        except pa.ArrowException:
            raise InputError(f"the feature {name} does not hold numbers. {_CHOOSE}") from None
        values = np.where(to_numpy(numbers.is_valid()), to_numpy(numbers), np.float32(0))
        if np.isinf(values).any():
            raise InputError(f"the feature {name} holds a number that is infinite, or beyond 3e38")
    return np.nan_to_num(values, copy=False)
