"""Loading edges that the user holds in memory, or streams, on whichever ranks are to have the graph."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, takewhile
from os import PathLike
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.calls.dispatch import call_where_the_data_is, count_workers
from bulkstep.api.inputs.conversion import refuse_bad_weights, vertex_batches
from bulkstep.api.inputs.table_sources import vertex_table
from bulkstep.api.parameters import Keywords, items_of
from bulkstep.api.rows.foreign import is_table
from bulkstep.api.workers.handles import TableHandle
from bulkstep.api.workers.messages import Streamed
from bulkstep.buffers.arrays import to_arrow
from bulkstep.comm.group import Comm
from bulkstep.comm.world import communicator
from bulkstep.defaults import PARTITIONER
from bulkstep.errors import InputError
from bulkstep.io.batches import Batch, Edges, ReadReport, Vertices
from bulkstep.io.files.paths import Location
from bulkstep.io.options import ReadOptions
from bulkstep.loading.attributes import VertexTables
from bulkstep.loading.load import checked_cleaning, load_batches
from bulkstep.memory.budget import Budget
from bulkstep.partitioners import Partitioner

Loaded = TypeVar("Loaded")  # Graph, or a subclass

_EDGE_COLUMN = "column "  # starts the name of a user's column in a batch that is on its way to another rank


class Shape(NamedTuple):
    """What is known of the edges before any is looked at."""

    has_weights: bool
    weighted: bool  # If there are weights, they count, and do not only serve a threshold.
    bipartite: bool = False


def load_from_memory(
    kind: Callable[..., Loaded],
    batches: Iterator[Batch],
    shape: Shape,
    options: Keywords,
    declared: ReadReport | None = None,
) -> Loaded:
    """Make a graph of class `kind`. Unless the batches are sharded, only one process reads beyond the first.

    By then, `declared` holds what a table says of its graph.
    """
    worker_count = count_workers(options.pop("ranks", None), options.get("comm"))
    # A query may read one of our own tables as it starts, which takes every rank, and workers that are not yet busy.
    with monitor.phase("load"), communicator(options.get("comm")).agreed():
        first = list(islice(batches, 1))
    vertices = options.pop("vertices", None)
    if is_list_of_names(vertices):
        batches = chain(batches, vertex_batches(vertices))
    else:  # A result's workers may not be those that are to have this graph.
        options["vertices"] = vertices.to_arrow() if isinstance(vertices, TableHandle) else vertices
    batches = chain(first, batches)
    arguments = (
        kind,
        Streamed(batches) if worker_count else batches,
        shape,
        declared or ReadReport(bipartite=shape.bipartite),
    )
    return call_where_the_data_is(_load, arguments, options, worker_count)


def is_list_of_names(vertices: object) -> bool:
    """Tell whether the `vertices` of `Graph.from_*` are names. A list of strings is, and one string is a path."""
    return not (vertices is None or is_table(vertices) or isinstance(vertices, str | PathLike))


def negatives_cannot_count(threshold: float | None, weighted: bool) -> bool:
    return threshold is not None and (threshold >= 0 or not weighted)


def _load(
    kind: Callable[..., Loaded],
    batches: Iterable[Batch],
    shape: Shape,
    declared: ReadReport,
    *,
    vertices: object = None,
    vertex_column: str | None = None,
    missing: Sequence[str] = (),
    keep_word: Sequence[str] = (),
    attributes: Sequence[str] | str | None = None,
    negative_weights: bool = False,
    sharded: bool = False,
    partitioner: str | Partitioner = PARTITIONER,
    memory: int | str | None = None,
    scratch: Location | None = None,
    comm: object = None,
    **options: object,
) -> Loaded:
    comm = communicator(comm)
    cleaning = checked_cleaning(options, partitioner, comm)
    budget = Budget(comm, memory, scratch)
    has_weights = comm.any(shape.has_weights)
    may_be_negative = negative_weights or negatives_cannot_count(cleaning.min_weight, shape.weighted)
    report = replace(declared, undirected=comm.any(declared.undirected))
    listing = ReadOptions(vertex_column=vertex_column, missing=missing, keep_word=keep_word)
    tables = VertexTables.of(vertex_table(vertices, comm, sharded), items_of(attributes or ()), listing, budget)
    with comm.agreed():
        if vertex_column is not None and not tables.locations:
            raise InputError("--vertex-column is only for a table of --vertices")

    def checked() -> Iterator[Batch]:
        for batch in batches:
            if isinstance(batch, Edges):
                if batch.weights is None and len(batch.sources) and (has_weights or cleaning.min_weight is not None):
                    raise InputError("the edges need weights, on every rank")
                if batch.weights is not None:
                    refuse_bad_weights(batch.weights, may_be_negative, report.rows)
                report.rows += len(batch.sources)
            yield batch

    def own() -> Iterator[Batch]:
        if sharded or comm.size == 1:
            with comm.agreed():
                yield from map(_copied, takewhile(lambda _: not comm.deferred_error, checked()))
        else:
            yield from shared_out(checked(), comm)
        report.rows = comm.sum(report.rows)

    with monitor.phase("load"):
        monitor.progress("Reading")
        weighted = has_weights and shape.weighted
        partition, cleaning, report = load_batches(
            tables.after(own(), report), report, cleaning, weighted, partitioner, budget
        )
        return kind(partition, cleaning, report, tables.attributes(partition))


def shared_out(batches: Iterator[Batch], comm: Comm) -> Iterator[Batch]:
    """Deal out rank 0's batches. The other ranks' own might differ, as a query's order of rows may."""
    while True:
        with comm.agreed():
            batch = next(batches, None) if comm.rank == 0 else None
        if not comm.any(batch is not None):
            return
        table = pa.table({}) if batch is None else _as_table(batch)
        bounds = [len(table) * rank // comm.size for rank in range(comm.size + 1)]
        slices = [table[bounds[rank] : bounds[rank + 1]] if comm.rank == 0 else None for rank in range(comm.size)]
        yield _as_batch(comm.exchange_tables(slices)[0])


def _copied(batch: Batch) -> Batch:
    """Loading overwrites its batches, and these may be the user's own arrays."""
    copies: Keywords = {name: part.copy() for name, part in batch._asdict().items() if isinstance(part, np.ndarray)}
    return batch._replace(**copies)


def _as_table(batch: Batch) -> pa.Table:
    parts = {name: part for name, part in batch._asdict().items() if isinstance(part, np.ndarray | pa.Array)}
    columns = {name: to_arrow(part) if isinstance(part, np.ndarray) else part for name, part in parts.items()}
    if batch.columns is not None:
        columns |= {_EDGE_COLUMN + name: batch.columns[name] for name in batch.columns.column_names}
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _as_batch(table: pa.Table) -> Batch:
    parts: Keywords = {}
    others = {}
    for name in table.column_names:
        column = table[name].combine_chunks()
        if name.startswith(_EDGE_COLUMN):
            others[name.removeprefix(_EDGE_COLUMN)] = column
        else:
            parts[name] = column.to_numpy().copy() if pa.types.is_primitive(column.type) else column
    return (Vertices if "names" in parts else Edges)(**parts, columns=pa.record_batch(others) if others else None)
