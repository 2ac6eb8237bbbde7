"""Loading a NetworkX graph, with the attributes of its nodes and edges."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from bulkstep.api.calls.dispatch import call_where_the_data_is
from bulkstep.api.inputs.conversion import column_batches, vertex_batches
from bulkstep.api.inputs.in_memory import Loaded, Shape, is_list_of_names, load_from_memory
from bulkstep.api.inputs.table_sources import named_rows, own_rows
from bulkstep.api.parameters import Keywords, items_of
from bulkstep.comm.world import communicator
from bulkstep.errors import InputError
from bulkstep.io.batches import Batch
from bulkstep.io.values.names import as_names
from bulkstep.loading.attributes import ALL
from bulkstep.networkx_edges import NetworkXEdges
from bulkstep.tables.column_types import movable
from bulkstep.tables.spooled_rows import at_homes

if TYPE_CHECKING:
    import networkx

_NODE_COLUMN = "networkx_node"


def load_networkx(
    kind: Callable[..., Loaded],
    graph: "networkx.Graph",
    weight: str | None,
    weighted: bool,
    edge_columns: Sequence[str] | str,
    options: Keywords,
) -> Loaded:
    """`attributes` are the nodes' own, unless `vertices` is a table that holds them."""
    options.setdefault("undirected", not graph.is_directed())
    of_nodes = None
    if options.get("attributes") and (options.get("vertices") is None or is_list_of_names(options["vertices"])):
        with communicator(options.get("comm")).agreed():
            of_nodes = _node_table(graph, items_of(options.pop("attributes")))
    batches = _batches(graph, weight, items_of(edge_columns))
    loaded = load_from_memory(kind, batches, Shape(bool(weight), weighted), options)
    if of_nodes is not None:
        call_where_the_data_is(_set_attributes, (loaded, of_nodes, options.get("sharded", False)), {}, 0)
    return loaded


def _set_attributes(graph: Any, table: pa.Table, is_sharded: bool) -> None:
    """The names go round the rules for a table's ids, which would take a node "NULL" for none, and "2.0" for 2."""
    rows = movable(table, graph.comm) if is_sharded else own_rows(table, graph.comm)
    graph.attributes = at_homes(named_rows(rows, _NODE_COLUMN, "the graph", graph.comm), graph.partition)[0]


def _batches(graph: "networkx.Graph", weight: str | None, edge_columns: list[str]) -> Iterator[Batch]:
    edges = NetworkXEdges(graph)
    names = as_names(_texts(edges.nodes))
    weights = _weights(edges, weight) if weight else None
    columns = {}
    for given in edge_columns:
        name, _, attribute = given.rpartition("=")
        columns[name or attribute] = _column(edges.values(attribute), attribute, "edge")
    yield from column_batches(names.take(edges.sources), names.take(edges.targets), weights, columns or None)
    yield from vertex_batches(names)


def _texts(nodes: Iterable[Hashable]) -> pa.Array:
    texts = list(map(str, nodes))
    if len(set(texts)) < len(texts):
        raise InputError("two nodes have the same text, such as 1 and '1', and would be merged")
    return pa.array(texts, pa.large_string())


def _weights(edges: NetworkXEdges, attribute: str) -> np.ndarray:
    weights = np.fromiter(edges.values(attribute), object)
    if len(bare := np.flatnonzero(np.equal(weights, None))):  # type: ignore[call-overload]
        source, target = (edges.nodes[ends[bare[0]]] for ends in (edges.sources, edges.targets))
        raise InputError(f"the edge from {source!r} to {target!r} has no attribute {attribute!r}")
    return weights


def _node_table(graph: "networkx.Graph", wanted: Sequence[Hashable]) -> pa.Table:
    rows: list[Mapping[Hashable, object]] = list(graph.nodes.values())
    if wanted == ALL:
        wanted = list(dict.fromkeys(chain.from_iterable(rows)))
    columns = {str(name): _column([row.get(name) for row in rows], name, "node") for name in wanted}
    return pa.table({_NODE_COLUMN: _texts(graph)} | columns)


def _column(values: list[object], attribute: Hashable, holder: str) -> pa.Array:
    """A cell is empty where a node or an edge lacks the attribute."""
    try:
        column = pa.array(values)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise InputError(f"the {holder}s' attribute {attribute!r} does not fit a column of one type: {error}") from None
    if values and column.null_count == len(values):
        raise InputError(f"no {holder} has the attribute {attribute!r}")
    return column
