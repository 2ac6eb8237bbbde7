"""A graph's edges as a table, and the rows of such a table back to the edges that they stand for."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.api.table import Table
from bulkstep.buffers.arrays import to_arrow
from bulkstep.errors import InputError
from bulkstep.graph.distinct import encode
from bulkstep.graph.partition import Partition
from bulkstep.graph.payload import columns_in, kinds_of, or_nothing, packed
from bulkstep.graph.rows import EdgeList, Rows
from bulkstep.io.values.names import as_names, plain_array
from bulkstep.loading.edge_columns import as_arrow, as_numpy
from bulkstep.memory.budget import Budget
from bulkstep.tables.footprint import naming_bytes
from bulkstep.tables.joining import ids_of
from bulkstep.tables.moving import fetch_rows, first_position, sending_order


class EdgeTable(Table):
    """A row for each edge. It remembers which, even where a program has changed the values of an edge column."""

    def __init__(self, rows: pa.Table, as_loaded: pa.Table, budget: Budget) -> None:
        super().__init__(rows, budget.comm, budget=budget)
        self.as_loaded = as_loaded


class Matches(NamedTuple):
    edges: np.ndarray  # whether each edge of `partition.out` is chosen
    is_edge: np.ndarray  # whether each of this rank's rows stands for an edge
    has_both_ends: np.ndarray  # whether the graph has both its vertices


def edge_table(partition: Partition, fields: pa.Table | None = None) -> EdgeTable:
    """Return the edges, by source and then by target, with their weights and edge columns.

    `fields` has a row beside each edge of `partition.neighbors("out")`, and takes the place of edge columns with the
    same names. Fields belong to an edge's source, so with them an undirected edge has a row for each of its ends.
    """
    directory, size = partition.placement.directory, partition.size
    names = naming_bytes(2 * size.edges, directory) / max(size.edges, 1)
    partition.make_room_for_all_edges("a table of the edges", 32 + names + 2 * size.edge_bytes)
    rows = partition.rows_in_id_order()
    sources = np.arange(len(directory.names)).repeat(rows.degrees)
    is_listed_once = partition.undirected and fields is None
    listed = directory.ids[sources] <= rows.targets if is_listed_once else slice(None)
    columns = {
        "source": directory.names.take(to_arrow(sources[listed])),
        "target": directory.names_of(rows.targets[listed]),
    }
    columns |= {name: as_arrow(values[listed]) for name, values in _values(rows).items()}
    as_loaded = pa.Table.from_arrays(list(columns.values()), list(columns))
    if fields is not None:
        firsts = partition.placement.to_homes(partition.out.rows.starts[:-1] + first_position(fields, partition.comm))
        positions = (firsts - rows.starts[:-1])[sources] + np.arange(len(sources))
        columns |= zip(fields.column_names, fetch_rows(fields, positions, partition.comm).columns, strict=True)
    return EdgeTable(pa.Table.from_arrays(list(columns.values()), list(columns)), as_loaded, partition.placement.budget)


def own_values(partition: Partition) -> pa.Table:
    """Return the weights and edge columns beside `partition.out`, which take no exchange."""
    values = _values(partition.loaded_rows())
    return pa.Table.from_arrays(list(map(as_arrow, values.values())), list(values))


def match_edges(partition: Partition, rows: pa.Table, flags: np.ndarray) -> Matches:
    """Find the edges that this rank's flagged rows, and the other ranks', stand for.

    A row stands for all the edges between its ends that agree with its weight and edge columns, if it has those.
    Where flagged and unflagged rows stand for the same edges, as many are chosen as there are flagged rows.
    """
    out = partition.loaded_rows()
    ours = {name: values for name, values in _values(out).items() if name in rows.column_names}
    with partition.comm.agreed():
        if not {"source", "target"} <= set(rows.column_names):
            found = ", ".join(rows.column_names)
            raise InputError(f"a table of edges needs the columns source and target, and has only {found}")
        names = [as_names(rows[end]) for end in ("source", "target")]
        theirs = {name: as_numpy(name, plain_array(rows[name]), ours[name].dtype) for name in ours}
    sources, targets = (ids_of(end, partition.placement.directory) for end in names)

    chosen = np.zeros(len(out.targets), bool)
    is_found = np.zeros(len(rows), bool)
    for ends in [(sources, targets), (targets, sources)][: 1 + partition.undirected]:
        listed = EdgeList(*ends, packed(None, theirs))
        edges, found_rows = _match_one_way(partition, packed(None, ours), listed, flags)
        chosen |= edges
        is_found[found_rows] = True
    return Matches(chosen, is_found, (sources >= 0) & (targets >= 0))


def _match_one_way(
    partition: Partition, compared: np.ndarray | None, listed: EdgeList, flags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Tell which own edges are chosen, and which of `listed` are edges. `compared` must match their payload."""
    comm, placement, out = partition.comm, partition.placement, partition.loaded_rows()
    known = np.flatnonzero((listed.sources >= 0) & (listed.targets >= 0))
    addresses = placement.addresses_of(listed.sources[known])
    order, counts = sending_order(placement.starts.searchsorted(addresses, "right") - 1, comm)
    expected = comm.exchange_counts(counts)
    sent = known[order]

    def followed_by(own: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.concatenate([own, comm.exchange(others, counts, expected)])

    own = placement.own_addresses
    slots = followed_by(np.arange(own.start, own.stop).repeat(out.degrees), addresses[order]) - own.start
    targets = followed_by(partition.slot_ids("out")[out.targets], listed.targets[sent])
    target_count = len(encode([targets]))
    payload = None if compared is None else followed_by(compared, or_nothing(listed.payload)[sent])
    edge_kinds, row_kinds = np.split(kinds_of(slots * target_count + targets, payload), [len(out.targets)])

    is_edge = np.bincount(edge_kinds, minlength=len(slots))[row_kinds] > 0
    chosen = _chosen(edge_kinds, out.payload, row_kinds, comm.exchange(flags[sent], counts, expected))
    return chosen, sent[comm.exchange(is_edge, expected, counts)]


def _chosen(edge_kinds: np.ndarray, payload: np.ndarray | None, row_kinds: np.ndarray, flags: np.ndarray) -> np.ndarray:
    size = len(edge_kinds) + len(row_kinds)
    flagged = np.bincount(row_kinds[flags], minlength=size)
    unflagged = np.bincount(row_kinds[~flags], minlength=size)
    chosen = flagged[edge_kinds] > 0
    disputed = np.flatnonzero(chosen & (unflagged[edge_kinds] > 0))
    # The order must repeat even among equal edges, since an undirected loop is matched twice.
    places = kinds_of(edge_kinds[disputed], None if payload is None else payload[disputed])
    disputed = disputed[places.argsort(kind="stable")]
    kinds = edge_kinds[disputed]
    chosen[disputed] = np.arange(len(kinds)) - kinds.searchsorted(kinds) < flagged[kinds]
    return chosen


def _values(rows: Rows) -> dict[str, np.ndarray]:
    return ({} if rows.weights is None else {"weight": rows.weights}) | columns_in(rows.payload)
