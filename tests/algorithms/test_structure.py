"""Cores, strong components, centralities and the diameter against igraph."""

from contextlib import suppress
from functools import partial
from itertools import pairwise
from unittest.mock import patch

import igraph
import numpy as np
import pytest
from random_graphs import arcs, load

import bulkstep
from bulkstep.errors import UnfinishedError
from bulkstep.vertex_programs import cores as peeling
from bulkstep.vertex_programs import remainder


def twin(graph, names):
    """The same graph in igraph."""
    ends = [(names.index(source), names.index(target)) for source, target, _ in arcs(graph).elements()]
    kept = [(a, b) for a, b in ends if a <= b or not graph.undirected]
    return igraph.Graph(len(names), kept, directed=not graph.undirected)


def column(result, name):
    return result.to_arrow()[name].to_pylist()


def smallest_members(peer):
    clusters = peer.connected_components("strong")
    smallest = [min(members) for members in clusters]
    return [smallest[cluster] for cluster in clusters.membership]


def simple_cores(peer):
    return peer.as_undirected().simplify().coreness()


def check_structure(case):
    names, graph = case["names"], load(case)
    peer = twin(graph, names)

    cores = bulkstep.cores(graph)
    assert column(cores, "core") == simple_cores(peer)
    assert cores.summary == {"degeneracy": max(simple_cores(peer))}

    strong, smallest = bulkstep.components(graph, strong=True), smallest_members(peer)
    assert column(strong, "component") == [names[vertex] for vertex in smallest]
    assert column(strong, "size") == [smallest.count(vertex) for vertex in smallest]

    harmonic = bulkstep.harmonic(graph)
    assert column(harmonic, "harmonic") == pytest.approx(peer.harmonic_centrality(mode="in", normalized=False))
    assert harmonic.summary == {"exact": True}
    assert column(bulkstep.betweenness(graph), "betweenness") == pytest.approx(peer.betweenness())
    check_diameter(graph, peer, names)


def check_diameter(graph, peer, names):
    result, diameter = bulkstep.diameter(graph), peer.diameter(directed=False)
    path = [names.index(name) for name in column(result, "vertex")]
    assert result.summary == {"diameter": diameter}
    assert column(result, "hops") == list(range(diameter + 1))
    assert peer.distances(path[0], path, mode="all")[0] == list(range(diameter + 1))
    assert all(peer.distances(a, b, mode="all") == [[1]] for a, b in pairwise(path))
    return result


def test_small_graphs_agree_with_igraph(holds_on_any_ranks):
    holds_on_any_ranks(check_structure, examples=30)


def shuffled(edges, seed=0):
    """With ids that say nothing of where a vertex lies, so that a chain crosses the ranks at every link."""
    edges = np.array(edges)
    edges = np.random.default_rng(seed).permutation(edges.max() + 1)[edges]
    graph = bulkstep.Graph.from_edges(*edges.T, partitioner="hash")
    return graph, igraph.Graph(graph.num_vertices, edges, directed=True)


def check_long_chains(links):
    triangles = [(3 * i + k, 3 * i + (k + 1) % 3) for i in range(links) for k in range(3)]
    path = [(i, i + 1) for i in range(links)]
    chains = [
        triangles + [(3 * i + 1, 3 * i + 3) for i in range(links - 1)],
        path,
        [*path, (links, 0)],
        path + [(b, a) for a, b in path],
        [(2 * i + a, 2 * i + b) for i in range(links) for a, b in [(0, 2), (2, 3), (3, 1), (1, 0)]],  # a ladder
        [(2 * i + a, 2 * i + b) for i in range(links) for a, b in [(0, 2), (2, 1), (1, 0)]],  # joined triangles
    ]
    for chain in chains:
        graph, peer = shuffled(chain)
        strong = bulkstep.components(graph, strong=True)
        with patch.object(remainder, "cascade", wraps=remainder.cascade) as one_round:
            cores = bulkstep.cores(graph)
        assert column(strong, "component") == smallest_members(peer)
        assert column(cores, "core") == simple_cores(peer)
        assert max(strong.supersteps, one_round.call_count) < links / 10


def test_a_chain_takes_far_fewer_supersteps_than_it_has_links(on_ranks):
    on_ranks(2, check_long_chains, 3000)


