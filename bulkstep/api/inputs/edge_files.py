"""Loading a graph from outside the program: from edge files, a stored graph or a query."""

from collections.abc import Callable
from dataclasses import fields, replace

from bulkstep import monitor
from bulkstep.api.inputs.in_memory import Loaded, negatives_cannot_count
from bulkstep.api.inputs.table_sources import vertex_table
from bulkstep.api.parameters import Keywords, items_of
from bulkstep.api.rows.queries import within
from bulkstep.comm.group import Comm
from bulkstep.io.batches import ReadReport
from bulkstep.io.files.paths import Locations
from bulkstep.io.options import ReadOptions
from bulkstep.io.query import Query
from bulkstep.io.reading import read_edges
from bulkstep.loading.attributes import VertexTables
from bulkstep.loading.load import checked_cleaning, load_batches
from bulkstep.loading.store.opening import find_store, open_store
from bulkstep.memory.budget import Budget


def load_from_files(kind: Callable[..., Loaded], graphs: Locations | Query, options: Keywords, comm: Comm) -> Loaded:
    """Collective. Make a graph of class `kind`. The options are those of `read_graph`, and are used up."""
    partitioner, given = options.pop("partitioner"), options.pop("attributes")
    attributes = None if given is None else items_of(given)
    vertices = vertex_table(options.pop("vertices"), comm)
    budget = Budget(comm, options.pop("memory", None), options.pop("scratch", None))
    reading, weighted, others = _reading_options(options)
    cleaning = checked_cleaning(others | {"undirected": reading.undirected}, partitioner, comm)
    with monitor.phase("load"):
        if isinstance(graphs, Query):
            graphs = within(budget, graphs)
        elif store := find_store(graphs, comm):
            return kind(*open_store(store, vertices, attributes, reading, cleaning, weighted, partitioner, budget))
        report = ReadReport()
        tables = VertexTables.of(vertices, attributes or (), reading, budget)
        batches = tables.after(read_edges(graphs, reading, comm, report), report)
        partition, cleaning, report = load_batches(batches, report, cleaning, weighted, partitioner, budget)
        return kind(partition, cleaning, report, tables.attributes(partition))


def _reading_options(options: Keywords) -> tuple[ReadOptions, bool, Keywords]:
    """Return how to read, whether the weights count, and the other options.

    A threshold reads weights that need not count.
    """
    names = {field.name for field in fields(ReadOptions)}
    reading = ReadOptions(**{name: options[name] for name in options.keys() & names})
    weighted, threshold = bool(reading.weighted) or reading.weight is not None, options.get("min_weight")
    reading = replace(reading, weighted=weighted or threshold is not None)
    if negatives_cannot_count(threshold, weighted):
        reading = replace(reading, negative_weights=True)
    return reading, weighted, {name: options[name] for name in options.keys() - names}
