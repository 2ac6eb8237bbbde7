"""From every rank's batches of named edges to every rank's partition."""

import numpy as np

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.graph.partition import Partition
from bulkstep.graph.rows import EdgeList
from bulkstep.loading.assembly import assemble
from bulkstep.loading.bands import in_bands
from bulkstep.loading.cleaning import Cleaning, reaches
from bulkstep.loading.edge_sources import LooseEdges
from bulkstep.loading.encoding import Encoded
from bulkstep.loading.numbering import number_names
from bulkstep.partitioners import Partitioner


def build_partition(
    encoded: Encoded,
    cleaning: Cleaning,
    weighted: bool,
    partitioner: str | Partitioner,
    comm: Comm,
    is_mirrored: bool = False,
) -> Partition:
    """It empties `encoded.edges` as it goes, so that no edge is held twice."""
    batches = encoded.edges
    batches[:] = [_as_kept(batches.pop(0), cleaning.min_weight, weighted) for _ in range(len(batches))]
    monitor.progress("Numbering vertices")
    batches = in_bands(batches, len(encoded.names))
    directory, homes = number_names(encoded.names, comm)
    edges = LooseEdges(batches, homes, np.dtype(np.float64) if weighted else None)
    del homes
    return assemble(directory, edges, cleaning, partitioner, is_mirrored)


def _as_kept(batch: EdgeList, min_weight: float | None, weighted: bool) -> EdgeList:
    if min_weight is not None and batch.weights is not None:
        batch = batch.where(reaches(batch.weights, min_weight))
    return batch if weighted else batch._replace(payload=None)
