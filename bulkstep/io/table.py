"""Edges from columns that already have types: a data frame, or a Parquet file's."""

import pyarrow as pa

from bulkstep.errors import InputError
from bulkstep.io import columns
from bulkstep.io.arrays import compute
from bulkstep.io.batches import Batch, Edges, batch_of
from bulkstep.io.faults import Faults
from bulkstep.io.names import checked_names, on_side, plain_array, typed_names
from bulkstep.io.options import ReadOptions
from bulkstep.io.weights import checked_weights


def edges_of_table(table: pa.Table, options: ReadOptions) -> Edges:
    """The ends and the weight are chosen as under a file's header."""
    chosen = choose_columns(table.column_names, 2, options)
    faults = Faults(table.num_rows)
    edges = good_rows(table, chosen, options, faults)
    faults.raise_first_row()
    assert isinstance(edges, Edges)
    if options.bipartite:
        return Edges(on_side(1, edges.sources), on_side(2, edges.targets), edges.weights)
    return edges


def choose_columns(header: list[str], name_count: int, options: ReadOptions) -> columns.Columns:
    chosen = columns.choose(header, len(header), name_count, options)
    if chosen.weight is not None and chosen.weight >= len(header):
        raise InputError("weights were asked for, and there is no column for them")
    return chosen


def good_rows(table: pa.Table, chosen: columns.Columns, options: ReadOptions, faults: Faults) -> Batch:
    """The rows without a fault. The others are added to `faults`."""
    names = [checked_names(table.column(column), faults) for column in chosen.name_columns]
    weights = None
    if chosen.weight is not None:
        weights = checked_weights(plain_array(table.column(chosen.weight)), options, faults, has_rivals=len(names) == 2)
    if faults.first:
        names = [compute("filter", column, ~faults.bad) for column in names]
        weights = None if weights is None else weights[~faults.bad]
    return batch_of([typed_names(column) for column in names], weights)
