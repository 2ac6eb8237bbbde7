"""Sorting a table by one key, and finding its best rows. Ties keep their order, and empty cells come last.

The sort is a sample sort. A row's position breaks ties, so the ranks get even shares even if all keys are equal.
"""

from typing import Literal

import numpy as np
import pyarrow as pa

from bulkstep.comm.group import Comm
from bulkstep.io.arrays import compute, to_arrow, to_numpy
from bulkstep.tables.moving import everywhere, exchange_rows, first_position

Order = Literal["ascending", "descending"]

_SAMPLES_PER_RANK = 128


def sorted_rows(rows: pa.Table, keys: pa.Array, order: Order, comm: Comm) -> pa.Table:
    """This rank's share of the sorted table. `keys` has a value beside each of its rows."""
    keyed = rows.add_column(0, "key", keys)
    if comm.size > 1:
        own, counts = _shares(_with_positions(keys, first_position(rows, comm)), order, comm)
        keyed = exchange_rows(keyed.take(to_arrow(own)), counts, comm)
    return _sorted_by_first_column(keyed, order, len(keyed))


def best_rows(rows: pa.Table, keys: pa.Array, order: Order, count: int, comm: Comm) -> pa.Table:
    """The first `count` rows of the sorted table, on every rank."""
    candidates = rows.add_column(0, "key", keys).take(best_positions(keys, order, count))
    return _sorted_by_first_column(everywhere(candidates, comm), order, count)


def best_positions(keys: pa.Array, order: Order, count: int) -> pa.Array:
    """The positions of the first `count` of this rank's keys in sorted order."""
    if 0 < count < len(keys) // 16 and not pa.types.is_null(keys.type):
        chosen = compute("select_k_unstable", _with_positions(keys, 0), k=count, sort_keys=_sort_keys(order))
        if len(chosen) == count:  # Arrow may leave out empty cells.
            return chosen
    return compute("array_sort_indices", keys, order=order)[:count]


def _shares(keys: pa.Table, order: Order, comm: Comm) -> tuple[np.ndarray, np.ndarray]:
    """The order of this rank's rows, and how many of them go to each rank."""
    stride = max(1, comm.sum(len(keys)) // (_SAMPLES_PER_RANK * comm.size))
    samples = everywhere(keys.take(to_arrow(np.arange(0, len(keys), stride))), comm).sort_by(_sort_keys(order))
    if not len(keys):
        return np.empty(0, np.int64), np.zeros(comm.size, np.int64)
    splitters = samples.take(to_arrow(len(samples) * np.arange(1, comm.size) // comm.size))
    # Arrow sorts the splitters in among the rows, so that nothing here needs to know how it orders NaN and null.
    together = pa.concat_tables([keys, splitters]).combine_chunks()
    ordered = to_numpy(compute("sort_indices", together, sort_keys=_sort_keys(order)))
    is_splitter = ordered >= len(keys)
    cuts = np.flatnonzero(is_splitter) - np.arange(comm.size - 1)
    return ordered[~is_splitter], np.diff(cuts, prepend=0, append=len(keys))


def _with_positions(keys: pa.Array, first: int) -> pa.Table:
    return pa.Table.from_arrays([keys, to_arrow(np.arange(first, first + len(keys)))], ["key", "position"])


def _sort_keys(order: Order) -> list[tuple[str, Order]]:
    return [("key", order), ("position", "ascending")]


def _sorted_by_first_column(keyed: pa.Table, order: Order, count: int) -> pa.Table:
    """The first `count` rows in sorted order, without that column."""
    return keyed.remove_column(0).take(best_positions(keyed.column(0).combine_chunks(), order, count))
