"""NetworkX's spanning trees and bridges."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

import bulkstep
from bulkstep.networkx_backend.converted import Attribute, Converted, Node, decline_if
from bulkstep.networkx_backend.offers import offered, per_edge
from bulkstep.networkx_edges import pair_keys

Edges = Iterator[tuple[Any, ...]]


@offered(per_edge(6))
def minimum_spanning_edges(graph: Converted, weight: Attribute, keys: bool, data: bool) -> Edges:
    return _listed(graph, _as_kruskal(graph, weight, sign=1), keys, data)


@offered(per_edge(6))
def maximum_spanning_edges(graph: Converted, weight: Attribute, keys: bool, data: bool) -> Edges:
    return _listed(graph, _as_kruskal(graph, weight, sign=-1), keys, data)


@offered(per_edge(6))
def minimum_spanning_tree(graph: Converted, weight: Attribute) -> nx.Graph:
    return _tree(graph, minimum_spanning_edges(graph, weight, keys=True, data=True))


@offered(per_edge(6))
def maximum_spanning_tree(graph: Converted, weight: Attribute) -> nx.Graph:
    return _tree(graph, maximum_spanning_edges(graph, weight, keys=True, data=True))


@offered(per_edge(15))
def bridges(graph: Converted) -> Iterator[tuple[Node, Node]]:
    found = graph.run(bulkstep.bridges)
    pairs = pair_keys(graph.edges.sources, graph.edges.targets)
    places = np.flatnonzero(np.isin(pairs, pair_keys(found["source"], found["target"])))
    _, kinds, repeats = np.unique(pairs[places], return_inverse=True, return_counts=True)
    return _listed(graph, places[repeats[kinds] == 1])  # To NetworkX, parallel edges are no bridge.


@offered(per_edge(15))
def has_bridges(graph: Converted) -> bool:
    return any(bridges(graph))


def _as_kruskal(graph: Converted, weight: Attribute, sign: int) -> np.ndarray:
    """Return the places of the forest's edges. Each weighs its turn, so that ties are settled as in NetworkX."""
    if graph.original.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    weights = graph.weights(weight)
    decline_if(weights is not None and np.isnan(weights).any(), "a weight that is NaN")
    in_turn = np.arange(len(graph.edges.sources)) if weights is None else (sign * weights).argsort(kind="stable")
    taken = graph.run(bulkstep.forest, weights=in_turn.argsort())["weight"]
    return in_turn[np.sort(taken).astype(np.int64)]


def _listed(graph: Converted, places: np.ndarray, keys: bool = False, data: bool = False) -> Edges:
    edges = graph.edges
    columns = [graph.nodes_at(edges.sources[places]), graph.nodes_at(edges.targets[places])]
    if keys and edges.is_multigraph:
        columns.append(np.fromiter(edges.multigraph_keys(), object)[places].tolist())
    if data:
        columns.append(np.fromiter(edges.attributes(), object)[places].tolist())
    return (edge for edge in zip(*columns, strict=True))


def _tree(graph: Converted, edges: Edges) -> nx.Graph:
    tree = nx.create_empty_copy(graph.original)
    tree.add_edges_from(edges)
    return tree
