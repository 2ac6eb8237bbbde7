"""What shows only beyond a few vertices: sketches, many supersteps, and published graphs."""

import json
from collections import Counter
from itertools import product

import numpy as np
import pandas
import pytest
import scipy.sparse.csgraph
import scipy.sparse.linalg
from harness import shared_data

import bulkstep

STAR_AND_TREE = [
    (0, 1),
    (1, 2),
    (1, 3),
    (3, 4),
    (3, 6),
    (5, 6),
    (6, 7),
    (6, 8),
    (6, 9),
    *((10, n) for n in range(11, 16)),
]


@pytest.mark.slow
def test_effective_radii_give_the_table_in_the_pegasus_manual():
    graph = bulkstep.Graph.from_edges(*zip(*STAR_AND_TREE, strict=True), undirected=True)
    radii = bulkstep.radius(graph).to_arrow()["effective_radius"].to_pylist()
    assert Counter(int(radius + 0.5) for radius in radii) == {1: 1, 2: 6, 3: 3, 4: 6}


def test_sketches_are_right_for_many_small_components():
    middles = np.arange(3000) * 3 + 1
    graph = bulkstep.Graph.from_edges([*middles, *middles], [*middles - 1, *middles + 1], undirected=True)
    summary = bulkstep.radius(graph).summary
    assert not summary["exact"] and "diameter" in summary["lower_bounds"]
    assert summary["pairs_within_hops"] == pytest.approx([9000, 21000, 27000], rel=0.01)


