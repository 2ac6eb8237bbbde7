"""From every rank's batches of named edges to every rank's partition."""

import numpy as np

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.graph.partition import Partition
from bulkstep.graph.payload import packed, type_of
from bulkstep.graph.rows import EdgeList
from bulkstep.loading.assembly import assemble
from bulkstep.loading.bands import in_bands
from bulkstep.loading.cleaning import Cleaning, reaches
from bulkstep.loading.edge_columns import EdgeColumns
from bulkstep.loading.edge_sources import LooseEdges
from bulkstep.loading.encoding import Encoded
from bulkstep.loading.numbering import number_names
from bulkstep.partitioners import Partitioner


def build_partition(
    encoded: Encoded,
    columns: EdgeColumns,
    cleaning: Cleaning,
    weighted: bool,
    partitioner: str | Partitioner,
    comm: Comm,
    is_mirrored: bool = False,
) -> Partition:
    """It uses up `encoded` as it goes, so that no edge or name is held twice."""
    batches = encoded.edges
    columns.settle_types(weighted, comm)
    with comm.agreed():
        for i in range(len(batches)):
            batches[i] = _as_kept(batches[i], columns.pop(), cleaning.min_weight, weighted)
    no_payload = packed(
        np.empty(0) if weighted else None, {n: np.empty(0, dtype) for n, dtype in columns.types.items()}
    )
    monitor.progress("Numbering vertices")
    batches = in_bands(batches, len(encoded.names))
    directory, homes = number_names(encoded.names, comm)
    del encoded.names
    edges = LooseEdges(batches, homes, type_of(no_payload))
    del homes
    return assemble(directory, edges, cleaning, partitioner, is_mirrored)


def _as_kept(batch: EdgeList, columns: dict[str, np.ndarray], min_weight: float | None, weighted: bool) -> EdgeList:
    loaded = batch._replace(payload=packed(batch.weights if weighted else None, columns))
    return loaded if min_weight is None or batch.weights is None else loaded.where(reaches(batch.weights, min_weight))
