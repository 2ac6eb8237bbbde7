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

_SORTING_BYTES = 32  # for each row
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
        _make_room(columns, ids, partition)
        columns[_VERTEX] = np.column_stack([columns[end] for end in ends]) if ends else columns[joined[0]]
        named_by = dict.fromkeys(ids, directory)
        plain = {number: Side.of(directory, number) for number in sorted(set(sides.values()))}
        for name, number in sides.items():
            named_by[name] = plain[number].directory
            columns[name] = directory.look_up(plain[number].ids, columns[name])
        if order:
            _sort(columns, order, partition)
        vertices = columns.pop(_VERTEX)
        names = [name for name in columns if name not in dropped]
        arrays = [
            named_by[name].names_of(columns.pop(name)) if name in ids else numbers_as_arrow(columns.pop(name), None)
            for name in names
        ]
        rows = VertexRows.about(vertices, pa.Table.from_arrays(arrays, names), partition, ends)
    best = {} if ranked_by is None else {ranked_by: result.best.get(ranked_by, "largest")}
    return replace(
        result,
        by_slot={},
        id_columns=list(ids),
        best=best,
        rows=rows,
        is_ordered=ranked_by is None,
        side=None if ends else sides.get(joined[0]),
        emitted=None,
    )


def _make_room(columns: dict[str, np.ndarray], ids: Sequence[str], partition: Partition) -> None:
    """The columns move one at a time, and each is let go once it has its names."""
    count = len(columns[ids[0]])
    moving = 2 * max(values.nbytes for values in columns.values()) + _SORTING_BYTES * count
    names = naming_bytes(sum(columns[name].size for name in ids), partition.placement.directory)
    partition.make_room(f"the rows of {monitor.request('this result')}", max(moving, names + _SORTING_BYTES * count))


def _sort(columns: dict[str, np.ndarray], order: Sequence[str], partition: Partition) -> None:
    """Each rank gets an equal range of the first key, and sorts its own rows."""
    comm = partition.comm
    end = int(comm.reduce(np.maximum, np.int64(columns[order[0]].max(initial=0)))) + 1
    to_holders(columns, columns[order[0]], np.arange(comm.size + 1) * end // comm.size, comm)
    keys = [Key(to_arrow(columns[key.lstrip("-")]), "descending" if key[0] == "-" else "ascending") for key in order]
    positions = to_numpy(best_positions(keys, len(keys[0].values)))
    del keys
    for name in columns:
        columns[name] = columns[name].take(positions.view(np.int64), axis=0)