def check_toppling_and_resuming(folder):
    """Groups topple from the first round on, and every level starts afresh from a checkpoint."""
    for vertices, edges in [(1, 1), (2, 3), (40, 45), (300, 500), (60, 400)]:
        ends = np.random.default_rng(edges).integers(0, vertices, (edges, 2))
        graph = bulkstep.Graph.from_edges(*ends.T, vertices=np.arange(vertices), partitioner="hash")
        peer = igraph.Graph(vertices, ends, directed=True)
        cores = None
        supersteps = 0
        while cores is None:
            supersteps += 1
            with patch.object(peeling, "PATIENCE", 1), suppress(UnfinishedError):
                cores = bulkstep.cores(graph, checkpoint=f"{folder}/{edges}", resume=True, max_supersteps=supersteps)
        assert column(cores, "core") == simple_cores(peer)
        assert cores.summary == {"degeneracy": max(simple_cores(peer))}


def test_cores_topple_groups_and_resume_at_every_level(tmp_path, on_ranks):
    on_ranks(3, check_toppling_and_resuming, tmp_path)


def sparse_graph(vertices, edges, **options):
    ends = np.random.default_rng(1).integers(0, vertices, (edges, 2))
    graph = bulkstep.Graph.from_edges(*ends.T, vertices=np.arange(vertices), **options)
    return graph, igraph.Graph(vertices, ends, directed=not options.get("undirected"))


def test_harmonic_in_several_batches_and_from_a_sample():
    graph, peer = sparse_graph(1200, 2400)
    truth = np.array(peer.harmonic_centrality(mode="in", normalized=False))
    assert column(bulkstep.harmonic(graph), "harmonic") == pytest.approx(truth)
    sampled = bulkstep.harmonic(graph, samples=600)
    best = truth.argsort()[-100:]
    assert 0 < np.median(abs(np.array(column(sampled, "harmonic"))[best] / truth[best] - 1)) < 0.05
    assert sampled.summary == {"exact": False}


def test_betweenness_from_a_sample():
    graph, peer = sparse_graph(400, 800, undirected=True)
    sampled = bulkstep.betweenness(graph, samples=200)
    assert sampled.summary == {"exact": False}
    assert sum(column(sampled, "betweenness")) == pytest.approx(sum(peer.betweenness()), rel=0.05)


@pytest.mark.slow
def test_betweenness_where_a_float_cannot_count_the_paths():
    """Each link of this path is 1,000 edges, so that 10^327 paths join its ends."""
    links = np.arange(109).repeat(1000)
    result = bulkstep.betweenness(bulkstep.Graph.from_edges(links, links + 1))
    assert column(result, "betweenness") == pytest.approx([before * (109 - before) for before in range(110)])


@pytest.mark.parametrize(
    ("peer", "most_searches"),
    [
        (igraph.Graph.Lattice([40, 50], circular=False), 8),
        (igraph.Graph.Ring(150), 20),
        (igraph.Graph.Ring(6) * 400 + igraph.Graph.Star(5) * 400, 20),
        (igraph.Graph.Tree(2000, 3) + igraph.Graph.Ring(40, circular=False), 8),
    ],
)
def test_the_diameter_takes_few_searches(peer, most_searches):
    result = check_diameter(bulkstep.Graph.from_edges(*np.transpose(peer.get_edgelist())), peer, range(peer.vcount()))
    assert result.supersteps < most_searches * (result.summary["diameter"] + 4)


@pytest.mark.slow
@pytest.mark.parametrize("sketches", [1, 16])
def test_radius_counts_no_more_pairs_than_the_components_hold(sketches):
    for undirected in (True, False):
        graph, peer = sparse_graph(1500, 1100, undirected=undirected)
        joined = sum(size**2 for size in peer.connected_components("weak").sizes())
        for seed in range(4):
            pairs = bulkstep.radius(graph, sketches=sketches, seed=seed).summary["pairs_within_hops"]
            assert pairs[0] == 1500 and pairs == sorted(pairs)
            assert pairs[-1] == joined if undirected else pairs[-1] <= joined


def check_resuming(folder):
    graph, _ = sparse_graph(600, 1800)
    algorithms = [bulkstep.cores, bulkstep.harmonic, bulkstep.diameter]
    algorithms += [partial(bulkstep.components, strong=True), partial(bulkstep.betweenness, samples=20)]
    for number, algorithm in enumerate(algorithms):
        unbroken, options = algorithm(graph), {"checkpoint": f"{folder}/{number}", "resume": True}
        for supersteps in (1, 3):
            with pytest.raises(bulkstep.UnfinishedError):
                algorithm(graph, max_supersteps=supersteps, **options)
        resumed = algorithm(graph, **options)
        assert resumed.to_arrow().equals(unbroken.to_arrow()) and resumed.summary == unbroken.summary


def test_each_goes_on_from_a_checkpoint(tmp_path, on_ranks):
    on_ranks(2, check_resuming, tmp_path)
