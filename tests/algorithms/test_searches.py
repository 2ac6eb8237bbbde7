"""Several sources, `via` and paths to a target, against SciPy's Dijkstra; and the work that `sssp` wastes."""

import json

import numpy as np
import pytest
import scipy.sparse.csgraph
from harness import command, failure

import bulkstep


def random_edges(seed, n, count):
    """With repeats, loops, and cycles of weight 0."""
    random = np.random.default_rng(seed)
    return *random.integers(0, n, (2, count)), random.integers(0, 4, count) / 4


def check_search(search, column, graph, lengths, sources):
    """`lengths` has the lightest edge between each two vertices. Returns the tree."""
    matrix = scipy.sparse.csgraph.csgraph_from_dense(lengths, null_value=np.inf)
    expected = scipy.sparse.csgraph.dijkstra(matrix, indices=sources, min_only=True)
    tree = search(graph, sources, paths=True).to_arrow().to_pydict()
    assert tree[column] == [None if np.isinf(distance) else distance for distance in expected]
    assert search(graph, sources).to_arrow().to_pydict() == {"vertex": tree["vertex"], column: tree[column]}
    for vertex, via in enumerate(tree["via"]):
        if vertex in sources or np.isinf(expected[vertex]):
            assert via is None
        else:
            assert expected[via] + lengths[via, vertex] == expected[vertex]

    way = [int(np.where(np.isinf(expected), -1, expected).argmax())]
    while tree["via"][way[0]] is not None:
        way.insert(0, tree["via"][way[0]])
        assert len(way) <= len(expected)
    path = search(graph, sources, target=way[-1]).to_arrow().to_pydict()
    assert path == {"vertex": way, column: expected[way].tolist()} and way[0] in sources
    if np.isinf(expected).any():
        with pytest.raises(bulkstep.InputError, match="no path leads"):
            search(graph, sources, target=int(np.isinf(expected).argmax()))
    return tree


def search_random_graphs():
    trees = []
    for seed, (n, count) in enumerate([(1, 1), (6, 5), (40, 70), (300, 500), (200, 3000)]):
        tails, heads, weights = random_edges(seed, n, count)
        for undirected in (False, True):
            options = {"vertices": range(n), "undirected": undirected, "mirror": "min"}
            graph = bulkstep.Graph.from_edges(tails, heads, weights, **options)
            lengths = np.full((n, n), np.inf)
            np.minimum.at(lengths, (tails, heads), weights)
            lengths = np.minimum(lengths, lengths.T) if undirected else lengths
            sources = [n - 1, 0, n // 2, 0][: 1 + seed]
            trees.append(check_search(bulkstep.sssp, "distance", graph, lengths, sources))
            trees.append(check_search(bulkstep.bfs, "hops", graph, np.where(np.isinf(lengths), np.inf, 1), sources))
    assert bulkstep.sssp(graph, sources, paths=True, interpreted=True).to_arrow().to_pydict() == trees[-2]
    assert bulkstep.bfs(graph, sources, paths=True, interpreted=True).to_arrow().to_pydict() == trees[-1]
    if graph.comm.rank == 0:
        print(json.dumps(trees))


def test_one_tree_of_shortest_paths_on_any_number_of_ranks(capsys, on_ranks):
    search_random_graphs()
    assert on_ranks(3, search_random_graphs) == capsys.readouterr().out


@pytest.mark.slow
def test_the_commands(tmp_path):
    (tmp_path / "g.txt").write_text("a d 9\na c 1\nc b 1\nb d 1.5\ne b 0.5\n")
    found = command(
        "sssp", "g.txt", "--source", "a", "--source", "e", "--target", "d", "--paths", "-o", "-", cwd=tmp_path
    )
    assert found.stdout == "vertex,distance,via\ne,0,\nb,0.5,e\nd,2,b\n"
    assert "no vertex 'z'" in failure("bfs", "g.txt", "--source", "a", "--target", "z", cwd=tmp_path)


def test_a_search_needs_a_source():
    with pytest.raises(bulkstep.InputError, match="at least one source"):
        bulkstep.bfs(bulkstep.Graph.from_edges([0], [1]), [])


@pytest.mark.slow
@pytest.mark.parametrize("paths", [False, True])
def test_a_hub_that_keeps_being_offered_a_shorter_way_does_not_make_the_work_quadratic(paths):
    def vertices_run(half):
        path, hub = np.arange(half), np.full(half, half)
        tails, heads = np.r_[path[:-1], path, hub], np.r_[path[1:], hub, half + 1 + path]
        graph = bulkstep.Graph.from_edges(tails, heads, np.r_[np.ones(half - 1), 2 * (half - path), np.ones(half)])
        result = bulkstep.sssp(graph, 0, paths=paths)
        assert result.to_arrow()["distance"].to_pylist() == [*path, half + 1, *hub + 2]
        return sum(superstep.active for superstep in result.history)

    assert vertices_run(15_000) < 12 * vertices_run(1500)


@pytest.mark.slow
def test_dear_shortcuts_do_not_make_the_work_quadratic():
    """Without an order, every vertex beyond the frontier would improve in every superstep."""
    n = 10_000
    chain = np.arange(n)
    graph = bulkstep.Graph.from_edges(
        np.r_[chain, 0 * chain], np.r_[chain + 1, chain + 1], np.r_[chain**0, 2 * chain + 2]
    )
    result = bulkstep.sssp(graph, 0)
    assert result.to_arrow()["distance"].to_pylist() == list(range(n + 1))
    assert sum(superstep.active for superstep in result.history) < 1000 * n
