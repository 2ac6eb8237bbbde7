"""NetworkX's measures of how closely the neighbours of nodes are linked. A value of 0 is its integer 0."""

from collections.abc import Iterable
from typing import Any

import networkx as nx
import numpy as np

import bulkstep
from bulkstep.networkx_backend.converted import Converted, Node, decline_if
from bulkstep.networkx_backend.offers import offered, per_edge
from bulkstep.networkx_edges import pair_keys

Nodes = Node | Iterable[Node] | None


@offered(per_edge(9))
def clustering(graph: Converted, nodes: Nodes) -> Any:
    _refuse_multigraph(graph)
    _decline_edges_both_ways(graph)
    shares = graph.by_node(graph.run(bulkstep.clustering)["clustering"])
    return _only(nodes, graph, {node: share or 0 for node, share in shares.items()})


@offered(per_edge(9))
def average_clustering(graph: Converted, nodes: Nodes, count_zeros: bool) -> float:
    shares = [share for share in clustering(graph, nodes).values() if share or count_zeros]
    return sum(shares) / len(shares)


@offered(per_edge(2))
def triangles(graph: Converted, nodes: Nodes) -> Any:
    if nodes is not None:
        _refuse_multigraph(graph)
    return _only(nodes, graph, graph.by_node(graph.run(bulkstep.clustering)["triangles"]))


@offered(per_edge(9))
def transitivity(graph: Converted) -> float:
    _refuse_multigraph(graph)
    decline_if(graph.original.is_directed(), "a directed graph")
    neighbors = np.diff(graph.edges.starts) - np.bincount(graph.loops, minlength=len(graph.nodes))
    closed = 6 * graph.run(bulkstep.clustering).summary["triangles"]
    return closed and closed / int(neighbors @ (neighbors - 1))


@offered(per_edge(4))
def core_number(graph: Converted) -> dict[Node, int]:
    if len(graph.loops):
        raise nx.NetworkXNotImplemented("Input graph has self loops which is not permitted")
    _decline_edges_both_ways(graph)
    return graph.by_node(graph.run(bulkstep.cores)["core"])


def _refuse_multigraph(graph: Converted) -> None:
    if graph.original.is_multigraph():
        raise nx.NetworkXNotImplemented("not implemented for multigraph type")


def _decline_edges_both_ways(graph: Converted) -> None:
    """NetworkX counts such a neighbour twice, and bulkstep once."""
    if graph.original.is_directed():
        sources, targets = graph.edges.sources, graph.edges.targets
        is_returned = np.isin(pair_keys(sources, targets), pair_keys(targets, sources))
        decline_if(np.any(is_returned & (sources != targets)), "a directed graph with edges both ways")


def _only(nodes: Nodes, graph: Converted, values: dict[Node, Any]) -> Any:
    if nodes is None:
        return values
    if nodes in graph.original:
        return values[nodes]
    return {node: values[node] for node in graph.original.nbunch_iter(nodes)}
