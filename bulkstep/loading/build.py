"""From every rank's batches of named edges to every rank's partition."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.indexing import tally, translate
from bulkstep.graph.partition import Partition
from bulkstep.graph.placement import Placement
from bulkstep.graph.rows import EdgeList, Rows
from bulkstep.loading.bands import in_bands, rebatched
from bulkstep.loading.cleaning import Cleaning, clean, count_edges, reaches
from bulkstep.loading.distribution import distribute
from bulkstep.loading.encoding import Encoded
from bulkstep.loading.numbering import number_names
from bulkstep.partitioners import Partitioner, choose_owners


def build_partition(
    encoded: Encoded, cleaning: Cleaning, weighted: bool, partitioner: Partitioner, comm: Comm
) -> Partition:
    """It empties `encoded.edges` as it goes, so that no edge is held twice."""
    placement, rows = _placed_rows(encoded, cleaning, weighted, partitioner, comm)
    release_freed_memory()
    out = Adjacency.of(clean(rows, placement, cleaning), placement)
    return Partition(placement, out, cleaning.undirected, count_edges(out, cleaning.undirected))


def release_freed_memory() -> None:
    """The allocators keep freed batches for reuse, where the large arrays that follow cannot use them."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def _placed_rows(
    encoded: Encoded, cleaning: Cleaning, weighted: bool, partitioner: Partitioner, comm: Comm
) -> tuple[Placement, Rows]:
    names, batches = encoded
    for i, batch in enumerate(batches):
        if cleaning.min_weight is not None and batch.weights is not None:
            batch = batch.where(reaches(batch.weights, cleaning.min_weight))
        batches[i] = batch if weighted else batch._replace(weights=None)

    monitor.progress("Numbering vertices")
    batches = in_bands(batches, len(names))
    directory, homes = number_names(names, comm)
    degrees = out_degrees = homes.add_up(tally([batch.sources for batch in batches], len(names)), len(directory.names))
    if cleaning.undirected:
        degrees = degrees + homes.add_up(tally([batch.targets for batch in batches], len(names)), len(degrees))
    placement = Placement.of(directory, choose_owners(partitioner, directory, degrees), degrees)
    addressed = _addressed(batches, homes.pull(placement.addresses))
    out_degrees = placement.to_slots(out_degrees)
    del names, encoded, homes, degrees
    release_freed_memory()
    return placement, distribute(addressed, out_degrees, placement, weighted)


def _addressed(batches: list[EdgeList], addresses: np.ndarray) -> Iterator[EdgeList]:
    total = len(batches)
    for batch in rebatched(batches):
        monitor.progress("Distributing edges", fraction=1 - len(batches) / total)
        sources, targets = (codes.astype(addresses.dtype, copy=False) for codes in batch[:2])
        translate(batch.sources, addresses, sources)
        translate(batch.targets, addresses, targets)
        yield EdgeList(sources, targets, batch.weights)
