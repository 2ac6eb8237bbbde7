"""From the values that records share to edges between the records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.buffers.arrays import among, compute, lengths, to_arrow, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.rows import EdgeList
from bulkstep.io.detection.cells import is_integer
from bulkstep.io.values.ids import NEVER_INTEGERS
from bulkstep.loading.records import LINKING
from bulkstep.memory.budget import Budget
from bulkstep.tables.grouping import Groups, shared_values
from bulkstep.tables.sorting import Key, best_positions
from bulkstep.wording import and_more, counted, quoted

NAMED_VALUES = 3  # The summary names so many of the most shared.


class SharedValue(NamedTuple):
    column: str
    value: int | str
    records: int


class Links(NamedTuple):
    edges: EdgeList  # this rank's, between record ids
    most_shared: list[SharedValue]  # of all the ranks
    ignored: int  # the values that link nothing, although several records hold them


def links_by(
    column: str, cells: pa.ChunkedArray, ids: np.ndarray, max_shared: int | None, missing: Sequence[str], budget: Budget
) -> Links:
    """Each record that holds a value is joined to the first that does, so a value costs an edge for each record."""
    comm = budget.comm
    with comm.agreed():
        values, records = _comparable(column, cells, ids)
    groups = shared_values(values, records, budget, LINKING)
    is_blank = _are_blank(groups.values, missing)
    is_placeholder = ~is_blank & _are_among(groups.values, [] if any(missing) else NEVER_INTEGERS)
    is_common = ~is_blank & ~is_placeholder & (groups.sizes > (max_shared or np.inf))
    ignored = _note_ignored(column, groups, is_placeholder, "taken to mean no value (--missing lists those)", comm)
    ignored += _note_ignored(column, groups, is_common, f"held by more than {max_shared} records", comm)

    firsts = groups.records[groups.starts[:-1]].repeat(groups.sizes)
    is_linked = ~(is_blank | is_placeholder | is_common).repeat(groups.sizes) & (groups.records != firsts)
    edges = EdgeList(groups.records[is_linked], firsts[is_linked])
    return Links(edges, _most_shared(column, groups, ~is_blank, comm), ignored)


def _comparable(column: str, cells: pa.ChunkedArray, ids: np.ndarray) -> tuple[pa.ChunkedArray, np.ndarray]:
    """The filled cells as integers or bytes, and their records. A list stands for each of its items."""
    if isinstance(cells.type, pa.BaseExtensionType):
        cells = pa.chunked_array([chunk.storage for chunk in cells.chunks], cells.type.storage_type)
    if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type) or pa.types.is_fixed_size_list(cells.type):
        counts = compute("list_value_length", cells).fill_null(0).to_numpy()
        return _comparable(column, compute("list_flatten", cells), ids.repeat(counts))
    if pa.types.is_nested(cells.type):
        raise InputError(f"--on takes columns of single values or of lists, and {column} holds {cells.type}")
    if cells.null_count or pa.types.is_floating(cells.type):
        is_filled = ~to_numpy(cells.is_null(nan_is_null=True).combine_chunks())
        cells, ids = cells.filter(to_arrow(is_filled)), ids[is_filled]
    if pa.types.is_integer(cells.type):
        return cells.cast(pa.int64(), safe=False), ids
    if "binary" in str(cells.type):
        cells = pa.chunked_array(
            [chunk.view(pa.large_string()) for chunk in cells.cast(pa.large_binary()).chunks], pa.large_string()
        )
    return cells.cast(pa.large_string()), ids


def _are_blank(values: pa.Array, missing: Sequence[str]) -> np.ndarray:
    is_listed = _are_among(values, missing)
    if pa.types.is_integer(values.type):
        return is_listed
    return is_listed | (lengths(values) == 0) | to_numpy(compute("ascii_is_space", values))


def _are_among(values: pa.Array, words: Sequence[str]) -> np.ndarray:
    if pa.types.is_integer(values.type):
        return np.isin(to_numpy(values), [int(word) for word in words if is_integer(word) and len(word) < 19])
    return among(values, words)


def _most_shared(column: str, groups: Groups, is_counted: np.ndarray, comm: Comm) -> list[SharedValue]:
    """Among equally shared values the smallest come first, so that the rank count does not matter."""
    values, sizes = groups.values.filter(to_arrow(is_counted)), groups.sizes[is_counted]
    best = best_positions([Key(to_arrow(sizes), "descending"), Key(values)], NAMED_VALUES)
    values = values.take(best)
    plain = (values if pa.types.is_integer(values.type) else values.view(pa.large_binary())).to_pylist()
    own = list(zip((-sizes[to_numpy(best)]).tolist(), plain, strict=True))
    pairs = [pair for each in comm.allgather(own) for pair in each]
    return [SharedValue(column, _readable(value), -negated) for negated, value in sorted(pairs)[:NAMED_VALUES]]


def _readable(value: int | bytes) -> int | str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def _note_ignored(column: str, groups: Groups, is_ignored: np.ndarray, reason: str, comm: Comm) -> int:
    if count := comm.sum(int(is_ignored.sum())):
        named = _most_shared(column, groups, is_ignored, comm)
        listing = ", ".join(f"{quoted(str(value))} ({records:,} records)" for _, value, records in named)
        monitor.note(
            f"Ignored {counted(count, 'value')} of {column}, {reason}: {and_more(listing, count - len(named))}"
        )
    return count
