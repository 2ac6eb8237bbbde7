"""A graph with one vertex for each label in a column of a table."""

import numpy as np
import pyarrow as pa

from bulkstep.api.derived.choices import column_of
from bulkstep.api.inputs.table_sources import named_rows, own_rows
from bulkstep.defaults import PARTITIONER
from bulkstep.errors import InputError
from bulkstep.graph.partition import Partition
from bulkstep.io.values.names import as_names, plain_array
from bulkstep.loading.attributes import for_loading
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.contraction import contracted
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.numbering import number_names
from bulkstep.tables.joining import align, ids_of


def contracted_by(partition: Partition, table: object, column: str) -> Partition:
    comm, undirected = partition.comm, partition.undirected
    labels = _labels(partition, table, column)
    with comm.agreed():
        names = as_names(labels)
    seen = [for_loading(names)] if len(names) else []
    directory, _ = number_names(encode_batches(seen, partition.placement.budget).names, comm)
    partition.make_room_for_all_edges("a contraction", 24)
    new_ids = partition.placement.to_slots(ids_of(names, directory))
    # The two ends of an undirected edge add up its weights in different orders, and must agree to the last bit.
    cleaning = Cleaning(undirected=undirected and partition.weighted, mirror="max")
    smaller = contracted(partition.out, undirected, new_ids, directory, cleaning, PARTITIONER, is_last=True)
    with comm.agreed():
        if not np.isfinite(smaller.out.rows.weights_or_empty).all():
            raise InputError("the weights between two labels add up to more than a float can hold: scale them")
    return smaller


def _labels(partition: Partition, table: object, column: str) -> pa.Array:
    """Return the label of each vertex that this rank is home to."""
    directory, comm = partition.placement.directory, partition.comm
    rows = own_rows(table, comm)
    with comm.agreed():
        labels = pa.Table.from_arrays([column_of(rows, column)], [column])
    named = named_rows(rows, "vertex", "the table of labels", comm)
    labels = plain_array(align(labels, named.names, directory, named.source)[0].column(0))
    with comm.agreed():
        if labels.null_count:
            name = directory.names.filter(labels.is_null())[0].as_py()
            raise InputError(f"the vertex {name!r} has no {column}: give it one, or take a subgraph without it first")
    return labels
