"""Every example, compiled and interpreted, on random graphs and several rank counts, against another method."""

import itertools
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from harness import PROJECT
from programs.graphs import SAMPLES, both_ways
from scipy import sparse
from scipy.sparse import csgraph

import bulkstep
from bulkstep.commands.program_files import load_program
from bulkstep.vertex_programs.leiden import Leiden
from bulkstep.vertex_programs.local_moves import move_vertices

EXAMPLES = sorted(path.stem for path in (PROJECT / "examples").glob("*.py"))


def example(name, **settings):
    return load_program(str(PROJECT / "examples" / f"{name}.py"), settings)


def pagerank(sample, graph):
    links = sample.matrix()
    links[links.sum(axis=1) == 0] = 1
    walk = (links / links.sum(axis=1, keepdims=True)).T
    solved = np.linalg.solve(np.eye(sample.n) - 0.5 * walk, np.full(sample.n, 0.5 / sample.n))
    assert both_ways(graph, example("pagerank", damping="0.5"))["rank"] == pytest.approx(solved, abs=1e-7)


def cores(sample, graph):
    simple = sample.graph(undirected=True, mirror="max", duplicates="drop", self_loops="drop")
    assert both_ways(simple, example("cores"))["core"] == bulkstep.cores(graph)["core"].tolist()


def hits(sample, graph):
    links, found = sample.matrix(), both_ways(graph, example("hits", epsilon="1e-7"))
    if links.any():
        hubs, _, authorities = np.linalg.svd(links)
        assert found["hub"] == pytest.approx(abs(hubs[:, 0]) / abs(hubs[:, 0]).sum(), abs=1e-5)
        assert found["authority"] == pytest.approx(abs(authorities[0]) / abs(authorities[0]).sum(), abs=1e-5)


def belief_propagation(sample, graph):
    """On a random tree, against the sum over every way to give the vertices their kinds."""
    random, n = np.random.default_rng(sample.n), min(sample.n + 1, 9)
    children, evidence = np.arange(1, n), random.normal(size=n)
    parents = random.integers(0, children)
    kinds = np.array(list(itertools.product([0, 1], repeat=n)))
    odds = np.exp(kinds @ evidence) * np.where(kinds[:, children] == kinds[:, parents], 0.8, 0.2).prod(axis=1)
    tree, start = (
        bulkstep.Graph.from_edges(children, parents, undirected=True),
        {"vertex": range(n), "evidence": evidence},
    )
    found = both_ways(tree, example("belief_propagation", agreement="0.8"), start=start)
    assert found["chance"] == pytest.approx(odds @ kinds / odds.sum())


def emitted_both_ways(graph, program):
    compiled, interpreted = (bulkstep.run(graph, program, interpreted=way).emitted.to_arrow() for way in (False, True))
    assert compiled == interpreted
    return compiled


def random_walks(sample, graph):
    rows, links = emitted_both_ways(graph, example("random_walks", walks="2")).to_pylist(), sample.matrix()
    walks = sorted(row["path"][: row["hops"] + 1] for row in rows)
    assert [walk[0] for walk in walks] == sorted([*range(sample.n)] * 2)
    for walk in walks:
        assert len(set(walk)) == len(walk) and links[walk[:-1], walk[1:]].all()
        assert len(walk) == 20 or set(links[walk[-1]].nonzero()[0]) <= set(walk)
    assert sample.n < 9 or walks[::2] != walks[1::2]


def spanning_forest(sample, graph):
    lightest = np.full((sample.n, sample.n), np.inf)
    np.minimum.at(lightest, (sample.sources, sample.targets), sample.weights)
    lightest = np.minimum(lightest, lightest.T)
    expected = csgraph.minimum_spanning_tree(np.nan_to_num(lightest, posinf=0))
    found = emitted_both_ways(graph, example("spanning_forest"))
    in_order = found.select(["source", "target", "weight"]).sort_by([("source", "ascending"), ("target", "ascending")])
    assert in_order.to_pylist() == bulkstep.forest(graph).to_arrow().to_pylist()
    weights, *ends = (column.to_numpy() for column in found.columns)
    assert sorted(weights) == sorted(expected.data) and (lightest[*ends] == weights).all()
    forest = sparse.coo_array((weights, ends), shape=lightest.shape)
    assert csgraph.connected_components(forest)[0] == sample.n - len(weights)


def label_spreading(sample, graph):
    known, links = np.arange(0, sample.n, 4), sample.matrix() + sample.matrix().T
    beliefs = np.zeros((sample.n, 3))
    for _ in range(5):
        heard = links @ beliefs
        beliefs = np.array([row / row.sum() if row.any() else [0.7, 0.2, 0.1] for row in heard])
        beliefs[known] = np.eye(3)[known % 3]
    program = example("label_spreading", prior="0.7,0.2,0.1", iterations="4")
    found = both_ways(graph, program, start={"vertex": known, "known": known % 3 + 1})
    np.testing.assert_allclose(found["belief"], beliefs)


def origins(sample, graph):
    expected = []
    for vertex in range(sample.n):
        earlier = [(-weight, target) for source, target, weight in sample.edges() if target < source == vertex]
        expected.append(expected[min(earlier)[1]] if earlier else vertex)
    assert both_ways(graph, example("origins"))["origin"] == expected


def components(sample, graph):
    _, groups = csgraph.connected_components(sample.matrix(), connection="weak")
    smallest = np.unique(groups, return_index=True)[1][groups].tolist()
    assert both_ways(graph, example("components"))["component"] == smallest
    assert bulkstep.components(graph).to_arrow()["component"].to_pylist() == smallest


class FirstSweep(Leiden):
    def compute_partition(self, part, step):
        level = replace(self.first_hierarchy(part, 0).graph, seed=self.seed)
        with patch("bulkstep.vertex_programs.local_moves.MOST_SWEEPS", 1):
            part.state.community = level.own_labels(move_vertices(level, level.own_ids))


def local_moves(sample, graph):
    expected = bulkstep.run(graph, FirstSweep(resolution=1, seed=5)).to_arrow()["community"].to_pylist()
    assert both_ways(graph, example("local_moves", sweeps="1", seed="5"))["community"] == expected
    assert sample.n < 9 or len(set(expected)) < sample.n


def neighbor_degree(sample, graph):
    degrees = sample.matrix().sum(axis=1)
    expected = sample.matrix() @ degrees / np.maximum(degrees, 1)
    assert both_ways(graph, example("neighbor_degree"))["neighbor_degree"] == pytest.approx(expected)


def check(names):
    for number, sample in enumerate(SAMPLES):
        graph = sample.graph(partitioner=["hash", "range"][number % 2])
        for name in names:
            globals()[name](sample, graph)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_on_one_rank(name):
    check([name])


@pytest.mark.parametrize("ranks", [2, 3])
def test_on_several_ranks(ranks, on_ranks):
    on_ranks(ranks, check, EXAMPLES, round_bytes=512)
