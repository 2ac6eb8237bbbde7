"""Partitioners move vertices, and never change the graph."""

import numpy as np
import pytest
from harness import shared_data

import bulkstep


def shapes():
    """Edges whose ids say nothing of who is near whom, and the most of them that `locality` may cut."""
    generator = np.random.default_rng(3)
    cells = generator.permutation(60 * 60).reshape(60, 60)
    grid = np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()], np.r_[cells[1:].ravel(), cells[:, 1:].ravel()]
    corners = generator.permutation(3000).reshape(-1, 3)
    path = generator.permutation(5000)
    skewed = generator.permutation(4000)[(4000 * generator.random((2, 40_000)) ** 3).astype(int)]
    return {
        "grid": (grid, 0.1),
        "triangles": ((corners.ravel(), np.roll(corners, 1, axis=1).ravel()), 0.01),
        "path": ((path[:-1], path[1:]), 0.03),
        "ordered path": ((np.arange(5000), np.arange(5000) + 1), 0.001),
        "skewed": (skewed, 0.75),
    }


def owners_and_edges(graph):
    """Each id's rank, and the sorted (source id, target id, weight) rows."""
    ids, comm = graph.partition.placement.ids, graph.comm
    owners = np.empty(graph.num_vertices, int)
    for rank, own in enumerate(comm.allgather(ids)):
        owners[own] = rank
    sources, targets, weights = graph.partition.neighbors("out").edges_from(range(len(ids)))
    parts = comm.allgather(np.column_stack([ids[sources], targets, weights]).astype(int))
    return owners, np.array(sorted(edge for part in parts for edge in part), int).reshape(-1, 3)


def check_locality():
    tiny = {"empty": (([], []), 0), "loop": (([5], [5]), 0), "star": (([0, 0, 0], [1, 2, 3]), 1)}
    for name, ((sources, targets), most_cut) in (shapes() | tiny).items():
        for undirected in (False, True):
            options = {"weights": np.arange(len(sources)) % 5, "undirected": undirected, "mirror": "max"}
            graphs = [
                bulkstep.Graph.from_edges(sources, targets, partitioner=p, **options)
                for p in ("hash", "locality", "locality")
            ]
            (_, expected), (owners, edges), (again, _) = map(owners_and_edges, graphs)
            assert np.array_equal(edges, expected) and np.array_equal(owners, again), name
            assert graphs[0].num_edges == graphs[1].num_edges
            assert (owners[edges[:, 0]] != owners[edges[:, 1]]).sum() <= most_cut * len(edges), name
            for loads in () if name in tiny else (owners, owners[edges[:, 0]]):
                shares = np.bincount(loads, minlength=graphs[0].comm.size) * graphs[0].comm.size / len(loads)
                assert abs(shares - 1).max() <= 0.1, (name, shares)


def test_locality_is_balanced_repeatable_and_cuts_little(on_ranks):
    on_ranks(5, check_locality)


def check_stripes():
    """A grid keeps its locality. A graph whose degrees fall with its ids is even in vertices as well as edges."""
    cells = np.arange(600 * 400).reshape(600, 400)
    grid = np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()], np.r_[cells[1:].ravel(), cells[:, 1:].ravel()]
    skewed = (240_000 * np.random.default_rng(0).random((2, 600_000)) ** 2).astype(int)
    for edges, most_cut in [(grid, 0.03), (skewed, 0.7)]:
        graph = bulkstep.Graph.from_edges(*edges)
        out = graph.partition.out
        assert graph.comm.sum((out.rows.targets >= out.own_count).sum()) < most_cut * graph.num_edges
        for load, whole in [(out.own_count, graph.num_vertices), (len(out.rows.targets), graph.num_edges)]:
            assert load * graph.comm.size == pytest.approx(whole, rel=0.1)


def test_the_default_keeps_the_locality_of_the_ids_and_is_balanced(on_ranks):
    on_ranks(3, check_stripes)


def compare_traffic(path):
    sent, scores = [], []
    for partitioner in ("hash", "locality"):
        graph = bulkstep.read_graph(path, partitioner=partitioner)
        before = graph.comm.bytes_sent
        result = bulkstep.pagerank(graph, iterations=3)
        sent.append(graph.comm.sum(graph.comm.bytes_sent - before))
        scores.append(np.array(result.to_arrow()["pagerank"].to_pylist()))
    assert 3 * sent[1] <= sent[0]
    np.testing.assert_allclose(*scores, rtol=1e-12)


def test_locality_sends_a_third_of_the_bytes_on_a_mesh(on_ranks):
    on_ranks(4, compare_traffic, shared_data("real/mdual.graph.gz"))


def use_a_function():
    def by_site(vertices):
        assert vertices.degrees.tolist() == [[2, 0, 1, 1][i] for i in vertices.ids] and vertices.num_vertices == 4
        return [int(name.startswith("b")) * (vertices.ranks - 1) for name in vertices.names.to_pylist()]

    edges = ["a/1", "a/1", "b/1", "b/2"], ["a/2", "b/1", "b/2", "a/1"], [1, 2, 3, 4]
    owners, found = owners_and_edges(bulkstep.Graph.from_edges(*edges, partitioner=by_site))
    assert owners.tolist() == [0, 0, 2, 2] and found.tolist() == [[0, 1, 1], [0, 2, 2], [2, 3, 3], [3, 0, 4]]
    for wrong in (lambda v: v.ids + 1, lambda v: v.ids * 0 - 1, lambda v: v.ids / 9, lambda v: 0, lambda v: None):
        with pytest.raises(bulkstep.InputError, match="one integer from 0 to 2 for each vertex"):
            bulkstep.Graph.from_edges(*edges, partitioner=wrong)
    with pytest.raises(bulkstep.InputError, match="one of stripes, hash, range, locality, or a function"):
        bulkstep.Graph.from_edges(*edges, partitioner="metis")


def test_users_can_give_a_function(on_ranks):
    on_ranks(3, use_a_function)
