"""The orders in which NetworkX lists what it has found. They follow its own rows, which the engine does not keep."""

import numpy as np

from bulkstep import kernel
from bulkstep.networkx_edges import NetworkXEdges, pair_keys


def as_settled(
    edges: NetworkXEdges, lengths: np.ndarray | int, distances: np.ndarray, sources: list[int]
) -> np.ndarray:
    """List the reached nodes nearest first, and ties in the order in which a shortest path first came to them."""
    ways = [(edges.sources, edges.targets)]
    if not edges.is_directed:
        ways.append((edges.targets, edges.sources))
    shortest = [pair_keys(tails, heads)[distances[tails] + lengths == distances[heads]] for tails, heads in ways]
    owners = np.arange(len(edges.nodes)).repeat(np.diff(edges.starts))
    is_shortest = np.isin(pair_keys(owners, edges.neighbors), np.concatenate(shortest))
    reached = np.sort(distances[~np.isnan(distances)])
    order = np.zeros(len(reached), np.int64)
    _settle(edges.starts, edges.neighbors, is_shortest, reached.searchsorted(distances), np.array(sources), order)
    return order


@kernel
def _settle(
    starts: np.ndarray,
    neighbors: np.ndarray,
    is_shortest: np.ndarray,
    nearer: np.ndarray,
    sources: np.ndarray,
    order: np.ndarray,
) -> None:
    """`nearer` counts the nodes that are nearer than each, and so says where its ties start in `order`."""
    is_placed = np.zeros(len(nearer), np.bool_)
    ties = np.zeros(len(order), np.int64)
    for source in sources:
        order[ties[0]], is_placed[source] = source, True
        ties[0] += 1
    for place in range(len(order)):
        for edge in range(starts[order[place]], starts[order[place] + 1]):
            node = neighbors[edge]
            if is_shortest[edge] and not is_placed[node]:
                order[nearer[node] + ties[nearer[node]]], is_placed[node] = node, True
                ties[nearer[node]] += 1


@kernel
def finishing_times(starts: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """Say when a depth-first search leaves each node. Tarjan's method gives a component as the last of it is left."""
    count = len(starts) - 1
    times = np.zeros(count, np.int64)
    is_seen = np.zeros(count, np.bool_)
    next_edges, path = starts.copy(), np.zeros(count, np.int64)
    clock = 0
    for root in range(count):
        depth = -1 if is_seen[root] else 0
        path[0], is_seen[root] = root, True
        while depth >= 0:
            node = path[depth]
            if next_edges[node] == starts[node + 1]:
                times[node] = clock = clock + 1
                depth -= 1
                continue
            neighbor = neighbors[next_edges[node]]
            next_edges[node] += 1
            if not is_seen[neighbor]:
                depth += 1
                path[depth], is_seen[neighbor] = neighbor, True
    return times
