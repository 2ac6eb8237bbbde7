"""The same vertices with other edges. Each keeps its rank and its slot, so results line up with the first graph's."""

from dataclasses import replace

from bulkstep import monitor
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.partition import Partition
from bulkstep.graph.reversal import reversed_rows
from bulkstep.loading.cleaning import Cleaning, clean, count_edges
from bulkstep.memory.sizing import partition_bytes, reversal_bytes


def turned_round(partition: Partition) -> Partition:
    """Collective. If a program has had the edges reversed already, they are shared."""
    if partition.has_adjacency("in") and partition.column_records is None:
        return Partition(partition.placement, partition.adjacency("in"), False, partition.num_edges)
    monitor.progress("Reversing edges")
    make_room_to_reverse(partition, 0 if partition.column_records is None else partition.column_records.nbytes)
    rows = reversed_rows(replace(partition.out, rows=partition.loaded_rows()))
    return Partition.of(Adjacency.of(rows, partition.placement), False, partition.num_edges)


def make_room_to_reverse(partition: Partition, column_bytes: int = 0) -> None:
    size = partition.size
    in_memory = partition_bytes(size) + reversal_bytes(size) + 4 * column_bytes
    partition.make_room("reversing the edges", in_memory, 3 * size.row_bytes)


def mirrored(partition: Partition, cleaning: Cleaning) -> Partition:
    """Collective. The edges are those that loading with these options, which include `undirected`, would have given."""
    monitor.progress("Mirroring edges")
    partition.make_room_for_all_edges("making the graph undirected", 5 * partition.size.edge_bytes)
    rows = replace(partition.out, rows=partition.loaded_rows()).addressed_rows()
    out = Adjacency.of(clean(rows, partition.placement, cleaning), partition.placement)
    return Partition.of(out, True, count_edges(out, True))


def without_weights(partition: Partition) -> Partition:
    """Nothing is copied: the edges are shared, in every direction that has been built."""

    def bare(adjacency: Adjacency) -> Adjacency:
        return replace(adjacency, rows=adjacency.rows._replace(payload=None))

    others = {direction: bare(adjacency) for direction, adjacency in partition.adjacencies.items()}
    undirected, count = partition.undirected, partition.num_edges
    return Partition(partition.placement, bare(partition.out), undirected, count, partition.column_records, others)
