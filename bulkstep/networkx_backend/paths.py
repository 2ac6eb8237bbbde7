"""NetworkX's lengths of shortest paths.

A search from given sources is never chosen automatically. It may reach few nodes, and NetworkX then takes no time.
"""

import math
from collections.abc import Collection

import networkx as nx
import numpy as np

import bulkstep
from bulkstep.networkx_backend.converted import Attribute, Converted, Node, decline_if
from bulkstep.networkx_backend.offers import offered, per_edge_from_each_node

Lengths = dict[Node, float]

_SKETCH_BITS = 32
_MOST_ECCENTRICITIES = 32_768  # Each node holds a bit for every other, several times over.


@offered()
def single_source_shortest_path_length(graph: Converted, source: Node, cutoff: float | None) -> Lengths:
    hops = None if cutoff is None else np.ceil(max(cutoff, 0))
    return multi_source_dijkstra_path_length(graph, [source], hops, None)


@offered()
def single_source_dijkstra_path_length(
    graph: Converted, source: Node, cutoff: float | None, weight: Attribute
) -> Lengths:
    return multi_source_dijkstra_path_length(graph, {source}, cutoff, weight)


@offered()
def shortest_path_length(graph: Converted, source: Node, weight: Attribute) -> Lengths:
    decline_if(source is None, "a search without a source")
    return multi_source_dijkstra_path_length(graph, [source], None, weight)


@offered()
def multi_source_dijkstra_path_length(
    graph: Converted, sources: Collection[Node], cutoff: float | None, weight: Attribute
) -> Lengths:
    from bulkstep.networkx_backend.orders import as_settled

    decline_if(not isinstance(sources, Collection), "sources that can be read only once")
    if not sources:
        raise ValueError("sources must not be empty")
    if unknown := [source for source in sources if source not in graph.original]:
        raise nx.NodeNotFound(f"Source {unknown[0]} is not in G")
    firsts = [graph.edges.positions[source] for source in dict.fromkeys(sources)]
    decline_if(cutoff is not None and not cutoff >= 0, "a negative cutoff")
    lengths = graph.weights(weight)
    limit = None if cutoff == math.inf else cutoff
    if lengths is None:
        found = graph.run(bulkstep.bfs, firsts, max_hops=limit and math.floor(limit)).to_arrow()["hops"]
    else:
        found = graph.run(bulkstep.sssp, firsts, weights=lengths, max_distance=limit).to_arrow()["distance"]
    distances = found.cast("float64").to_numpy()  # NaN where there is no way
    order = as_settled(graph.edges, 1 if lengths is None else lengths, distances, firsts)
    values = distances[order].astype(np.int64 if lengths is None else lengths.dtype).tolist()
    return dict(zip(graph.nodes_at(order), values, strict=True)) | dict.fromkeys(sources, 0)


@offered(per_edge_from_each_node(0.1))
def eccentricity(graph: Converted) -> dict[Node, int]:
    _require_connected(graph)
    count = len(graph.nodes)
    decline_if(count > _MOST_ECCENTRICITIES, f"the eccentricities of more than {_MOST_ECCENTRICITIES:,} nodes")
    # With a bit for each node, nothing is estimated. Each number of sketches is compiled anew, so few are used.
    sketches = next(sketches for sketches in (64, 256, 1024) if count <= _SKETCH_BITS * sketches)
    return graph.by_node(graph.run(bulkstep.radius, sketches=sketches)["radius"])


@offered(per_edge_from_each_node(0.1))
def diameter(graph: Converted, usebounds: bool) -> int:
    if graph.original.is_directed():
        return max(eccentricity(graph).values())
    _require_connected(graph)
    return graph.run(bulkstep.diameter).summary["diameter"]


def _require_connected(graph: Converted) -> None:
    if graph.run(bulkstep.components, strong=True).summary["components"] > 1:
        how = "digraph is not strongly connected" if graph.original.is_directed() else "graph is not connected"
        raise nx.NetworkXError(f"Found infinite path length because the {how}")
