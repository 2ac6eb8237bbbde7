"""A result with rows of its own, such as edges or pairs, from those that each rank has found."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.parameters import items_of
from bulkstep.api.result import Result
from bulkstep.api.results.columns import numbers_as_arrow
from bulkstep.api.results.program_tables import to_holders
from bulkstep.api.results.sides import Side
from bulkstep.api.results.vertex_rows import VertexRows
from bulkstep.buffers.arrays import to_arrow, to_numpy
from bulkstep.graph.partition import Partition
from bulkstep.tables.footprint import naming_bytes
from bulkstep.tables.sorting import Key, best_positions

_WORKING_BYTES = 48  # for each row: its place, and the copies by which it is sorted or its names are found
_VERTEX = "(vertex)"


def listed(
    result: Result,
    columns: dict[str, np.ndarray] | None = None,
    *,
    ids: Sequence[str] = (),
    order: Sequence[str] = (),
    joined_by: str | Sequence[str] | None = None,
    ranked_by: str | None = None,
    sides: Mapping[str, int] | None = None,
    dropped: Collection[str] = (),
) -> Result:
    """Collective. Return a result with the same graph and figures, and with these rows in the place of its own.

    columns    This rank's rows, in any order. They are used up. By default they are those that the program emitted.
    ids        The columns of vertex ids, which come out as names. A row of ids comes out as a list.
    order      The columns to sort by, with `-` before one that descends. The first holds integers from 0 up.
    joined_by  The column of ids by which attributes and joins go, if not the first. With several, such as an edge's
               two ends, each gets the joined columns, as in `source_name`.
    ranked_by  The column by which `top` goes. Without one, it gives the first rows.
    sides      For a column of ids that is to come out plain, which side of a bipartite graph it holds: 1 or 2.
    dropped    The columns that serve only the order.
    """
    partition, sides = result.graph.partition, sides or {}
    directory = partition.placement.directory
    if columns is None:
        assert result.emitted is not None
        columns, ids = result.emitted.fields, result.emitted.id_fields
    joined = items_of(joined_by or ids[0])
    ends = joined if len(joined) > 1 else []
    with monitor.phase("write"):
        monitor.progress("Ordering the rows")
        columns[_VERTEX] = np.column_stack([columns[end] for end in ends]) if ends else columns[joined[0]]
        named_by = dict.fromkeys(ids, directory)
        plain = {number: Side.of(directory, number) for number in sorted(set(sides.values()))}
        for name, number in sides.items():
            named_by[name] = plain[number].directory
            columns[name] = directory.look_up(plain[number].ids, columns[name])
        if order:
            _sort(columns, order, ids, partition)
        else:
            _make_room(columns, ids, len(columns[_VERTEX]), partition)
        vertices = columns.pop(_VERTEX)
        names = [name for name in columns if name not in dropped]
        arrays = [
            named_by[name].names_of(columns.pop(name)) if name in ids else numbers_as_arrow(columns.pop(name), None)
            for name in names
        ]
        rows = VertexRows.about(vertices, pa.Table.from_arrays(arrays, names), partition, ends)
    best = {} if ranked_by is None else {ranked_by: result.best.get(ranked_by, "largest")}
    headings = result.graph.report.source_columns, result.graph.report.target_columns
    return replace(
        result,
        by_slot={},
        id_columns=list(ids),
        best=best,
        rows=rows,
        is_ordered=ranked_by is None,
        side=None if ends else sides.get(joined[0]),
        sides={name: (number, headings[number - 1]) for name, number in sides.items()},
        emitted=None,
    )


def _make_room(columns: dict[str, np.ndarray], ids: Sequence[str], count: int, partition: Partition) -> None:
    """Prepare for `count` rows here. The given ones may be fields of one array, which stays until all are copied."""
    cells = {name: int(np.prod(values.shape[1:])) for name, values in columns.items()}
    row_bytes = sum(cells[name] * values.itemsize for name, values in columns.items())
    names = naming_bytes(count * sum(cells[name] for name in ids), partition.placement.directory)
    needed = count * (2 * row_bytes + _WORKING_BYTES) + names
    partition.make_room(f"the rows of {monitor.request('this result')}", needed)


def _sort(columns: dict[str, np.ndarray], order: Sequence[str], ids: Sequence[str], partition: Partition) -> None:
    """Each rank gets an equal range of the first key, which may be more than its share of the rows, and sorts those."""
    comm, first = partition.comm, order[0]
    end = int(comm.reduce(np.maximum, np.int64(columns[first].max(initial=0)))) + 1
    starts = np.arange(comm.size + 1) * end // comm.size
    leaving = np.bincount(starts[1:].searchsorted(columns[first], "right"), minlength=comm.size)  # for each rank
    arriving = comm.sums(leaving)[comm.rank]  # They are counted apart from the move, which needs its room first.
    _make_room(columns, ids, max(len(columns[first]), arriving), partition)
    to_holders(columns, columns[first], starts, comm)
    partition.placement.budget.release_freed_memory()
    keys = [Key(to_arrow(columns[key.lstrip("-")]), "descending" if key[0] == "-" else "ascending") for key in order]
    positions = to_numpy(best_positions(keys, len(keys[0].values)))
    del keys
    partition.placement.budget.release_freed_memory()
    for name in columns:
        columns[name] = columns[name].take(positions.view(np.int64), axis=0)
