"""One rank's share of a store's files, and the partition that the ranks make from theirs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import to_arrow, to_numpy
from bulkstep.graph.directory import Directory
from bulkstep.graph.partition import Partition
from bulkstep.graph.payload import columns_in, packed
from bulkstep.graph.rows import Rows, slot_batches
from bulkstep.io.batches import Batch, Edges, Names, Vertices
from bulkstep.loading.assembly import assemble
from bulkstep.loading.build import build_partition
from bulkstep.loading.cleaning import Cleaning, reaches
from bulkstep.loading.edge_columns import EdgeColumns, as_arrow
from bulkstep.loading.edge_sources import WholeRows
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.store.array_files import read_array
from bulkstep.loading.store.manifest import Manifest, damaged
from bulkstep.memory.budget import Budget
from bulkstep.partitioners import Partitioner


@dataclass
class Share:
    """One rank's range of a store's ids: their names, and their rows of target ids."""

    directory: Directory
    rows: Rows
    undirected: bool
    budget: Budget

    @classmethod
    def of(cls, store: Path, manifest: Manifest, min_weight: float | None, weighted: bool, budget: Budget) -> "Share":
        comm = budget.comm
        ids = comm.share_of(manifest.vertices)
        with comm.agreed():
            names = _read_names(store, manifest, ids)
            read = partial(_kept_rows, store, manifest, min_weight, weighted)
            rows = (
                _spilled(read, _read_starts(store, manifest, "starts", ids), ids, budget)
                if budget.spills
                else read(ids)
            )
        return cls(Directory.of(names, comm), rows, manifest.cleaning.undirected, budget)

    def partition(self, cleaning: Cleaning, partitioner: str | Partitioner) -> Partition:
        edges = WholeRows(self.rows, self.directory.ids, self.directory, self.budget)
        return assemble(self.directory, edges, cleaning, partitioner, self.budget, self.undirected)

    def partition_with(
        self, vertices: Iterable[Batch], cleaning: Cleaning, partitioner: str | Partitioner
    ) -> Partition:
        """More vertices change the ids, so this goes back to names."""
        columns = EdgeColumns()
        encoded = encode_batches(columns.taken_from(chain(self._batches(), vertices)), self.budget)
        weighted = self.rows.weights is not None
        cleaning = replace(cleaning, min_weight=None)
        return build_partition(encoded, columns, cleaning, weighted, partitioner, self.budget, self.undirected)

    def _batches(self) -> Iterator[Batch]:
        directory = self.directory
        if len(directory.names):
            yield Vertices(_as_batch_names(directory.names))
        for batch in directory.comm.in_lockstep(slot_batches(self.rows.starts), range(0)):
            edges = self.rows.edges_from(batch)
            sources, targets, payload = edges
            ends = directory.names.take(to_arrow(sources)), directory.names_of(targets)
            if len(sources):
                columns = {name: as_arrow(values) for name, values in columns_in(payload).items()}
                records = pa.record_batch(columns) if columns else None
                yield Edges(_as_batch_names(ends[0]), _as_batch_names(ends[1]), edges.weights, records)


def _as_batch_names(names: pa.Array) -> Names:
    return to_numpy(names).copy() if pa.types.is_integer(names.type) else names


def _read_names(store: Path, manifest: Manifest, ids: range) -> pa.Array:
    if not manifest.text_names:
        return to_arrow(read_array(store, manifest, "names", ids.start, ids.stop))
    starts = _read_starts(store, manifest, "name_starts", ids)
    text = read_array(store, manifest, "names", int(starts[0]), int(starts[-1]))
    return pa.LargeStringArray.from_buffers(len(ids), pa.py_buffer(starts - starts[0]), pa.py_buffer(text))


def _spilled(read: Callable[[range], Rows], starts: np.ndarray, ids: range, budget: Budget) -> Rows:
    """The rows of `ids`, read a batch at a time into scratch files. `starts` are theirs before any edge is dropped."""
    _, no_targets, no_payload = read(ids[:0])
    targets = budget.scratch_array(starts[-1] - starts[0], no_targets.dtype)
    payload = None if no_payload is None else budget.scratch_array(len(targets), no_payload.dtype)
    new_starts = np.zeros(len(starts), np.int64)
    for batch in slot_batches(starts):
        rows = read(ids[batch.start : batch.stop])
        first = new_starts[batch.start]
        new_starts[batch.start : batch.stop + 1] = first + rows.starts
        for column, values in zip((targets, payload), rows[1:], strict=True):
            if column is not None and values is not None:
                budget.write(column[first : first + len(values)], values)
    kept = slice(new_starts[-1])
    return Rows(new_starts, targets[kept], None if payload is None else payload[kept])


def _kept_rows(store: Path, manifest: Manifest, min_weight: float | None, weighted: bool, ids: range) -> Rows:
    rows = _read_rows(store, manifest, ids, weighted or min_weight is not None)
    if min_weight is None or rows.payload is None or rows.weights is None:
        return rows
    kept = np.flatnonzero(reaches(rows.weights, min_weight))
    rows = Rows(kept.searchsorted(rows.starts), rows.targets[kept], rows.payload[kept])
    return rows if weighted else rows._replace(payload=packed(None, columns_in(rows.payload)))


def _read_rows(store: Path, manifest: Manifest, ids: range, weighted: bool) -> Rows:
    starts = _read_starts(store, manifest, "starts", ids)
    edges = int(starts[0]), int(starts[-1])
    targets = read_array(store, manifest, "targets", *edges)
    if len(targets) and targets.view(f"u{targets.itemsize}").max() >= manifest.vertices:
        raise damaged(store, "an edge leads to no vertex")
    weights = read_array(store, manifest, "weights", *edges) if weighted else None
    columns = {name: read_array(store, manifest, file, *edges) for name, file in manifest.edge_column_files.items()}
    return Rows(starts - starts[0], targets, packed(weights, columns))


def _read_starts(store: Path, manifest: Manifest, name: str, ids: range) -> np.ndarray:
    starts = read_array(store, manifest, name, ids.start, ids.stop + 1)
    if (starts[1:] < starts[:-1]).any():
        raise damaged(store, f"its file `{name}` is out of order")
    return starts