def walk_along_a_ladder(folder):
    """From its middle, the walk either stays among a few of the vertices, or outgrows them and wakes the rest."""
    for length, weights in product([40_000, 2000], [None, np.array([1, 0, 2.5, 1])]):
        rungs = np.arange(length - 2)
        sources, targets = np.r_[rungs, rungs, rungs + 1], np.r_[rungs + 1, rungs + 2, rungs]
        weights = None if weights is None else np.resize(weights, len(sources))
        graph = bulkstep.Graph.from_edges(sources, targets, weights)
        result = bulkstep.rwr(graph, length // 2, epsilon=1e-12)

        matrix = scipy.sparse.csr_array((np.ones(len(sources)) if weights is None else weights, (sources, targets)))
        matrix.resize(length, length)
        passing = scipy.sparse.diags_array(1 / matrix.sum(axis=1).clip(1e-300)) @ matrix
        system = (scipy.sparse.eye_array(length) - 0.85 * passing.T).tocsc()
        visits = scipy.sparse.linalg.spsolve(system, 1.0 * (np.arange(length) == length // 2))
        assert result.to_arrow()["score"].to_numpy() == pytest.approx(visits / visits.sum(), abs=1e-11)
        last_active = graph.comm.sum(result.history[-1].active)
        assert last_active == length if length == 2000 else last_active < 1000

        saved = {"epsilon": 1e-12, "checkpoint": f"{folder}/{length}-{weights is None}", "resume": True}
        for supersteps in (5, 60):
            with pytest.raises(bulkstep.UnfinishedError):
                bulkstep.rwr(graph, length // 2, max_supersteps=supersteps, **saved)
        assert bulkstep.rwr(graph, length // 2, **saved).to_arrow() == result.to_arrow()


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_local_walk_solves_the_linear_system_and_resumes_to_the_same_bits(ranks, tmp_path, on_ranks):
    on_ranks(ranks, walk_along_a_ladder, str(tmp_path))


def print_estimated_radii():
    edges = np.random.default_rng(1).integers(0, 3000, (2, 5000))
    table = bulkstep.radius(bulkstep.Graph.from_edges(*edges), seed=7).to_arrow()
    if bulkstep.comm.world.world().rank == 0:
        print(json.dumps(table.to_pydict()))


def test_sketches_do_not_depend_on_the_rank_count(on_ranks):
    one, three = (json.loads(on_ranks(ranks, print_estimated_radii)) for ranks in (1, 3))
    assert one == three and max(one["radius"]) > 10


def join_long_chains_and_thin_trees():
    for partitioner, chain in product(
        ["hash", "stripes"], [np.random.default_rng(0).permutation(50_000), np.arange(50_000)]
    ):
        result = bulkstep.components(bulkstep.Graph.from_edges(chain[:-1], chain[1:], partitioner=partitioner))
        assert result.summary == {"components": 1, "largest": 50_000}
        assert result.supersteps < 50
    for count in (6000, 10_000, 12_000, 60_000):  # around half an edge a vertex, components are at their deepest
        edges = np.random.default_rng(count).integers(0, 20_000, (2, count))
        matrix = scipy.sparse.coo_array((np.ones(count), edges), (20_000, 20_000))
        groups = scipy.sparse.csgraph.connected_components(matrix, directed=False)[1]
        found = bulkstep.components(bulkstep.Graph.from_edges(*edges, vertices=np.arange(20_000))).to_arrow()
        assert np.array_equal(found["component"], np.unique(groups, return_index=True)[1][groups])
        assert np.array_equal(found["size"], np.bincount(groups)[groups])


def test_components_take_about_log_n_supersteps(on_ranks):
    on_ranks(3, join_long_chains_and_thin_trees)


def check_published_graphs(folder):
    for name, answer in json.loads(shared_data("real/answers.json").read_text()).items():
        graph = bulkstep.read_graph(f"{folder}/{name}")
        top = bulkstep.pagerank(graph).top(len(answer["pagerank_top"])).to_pydict()
        found = dict(zip(map(str, top["vertex"]), top["pagerank"], strict=True))
        assert found == pytest.approx(answer["pagerank_top"], abs=1e-7)
        summary = bulkstep.components(graph).summary
        assert summary == {"components": answer["components"], "largest": answer["largest_component"]}
        summary = bulkstep.radius(bulkstep.read_graph(f"{folder}/{name}", undirected=True)).summary
        assert summary["effective_diameter"] == pytest.approx(answer["undirected_effective_diameter"], rel=0.1)


def test_published_graphs(on_ranks):
    on_ranks(2, check_published_graphs, shared_data("real"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda graph: bulkstep.pagerank(graph, damping=1), "damping"),
        (lambda graph: bulkstep.pagerank(graph, epsilon=float("nan")), "epsilon"),
        (lambda graph: bulkstep.rwr(graph), "give query="),
        (lambda graph: bulkstep.rwr(graph, "zz"), "'zz'"),
        (lambda graph: bulkstep.rwr(graph, "01"), "'01'"),
        (lambda graph: bulkstep.rwr(graph, {1: -1}), "negative"),
        (lambda graph: bulkstep.rwr(graph, {1: 0}), "above 0"),
        (lambda graph: bulkstep.rwr(graph, "zz", skip_missing=True), "no vertex"),
        (lambda graph: bulkstep.rwr(graph, 1, damping=0.5, restart=0.5), "not both"),
        (lambda graph: bulkstep.rwr(graph, pandas.Series({1: 3})), "Series"),
        (lambda graph: bulkstep.radius(graph, sketches=2.5), "whole number"),
        (lambda graph: bulkstep.bfs(graph, None), "needs source="),
        (lambda graph: bulkstep.bfs(graph, 9), "'9'"),
        (lambda graph: bulkstep.sssp(graph, 1), "weights"),
        (lambda graph: bulkstep.components(graph, method="propagate", max_supersteps=2), "supersteps"),
        (lambda _: bulkstep.pagerank(bulkstep.Graph.from_edges([1], [2], [1e-320])), "scale"),
        (lambda _: bulkstep.pagerank(bulkstep.Graph.from_edges([1, 1], [2, 3], [1e308, 1e308])), "scale"),
        (lambda _: bulkstep.sssp(bulkstep.Graph.from_edges([1], [2], [-1], negative_weights=True), 1), "negative"),
        (lambda _: bulkstep.sssp(bulkstep.Graph.from_edges([1], [2], [1], duplicates="drop"), 1), "keep_lightest"),
    ],
)
def test_what_has_no_answer_is_an_error(call, words):
    with pytest.raises(bulkstep.BulkstepError, match=words):
        call(bulkstep.Graph.from_edges([1, 2, 3, 4], [2, 3, 4, 5]))


@pytest.mark.parametrize("name", ["pagerank", "components", "radius", "degree", "communities", "clustering"])
def test_an_empty_graph_gives_an_empty_table(name):
    result = getattr(bulkstep, name)(bulkstep.Graph.from_edges([], []))
    assert len(result.to_arrow()) == len(result.top(3)) == 0 and len(result.columns) > 1
