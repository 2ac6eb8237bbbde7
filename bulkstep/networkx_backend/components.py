"""NetworkX's components and communities. It has already refused a graph whose direction does not suit the function."""

from collections.abc import Iterator
from itertools import pairwise
from random import Random

import numpy as np

import bulkstep
from bulkstep.networkx_backend.converted import Attribute, Converted, Node
from bulkstep.networkx_backend.offers import offered, per_edge

_WEAK, _STRONG = per_edge(0.3), per_edge(1.5)


@offered(_WEAK)
def connected_components(graph: Converted) -> Iterator[set[Node]]:
    return _groups(graph, graph.run(bulkstep.components)["component"])


@offered(_WEAK)
def number_connected_components(graph: Converted) -> int:
    return graph.run(bulkstep.components).summary["components"]


@offered(_WEAK)
def is_connected(graph: Converted) -> bool:
    return number_connected_components(graph) == 1


@offered(_WEAK)
def weakly_connected_components(graph: Converted) -> Iterator[set[Node]]:
    return connected_components(graph)


@offered(_WEAK)
def number_weakly_connected_components(graph: Converted) -> int:
    return number_connected_components(graph)


@offered(_WEAK)
def is_weakly_connected(graph: Converted) -> bool:
    return is_connected(graph)


@offered(_STRONG)
def strongly_connected_components(graph: Converted) -> Iterator[set[Node]]:
    from bulkstep.networkx_backend.orders import finishing_times

    labels = graph.run(bulkstep.components, strong=True)["component"]
    finished = np.zeros(len(labels), np.int64)
    np.maximum.at(finished, labels, finishing_times(graph.edges.starts, graph.edges.neighbors))
    return _groups(graph, finished[labels])


@offered(_STRONG)
def number_strongly_connected_components(graph: Converted) -> int:
    return graph.run(bulkstep.components, strong=True).summary["components"]


@offered()  # NetworkX stops at the first component, which is seldom large unless it is the only one.
def is_strongly_connected(graph: Converted) -> bool:
    return number_strongly_connected_components(graph) == 1


@offered()  # NetworkX has no implementation, and so comes back to this one.
def leiden_communities(graph: Converted, weight: Attribute, resolution: float, seed: Random) -> list[set[Node]]:
    weights = graph.weights(weight)
    result = graph.run(bulkstep.communities, weights=weights, resolution=resolution, seed=seed.randrange(1 << 31))
    return list(_groups(graph, result["community"]))


def _groups(graph: Converted, labels: np.ndarray) -> Iterator[set[Node]]:
    """Give the nodes that have each label, smallest label first."""
    order = labels.argsort(kind="stable")
    nodes = graph.nodes_at(order)
    starts = np.unique(labels[order], return_index=True)[1].tolist()
    return (set(nodes[start:stop]) for start, stop in pairwise([*starts, len(nodes)]))
