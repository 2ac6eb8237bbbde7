"""Joining a table to a graph's vertices by name.

Each rank is home to one range of the sorted names, so the first name of each range tells any rank where a row belongs.
The row travels there, and only the home looks its name up.
"""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, matches, to_arrow, to_numpy
from bulkstep.errors import InputError
from bulkstep.graph.directory import Directory
from bulkstep.io.batches import Names
from bulkstep.io.values.exponents import written_out
from bulkstep.io.values.names import as_text
from bulkstep.tables.moving import everywhere, send_rows, sending_order, take_or_null

_COMPARED_ROWS = 1 << 12
_NAMES_PER_SEARCH = 8  # Searching for one key costs about as much as putting so many names in a hash table.


def ids_of(names: Names, directory: Directory) -> np.ndarray:
    """The vertex id for each of this rank's names, or -1 where the graph has no such vertex."""
    comm = directory.comm
    keys, possible = _comparable(names, directory)
    order, counts = sending_order(_homes(keys, directory), comm)
    asked = comm.exchange_rows(pa.Table.from_arrays([keys.take(to_arrow(order))], ["name"]), counts)
    places = _places(asked["name"].combine_chunks(), directory)
    answers = np.where(places < 0, -1, places + directory.starts[comm.rank])
    ids = np.full(len(names), -1)
    ids[np.flatnonzero(possible)[order]] = comm.exchange(answers, comm.exchange_counts(counts), counts)
    return ids


def align(rows: pa.Table, names: Names, directory: Directory, source: str) -> tuple[pa.Table, np.ndarray]:
    """A row for each vertex that this rank is home to, and whether the table had one. If it had none, the row is empty.

    `names` has the vertex of each row. Rows of other names are left out. `source` names the table in an error.
    """
    keys, possible = _comparable(names, directory)
    keyed = (rows if possible.all() else rows.filter(to_arrow(possible))).add_column(0, "name", keys)
    arrived = send_rows(keyed, _homes(keys, directory), directory.comm)
    places = _places(arrived.column(0).combine_chunks(), directory)
    return one_row_each(arrived.remove_column(0), places, directory, source)


def one_row_each(rows: pa.Table, places: np.ndarray, directory: Directory, source: str) -> tuple[pa.Table, np.ndarray]:
    """Do as `align` does, for rows that are at their homes. `places` has each one's place among the names, or -1."""
    known = np.flatnonzero(places >= 0)
    chosen = np.full(len(directory.names), -1)
    chosen[places[known]] = known
    repeats = known[chosen[places[known]] != known]
    with directory.comm.agreed():
        if clash := _first_difference(rows, repeats, chosen[places[repeats]]):
            row, column = clash
            name = directory.names[places[row]].as_py()
            raise InputError(f"{source} lists the id {name!r} twice, with different values in the column {column!r}")
    return take_or_null(rows, chosen), chosen >= 0


def side_by_side(left: pa.Table, right: pa.Table) -> pa.Table:
    """The columns of two tables whose rows line up. A name that the left one has is not overwritten."""
    names = free_names(right.column_names, left.column_names)
    return pa.Table.from_arrays([*left.columns, *right.columns], [*left.column_names, *names])


def free_names(wanted: Iterable[str], taken: Collection[str]) -> list[str]:
    """The wanted names, with `_2`, `_3` and so on after each one that is taken."""
    wanted = list(wanted)
    names: list[str] = []
    for name in wanted:
        free = name
        number = 1
        while free in taken or free in names or (number > 1 and free in wanted):
            number += 1
            free = f"{name}_{number}"
        names.append(free)
    return names


def _comparable(names: Names, directory: Directory) -> tuple[pa.Array, np.ndarray]:
    """The names that the graph could have, in the type of its own names, and which of all they are."""
    if directory.holds_text:
        return as_text(names).cast(pa.large_string()), np.ones(len(names), bool)
    if isinstance(names, np.ndarray):
        return to_arrow(names.astype(np.int64, copy=False)), np.ones(len(names), bool)
    names = written_out(names)
    possible = matches(names, "-?[0-9]{1,19}").copy()
    texts = compute("filter", names, possible)
    integers = texts.cast(pa.decimal128(19)).cast(pa.int64(), safe=False)
    # Neither `007` nor a number beyond 64 bits comes back as it was spelled.
    is_same = compute("equal", integers.cast(texts.type), texts)
    possible[possible] = to_numpy(is_same)
    return integers.filter(is_same), possible


def _homes(keys: pa.Array, directory: Directory) -> np.ndarray:
    """The rank whose range of names each key falls in."""
    firsts = everywhere(pa.Table.from_arrays([directory.names[:1]], ["name"]), directory.comm)["name"].combine_chunks()
    found = _last_not_above(keys, firsts)
    return np.flatnonzero(np.diff(directory.starts))[found] if len(firsts) else found


def _places(keys: pa.Array, directory: Directory) -> np.ndarray:
    """Each key's place among the names that this rank is home to, or -1."""
    names = directory.names
    if keys.equals(names):  # The table is a result of the same graph, or a list of its vertices in order.
        return np.arange(len(keys))
    if len(keys) < len(names) // _NAMES_PER_SEARCH:
        found = _last_not_above(keys, names)
        return np.where(to_numpy(compute("equal", keys, names.take(to_arrow(found)))), found, -1)
    places = compute("index_in", keys, value_set=names)
    return np.where(to_numpy(places.is_valid()), to_numpy(places), -1).astype(np.int64)


def _last_not_above(keys: pa.Array, ordered: pa.Array) -> np.ndarray:
    """Run one binary search for all the keys at once. A key below all the ordered values gets 0."""
    found = np.zeros(len(keys), np.int64)
    remaining = len(ordered)
    while remaining > 1:
        half = remaining // 2
        found += half * to_numpy(compute("greater_equal", keys, ordered.take(to_arrow(found + half))))
        remaining -= half
    return found


def _first_difference(rows: pa.Table, some: np.ndarray, others: np.ndarray) -> tuple[int, str] | None:
    """The first of some rows that differs from the other one beside it, and the column in which it does."""
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        left, right = column.take(to_arrow(some)), column.take(to_arrow(others))
        for start in range(0, len(some), _COMPARED_ROWS):
            pieces = left.slice(start, _COMPARED_ROWS), right.slice(start, _COMPARED_ROWS)
            if pieces[0].equals(pieces[1]):
                continue
            # Arrow holds NaN to differ from itself, but its spelling does not.
            ours, theirs = (np.array(list(map(repr, piece.to_pylist())), object) for piece in pieces)
            if len(differing := np.flatnonzero(ours != theirs)):
                return some[start + differing[0]], name
    return None
