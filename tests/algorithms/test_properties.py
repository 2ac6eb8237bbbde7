"""Each algorithm against a different method, on random multigraphs."""

from collections import Counter

import igraph
import numpy as np
import pytest
from random_graphs import arcs, load
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra

import bulkstep


def matrices(graph, names):
    """The number of edges, their total weight and their least weight, from each vertex to each."""
    counts, totals, least = np.zeros((3, len(names), len(names)))
    least[:] = np.inf
    for (source, target, weight), copies in arcs(graph).items():
        pair = names.index(source), names.index(target)
        counts[pair] += copies
        totals[pair] += copies * weight
        least[pair] = min(least[pair], weight)
    return counts, totals, least


def columns(result, names):
    table = result.to_arrow().to_pydict()
    assert table.pop("vertex") == names
    return table


def solve_walk(weights, restart, damping, leak=False):
    sums = weights.sum(axis=1, keepdims=True)
    moves = np.where(sums > 0, weights / np.where(sums > 0, sums, 1), 0 if leak else restart)
    return np.linalg.solve(np.eye(len(weights)) - damping * moves.T, (1 - damping) * restart)


def distances(lengths):
    return dijkstra(csgraph_from_dense(lengths, null_value=np.inf))


def check_walks(case):
    names, graph = case["names"], load(case)
    _, weights, _ = matrices(graph, names)
    even = np.full(len(names), 1 / len(names))
    for dangling in ("spread", "leak"):
        found = columns(bulkstep.pagerank(graph, damping=0.5, epsilon=1e-10, dangling=dangling), names)["pagerank"]
        assert found == pytest.approx(solve_walk(weights, even, 0.5, dangling == "leak"), abs=1e-9)
    assert columns(bulkstep.pagerank(graph, iterations=0), names)["pagerank"] == pytest.approx(even)

    queries = {"one": case["source"], "all": dict(zip(names, range(1, len(names) + 1), strict=True))}
    found = columns(bulkstep.rwr(graph, queries=queries, restart=0.6, epsilon=1e-10), names)
    one, ramp = np.eye(len(names))[names.index(case["source"])], np.arange(1, len(names) + 1)
    assert found["one"] == pytest.approx(solve_walk(weights, one, 0.4), abs=1e-9)
    assert found["all"] == pytest.approx(solve_walk(weights, ramp / ramp.sum(), 0.4), abs=1e-9)
    unreachable = np.isinf(distances(np.where(weights > 0, 1, np.inf))[names.index(case["source"])])
    assert not np.array(found["one"])[unreachable].any()


def check_components(case):
    names, graph = case["names"], load(case)
    parents = {name: name for name in names}

    def root(name):
        return name if parents[name] == name else root(parents[name])

    for source, target, _ in case["edges"]:
        low, high = sorted([root(source), root(target)])
        parents[high] = low
    sizes = Counter(map(root, names))
    for method in ("fast", "propagate"):
        result = bulkstep.components(graph, method=method)
        assert columns(result, names) == {"component": [*map(root, names)], "size": [sizes[root(n)] for n in names]}
        assert result.summary == {"components": len(sizes), "largest": max(sizes.values())}


def effective(within):
    """From the counts within 0, 1, 2... hops."""
    hop = next(hop for hop, count in enumerate(within) if count >= 0.9 * within[-1])
    return hop and hop - 1 + (0.9 * within[-1] - within[hop - 1]) / (within[hop] - within[hop - 1])


def check_distances(case):
    names, graph = case["names"], load(case)
    counts, _, least = matrices(graph, names)
    hops, source = distances(np.where(counts > 0, 1, np.inf)), names.index(case["source"])
    assert columns(bulkstep.bfs(graph, case["source"]), names)["hops"] == [
        h if h < np.inf else None for h in hops[source]
    ]
    if case["weighted"]:
        found = columns(bulkstep.sssp(graph, case["source"]), names)["distance"]
        assert found == [d if d < np.inf else None for d in distances(least)[source]]

    result, radii = bulkstep.radius(graph), hops.max(axis=1, where=hops < np.inf, initial=0).astype(int)
    within = np.array([(hops <= hop).sum(axis=1) for hop in range(radii.max() + 1)])
    found, between = columns(result, names), hops[(hops > 0) & (hops < np.inf)]
    assert found["radius"] == radii.tolist()
    assert found["effective_radius"] == pytest.approx([effective(counts) for counts in within.T])
    assert result.summary["exact"] and result.summary["diameter"] == radii.max()
    assert result.summary["pairs_within_hops"] == within.sum(axis=1).tolist()
    assert result.summary["effective_diameter"] == pytest.approx(effective(within.sum(axis=1)))
    assert result.summary["average_distance"] == pytest.approx(between.mean() if len(between) else 0)


def check_neighborhoods(case):
    names, graph = case["names"], load(case)
    counts, totals, _ = matrices(graph, names)
    result, either = bulkstep.degree(graph), (counts + counts.T) > 0
    expected = {"in_degree": counts.sum(axis=0), "out_degree": counts.sum(axis=1), "neighbors": either.sum(axis=1)}
    if graph.weighted:
        expected |= {"in_weight": totals.sum(axis=0), "out_weight": totals.sum(axis=1)}
    assert columns(result, names) == {name: values.tolist() for name, values in expected.items()}
    assert dict(result.summary["in_degree_distribution"]) == Counter(expected["in_degree"])

    simple = (counts > 0) & ~np.eye(len(names), dtype=bool)
    shares = [
        simple[around][:, around].sum() / max(around.sum() * (around.sum() - 1), 1) for around in simple | simple.T
    ]
    result, joined = bulkstep.clustering(graph), (simple | simple.T).astype(int)
    assert columns(result, names)["clustering"] == pytest.approx(shares)
    assert columns(result, names)["triangles"] == (np.diag(joined @ joined @ joined) // 2).tolist()
    assert result.summary == {"triangles": np.trace(joined @ joined @ joined) // 6}

    labels = np.arange(len(names))
    for _ in range(3):
        votes = (counts + counts.T) @ np.eye(len(names))[labels]
        labels = np.where(votes.any(axis=1), votes.argmax(axis=1), labels)
    assert columns(bulkstep.communities(graph, iterations=3), names)["community"] == [names[i] for i in labels]


@pytest.mark.parametrize("check", [check_walks, check_components, check_distances, check_neighborhoods])
def test_agrees_with_another_method(check, holds_on_any_ranks):
    holds_on_any_ranks(check)


@pytest.mark.parametrize("damping", [0, 0.85, 0.999])
def test_pagerank_converges_on_a_periodic_graph_and_agrees_with_igraph(damping):
    edges = [(0, 1), (1, 0), (2, 0), (2, 3), (2, 0)]
    result = bulkstep.pagerank(bulkstep.Graph.from_edges(*zip(*edges, strict=True)), damping=damping, epsilon=1e-10)
    expected = igraph.Graph(edges, directed=True).pagerank(damping=damping)
    assert result.to_arrow()["pagerank"].to_pylist() == pytest.approx(expected, abs=1e-7)


def test_pagerank_ends_when_epsilon_is_below_rounding():
    edges = np.random.default_rng(0).integers(0, 50, (2, 300))
    assert bulkstep.pagerank(bulkstep.Graph.from_edges(*edges), epsilon=1e-30).summary["change"] < 1e-14
