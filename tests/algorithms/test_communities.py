"""Leiden against igraph: its modularity, its connected communities, and its one answer on any number of ranks."""

import random
import re
from itertools import pairwise

import igraph
import numpy as np
import pytest
from random_graphs import as_igraph, load

import bulkstep


def membership(result):
    names, labels = result.to_arrow().to_pydict().values()
    return [names.index(label) for label in labels]


def check_communities(case):
    graph = load(case)
    resolution = 1.0 if len(case["edges"]) % 2 else 0.4
    result = bulkstep.communities(graph, resolution=resolution)
    labels, peer = membership(result), as_igraph(graph).as_undirected("each")
    for label in set(labels):
        members = [vertex for vertex, own in enumerate(labels) if own == label]
        assert label == members[0] and peer.subgraph(members).is_connected()
    has_weight = peer.ecount() and any(peer.es["weight"])
    modularity = peer.modularity(labels, "weight", resolution) if has_weight else 0
    assert result.summary == {"communities": len(set(labels)), "modularity": pytest.approx(modularity, abs=1e-9)}
    if has_weight:
        assert modularity >= peer.modularity(range(len(labels)), "weight", resolution) - 1e-9


def test_communities_are_connected_and_their_modularity_is_igraph_s(holds_on_any_ranks):
    holds_on_any_ranks(check_communities, examples=16)


def answers_on_larger_graphs():
    """The weights are not whole, so that sums in another order would round in another way."""
    random.seed(0)
    blocks = igraph.Graph.SBM(np.where(np.eye(12), 0.15, 0.01).tolist(), [50] * 12)
    for peer in (blocks, igraph.Graph.Lattice([30, 30], circular=False), igraph.Graph.Barabasi(1000, 2)):
        weights = np.random.default_rng(0).random(peer.ecount()) * 1e-200
        graph = bulkstep.Graph.from_edges(*np.array(peer.get_edgelist()).T, weights, undirected=True)
        result = bulkstep.communities(graph)
        labels = result.to_arrow()["community"].to_pylist()
        best = peer.community_leiden("modularity", weights * 1e200).membership
        assert result.summary["modularity"] >= 0.98 * peer.modularity(best, weights * 1e200)
        assert all(peer.subgraph(np.flatnonzero(np.equal(labels, label))).is_connected() for label in set(labels))
        if graph.comm.rank == 0:
            print(result.summary, labels)


def test_the_answer_is_as_good_as_igraph_s_and_the_same_on_any_ranks(capsys, on_ranks):
    answers_on_larger_graphs()
    assert on_ranks(3, answers_on_larger_graphs) == capsys.readouterr().out


@pytest.mark.slow
def test_moves_between_the_passes_bring_a_mesh_past_igraph_s_modularity_in_few_passes():
    random.seed(0)
    peer = igraph.Graph.Lattice([25, 25, 25], circular=False)
    graph = bulkstep.Graph.from_edges(*np.array(peer.get_edgelist()).T)
    result = bulkstep.communities(graph)
    assert result.to_arrow().column_names == ["vertex", "community"]
    with pytest.raises(bulkstep.UnfinishedError, match=r"pass [123],"):
        bulkstep.communities(graph, max_supersteps=result.supersteps - 1)
    assert result.summary["modularity"] > peer.community_leiden("modularity", n_iterations=3).modularity


@pytest.mark.slow
def test_the_seed_and_the_resolution_matter():
    graph = bulkstep.Graph.from_edges(*np.array(igraph.Graph.Lattice([20, 20]).get_edgelist()).T)
    usual = bulkstep.communities(graph)
    assert membership(bulkstep.communities(graph, seed=1)) != membership(usual)
    counts = [bulkstep.communities(graph, resolution=value).summary["communities"] for value in (0, 1, 5, 1e6)]
    assert 1 == counts[0] < counts[1] < counts[2] < counts[3] == 400


def lattice():
    return bulkstep.Graph.from_edges(*np.array(igraph.Graph.Lattice([30, 30]).get_edgelist()).T)


def take_one_more_superstep(folder, done):
    """Return what the run says as it stops, or its result."""
    try:
        return bulkstep.communities(lattice(), checkpoint=folder, resume=True, max_supersteps=done + 1)
    except bulkstep.UnfinishedError as error:
        return str(error)


def test_a_run_can_stop_between_any_two_levels_and_go_on_on_other_ranks(tmp_path, on_ranks):
    usual = bulkstep.communities(lattice())
    stops = []
    for done in range(usual.supersteps - 1):
        if done == 1:
            on_ranks(3, take_one_more_superstep, tmp_path, done)
        else:
            stops.append(take_one_more_superstep(tmp_path, done))
    resumed = take_one_more_superstep(tmp_path, usual.supersteps - 1)
    assert (resumed.summary, membership(resumed)) == (usual.summary, membership(usual))
    assert sum(cost.active > 0 for cost in resumed.history) == 1

    places = [tuple(map(int, re.search(r"pass (\d+), level (\d+)", stop).groups())) for stop in stops]
    assert places[0] == (1, 1) and (2, 0) in places and max(places)[0] <= 3
    assert any(one == other and 0 < below < above for (one, above), (other, below) in pairwise(places))
    assert "modularity 0." in stops[-1]


@pytest.mark.parametrize(
    "options", [{"method": "leiden", "iterations": 3}, {"iterations": 3, "seed": 1}, {"resolution": -1}, {}]
)
def test_options_that_do_not_fit_and_negative_weights_are_refused(options):
    graph = bulkstep.Graph.from_edges([1], [2], [1 if options else -1], negative_weights=True)
    with pytest.raises(bulkstep.InputError):
        bulkstep.communities(graph, **options)
