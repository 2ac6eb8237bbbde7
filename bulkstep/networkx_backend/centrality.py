"""NetworkX's centralities that count edges or shortest paths."""

from collections.abc import Iterable

import numpy as np

import bulkstep
from bulkstep.networkx_backend.converted import Attribute, Converted, Node, Scores, decline_if
from bulkstep.networkx_backend.offers import offered, per_edge_from_each_node

_FEW_NODES = 2048  # A graph of no more is searched as a whole, which has less to compile.
_LONGEST_UNTIED = 1e10  # Beyond this length, bulkstep takes two paths that differ by 1 to tie.


@offered()
def degree_centrality(graph: Converted) -> Scores:
    degrees = graph.run(bulkstep.degree)
    if graph.original.is_directed():
        return _per_other_node(graph, degrees["in_degree"] + degrees["out_degree"])
    second_ends = np.bincount(graph.loops, minlength=len(graph.nodes))  # bulkstep counts one end of a loop.
    return _per_other_node(graph, degrees["out_degree"] + second_ends)


@offered()
def in_degree_centrality(graph: Converted) -> Scores:
    return _per_other_node(graph, graph.run(bulkstep.degree)["in_degree"])


@offered()
def out_degree_centrality(graph: Converted) -> Scores:
    return _per_other_node(graph, graph.run(bulkstep.degree)["out_degree"])


@offered(per_edge_from_each_node(0.4))
def betweenness_centrality(graph: Converted, normalized: bool, weight: Attribute, seed: object) -> Scores:
    count, lengths = len(graph.nodes), graph.weights(weight)
    decline_if(
        lengths is not None and (np.any(lengths % 1) or lengths.max() * count >= _LONGEST_UNTIED),
        "lengths that are huge or not whole, since NetworkX lets rounding decide which paths tie",
    )
    paths = _from_every_node(graph, "betweenness", lengths)
    pairs = (count - 1) * (count - 2) / (1 if graph.original.is_directed() else 2)
    return graph.by_node(paths / pairs if normalized and pairs else paths)


@offered(per_edge_from_each_node(0.15))
def harmonic_centrality(graph: Converted, nbunch: Iterable[Node] | None, distance: Attribute) -> Scores:
    wanted = set(graph.original.nbunch_iter(nbunch))
    sums = graph.by_node(_from_every_node(graph, "harmonic", graph.weights(distance)))
    return {node: sums[node] or 0 for node in wanted}


@offered(per_edge_from_each_node(0.1))
def closeness_centrality(graph: Converted, distance: Attribute) -> Scores:
    return graph.by_node(_from_every_node(graph, "closeness", graph.weights(distance)))


def _per_other_node(graph: Converted, degrees: np.ndarray) -> Scores:
    others = len(graph.nodes) - 1
    return graph.by_node(degrees * (1 / others)) if others else dict.fromkeys(graph.nodes, 1)


def _from_every_node(graph: Converted, centrality: str, lengths: np.ndarray | None) -> np.ndarray:
    """With a sample as large as the largest component, nothing is estimated, and all components search at once."""
    samples = max(graph.run(bulkstep.components).summary["largest"], _FEW_NODES)
    algorithm, is_by_lengths = getattr(bulkstep, centrality), lengths is not None
    return graph.run(algorithm, weights=lengths, lightest_only=True, lengths=is_by_lengths, samples=samples)[centrality]
