"""From every rank's batches of named edges to every rank's partition."""

from collections.abc import Iterator

import numpy as np

from bulkstep import monitor
from bulkstep.graph.partition import Partition
from bulkstep.graph.payload import packed, type_of
from bulkstep.graph.rows import EdgeList
from bulkstep.loading.assembly import assemble, plan_assembly
from bulkstep.loading.bands import band_shift, empty_band_file, in_bands
from bulkstep.loading.cleaning import Cleaning, reaches
from bulkstep.loading.edge_columns import EdgeColumns
from bulkstep.loading.edge_sources import LooseEdges
from bulkstep.loading.encoding import LOADING, Encoded
from bulkstep.loading.numbering import number_names
from bulkstep.memory.budget import Budget
from bulkstep.memory.sizing import COLUMN_COPIES, RankSize, running_bytes
from bulkstep.partitioners import Partitioner


def build_partition(
    encoded: Encoded,
    columns: EdgeColumns,
    cleaning: Cleaning,
    weighted: bool,
    partitioner: str | Partitioner,
    budget: Budget,
    is_mirrored: bool = False,
) -> Partition:
    """It uses up `encoded` as it goes, so that no edge or name is held twice."""
    comm = budget.comm
    batches = encoded.edges
    columns.settle_types(weighted, comm)
    no_payload = packed(
        np.empty(0) if weighted else None, {n: np.empty(0, dtype) for n, dtype in columns.types.items()}
    )
    code_count = len(encoded.names) if encoded.codes is None else int(encoded.codes[-1]) + 1
    monitor.progress("Numbering vertices")
    directory, homes = number_names(encoded.names, comm)
    del encoded.names

    edge_count = sum(len(batch.sources) for batch in batches)
    size = RankSize(len(directory.names), max(code_count - len(directory.names), 0), edge_count, weighted)
    column_bytes = COLUMN_COPIES * edge_count * sum(dtype.itemsize for dtype in columns.types.values())
    in_memory = plan_assembly(size, cleaning, budget, column_bytes) + column_bytes
    shift = band_shift(batches, code_count)
    kept = (_as_kept(batch, columns.pop(), cleaning.min_weight, weighted) for batch in _drained(batches))
    with comm.agreed():
        if budget.spills:
            pieces = empty_band_file(batches, code_count, shift, type_of(no_payload), budget).regroup(kept)
        else:
            pieces = in_bands(list(kept), code_count, shift)
    if budget.spills:
        budget.require(LOADING, in_memory, running_bytes(size) + column_bytes)
    edges = LooseEdges(pieces, homes, type_of(no_payload), encoded.codes)
    del homes, encoded.codes
    return assemble(directory, edges, cleaning, partitioner, budget, is_mirrored)


def _drained(batches: list[EdgeList]) -> Iterator[EdgeList]:
    batches.reverse()
    while batches:
        yield batches.pop()


def _as_kept(batch: EdgeList, columns: dict[str, np.ndarray], min_weight: float | None, weighted: bool) -> EdgeList:
    loaded = batch._replace(payload=packed(batch.weights if weighted else None, columns))
    return loaded if min_weight is None or batch.weights is None else loaded.where(reaches(batch.weights, min_weight))
