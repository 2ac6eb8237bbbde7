"""Sorting a table, and finding its best rows. Ties keep their order, and empty cells come last.

The sort is a sample sort. A row's position breaks ties, so the ranks get even shares even if all keys are equal.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, to_arrow, to_numpy
from bulkstep.buffers.batching import rows_where
from bulkstep.comm.group import Comm
from bulkstep.tables.moving import everywhere, first_position

Order = Literal["ascending", "descending"]

_SAMPLES_PER_RANK = 128


class Key(NamedTuple):
    values: pa.Array  # one beside each of this rank's rows
    order: Order = "ascending"


def sorted_rows(rows: pa.Table, keys: Sequence[Key], comm: Comm) -> pa.Table:
    """This rank's share of the sorted table."""
    keyed = _with_keys(rows, keys)
    if comm.size > 1:
        own, counts = _shares(keys, first_position(rows, comm), comm)
        keyed = comm.exchange_rows(keyed.take(to_arrow(own)), counts)
    return _first_rows(keyed, keys, len(keyed))


def best_rows(rows: pa.Table, keys: Sequence[Key], count: int, comm: Comm) -> pa.Table:
    """The first `count` rows of the sorted table, on every rank."""
    is_best = np.zeros(len(rows), bool)
    is_best[to_numpy(best_positions(keys, count))] = True
    candidates = rows_where(is_best, _with_keys(rows, keys))  # `take` would first copy all the chunks into one.
    return _first_rows(everywhere(candidates, comm), keys, count)


def best_positions(keys: Sequence[Key], count: int) -> pa.Array:
    """The positions of the first `count` of this rank's rows in sorted order."""
    first = keys[0].values
    if 0 < count < len(first) // 16 and not pa.types.is_null(first.type):
        table, orders = _as_table([*keys, _positions(0, len(first))])
        if len(chosen := compute("select_k_unstable", table, k=count, sort_keys=orders)) == count:
            return chosen  # Arrow may leave out empty cells, and then the whole sort is needed.
    return _sorting_order(*_as_table(keys))[:count]


def _shares(keys: Sequence[Key], first: int, comm: Comm) -> tuple[np.ndarray, np.ndarray]:
    """The sorted order of this rank's rows, and how many of them go to each rank."""
    count = len(keys[0].values)
    table, orders = _as_table([*keys, _positions(first, count)])
    stride = max(1, comm.sum(count) // (_SAMPLES_PER_RANK * comm.size))
    samples = everywhere(table.take(to_arrow(np.arange(0, count, stride))), comm).sort_by(orders)
    if not count:
        return np.empty(0, np.int64), np.zeros(comm.size, np.int64)
    splitters = samples.take(to_arrow(len(samples) * np.arange(1, comm.size) // comm.size))
    # Arrow sorts the splitters in among the rows, so that nothing here needs to know how it orders NaN and null.
    ordered = to_numpy(_sorting_order(pa.concat_tables([table, splitters]), orders))
    is_splitter = ordered >= count
    cuts = np.flatnonzero(is_splitter) - np.arange(comm.size - 1)
    return ordered[~is_splitter], np.diff(cuts, prepend=0, append=count)


def _positions(first: int, count: int) -> Key:
    return Key(to_arrow(np.arange(first, first + count)))


def _as_table(keys: Sequence[Key]) -> tuple[pa.Table, list[tuple[str, Order]]]:
    """The keys as Arrow's sorting functions take them."""
    orders = [(str(number), key.order) for number, key in enumerate(keys)]
    return pa.Table.from_arrays([key.values for key in keys], [name for name, _ in orders]), orders


def _sorting_order(table: pa.Table, orders: list[tuple[str, Order]]) -> pa.Array:
    return compute("sort_indices", table.combine_chunks(), sort_keys=orders)


def _with_keys(rows: pa.Table, keys: Sequence[Key]) -> pa.Table:
    """The keys travel as the first columns."""
    return pa.Table.from_arrays([*(key.values for key in keys), *rows.columns], [""] * len(keys) + rows.column_names)


def _first_rows(keyed: pa.Table, like: Sequence[Key], count: int) -> pa.Table:
    """The first `count` rows in the order of the keys that they came with, and without those."""
    keys = [Key(keyed.column(number).combine_chunks(), key.order) for number, key in enumerate(like)]
    return keyed.select(range(len(keys), keyed.num_columns)).take(best_positions(keys, count))
