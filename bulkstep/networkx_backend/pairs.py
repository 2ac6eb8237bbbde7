"""NetworkX's link prediction: scores for pairs of nodes."""

from collections.abc import Collection, Iterator

import networkx as nx

import bulkstep
from bulkstep.networkx_backend.converted import Converted, Node, decline_if
from bulkstep.networkx_backend.offers import offered

Pairs = Collection[tuple[Node, Node]]
Scored = Iterator[tuple[Node, Node, float]]


@offered()
def jaccard_coefficient(graph: Converted, ebunch: Pairs) -> Scored:
    degree = graph.original.degree
    scored = _scored(graph, ebunch, "jaccard")
    return ((node, other, score if degree[node] or degree[other] else 0) for node, other, score in scored)


@offered()
def adamic_adar_index(graph: Converted, ebunch: Pairs) -> Scored:
    return ((node, other, score or 0) for node, other, score in _scored(graph, ebunch, "adamic-adar"))


def _scored(graph: Converted, pairs: Pairs, metric: str) -> Scored:
    decline_if(not isinstance(pairs, Collection), "an ebunch that is not a list or another collection")
    if unknown := [node for pair in pairs for node in pair if node not in graph.original]:
        raise nx.NodeNotFound(f"Node {unknown[0]} not in G.")
    decline_if(len(graph.loops), "a graph with loops, which NetworkX counts as neighbours")
    positions = graph.edges.positions
    decline_if(any(positions[node] == positions[other] for node, other in pairs), "a pair of one node with itself")
    ends = {"source": [positions[node] for node, _ in pairs], "target": [positions[other] for _, other in pairs]}
    scores = graph.run(bulkstep.similar, metric=metric, pairs=ends)["score"].tolist()
    return ((node, other, score) for (node, other), score in zip(pairs, scores, strict=True))
