"""Centralities by lengths, and in small components, against igraph; and the radii that far searches raise."""

import json

import igraph
import numpy as np
import pytest
from harness import shared_data
from random_graphs import as_igraph, load

import bulkstep

# Sums of these tie exactly, and also only to rounding, as 0.1 + 0.2 and 0.3 do.
LENGTHS = np.array([0.1, 0.2, 0.3, 1 / 3, 2 / 3, 1, 1, 2, 250])


def column(result):
    return result.to_arrow().column(1).to_numpy()


def truths(peer, lengths=None):
    reached_by = np.array(peer.neighborhood_size(order=peer.vcount(), mode="in")) - 1
    nearness = np.nan_to_num(peer.closeness(mode="in", weights=lengths))
    return {
        "closeness": nearness * reached_by / max(peer.vcount() - 1, 1),
        "harmonic": np.array(peer.harmonic_centrality(mode="in", weights=lengths, normalized=False)),
        "betweenness": np.array(peer.betweenness(weights=lengths)),
    }


def check_lengths(case):
    random = np.random.default_rng(len(case["edges"]))
    some = random.choice(LENGTHS, random.integers(1, 5))
    edges = [(source, target, random.choice(some)) for source, target, _ in case["edges"]]
    graph = load(case | {"edges": edges, "weighted": True})
    peer = as_igraph(graph)
    largest = max(2, *peer.connected_components("weak").sizes())
    for name, truth in truths(peer, peer.es["weight"] or None).items():
        for samples in {largest, 2048}:
            result = getattr(bulkstep, name)(graph, lengths=True, samples=samples)
            assert column(result) == pytest.approx(truth, abs=1e-9) and result.summary == {"exact": True}


def test_lengths_agree_with_igraph(holds_on_any_ranks):
    holds_on_any_ranks(check_lengths, examples=25)


def as_graph(peer, lengths=None, seed=0, **options):
    """Both graphs, with ids that scatter each component over the ranks."""
    ends = np.random.default_rng(seed).permutation(peer.vcount())[peer.get_edgelist()]
    peer = igraph.Graph(peer.vcount(), ends, directed=peer.is_directed())
    options |= {"vertices": np.arange(peer.vcount()), "undirected": not peer.is_directed()}
    return bulkstep.Graph.from_edges(*ends.T, lengths, **options), peer


def check_a_grid_of_ties_and_a_resumed_run(folder):
    grid = igraph.Graph.Lattice([7, 9], circular=False)
    lengths = np.random.default_rng(0).choice(LENGTHS[:3], grid.ecount())
    graph, peer = as_graph(grid, lengths, partitioner="hash")
    for name, truth in truths(peer, lengths).items():
        options = {"lengths": True, "checkpoint": f"{folder}/{name}", "resume": True}
        with pytest.raises(bulkstep.UnfinishedError, match="24 of 63 searches are done"):
            getattr(bulkstep, name)(graph, max_supersteps=3, **options)
        assert column(getattr(bulkstep, name)(graph, **options)) == pytest.approx(truth)


def test_a_grid_of_ties_and_a_resumed_run(tmp_path, on_ranks):
    on_ranks(2, check_a_grid_of_ties_and_a_resumed_run, tmp_path)


def test_lengths_where_a_float_cannot_count_the_paths():
    """Each link of this path is 1,000 edges, so that 10^327 paths join its ends."""
    links = np.arange(109).repeat(1000)
    result = bulkstep.betweenness(bulkstep.Graph.from_edges(links, links + 1, 0.1 + links), lengths=True)
    assert column(result) == pytest.approx([before * (109 - before) for before in range(110)])


@pytest.mark.parametrize(
    ("algorithm", "lengths", "options", "words"),
    [
        (bulkstep.harmonic, [1, 0], {}, "needs lengths above 0"),
        (bulkstep.betweenness, [1, 0], {}, "needs lengths above 0"),
        (bulkstep.betweenness, [1e20, 1], {}, "counts as a length of 0"),
        (bulkstep.betweenness, [1, -1], {"negative_weights": True}, "negative"),
        (bulkstep.betweenness, [1, 1], {"duplicates": "drop"}, "keep_lightest"),
        (bulkstep.closeness, [1, 0], {}, "needs lengths above 0"),
        (bulkstep.harmonic, None, {}, "needs weights"),
    ],
)
def test_weights_that_are_no_lengths_are_refused(algorithm, lengths, options, words):
    with pytest.raises(bulkstep.InputError, match=words):
        algorithm(bulkstep.Graph.from_edges([0, 1], [1, 2], lengths, **options), lengths=True)


def print_centralities_of_many_components():
    """With a giant and without. Components of up to 40 vertices are exact, and larger ones are right on average."""
    found = []
    for large, directed in [([700], False), ([150, 200], False), ([700, 60], True)]:
        parts = [igraph.Graph.Tree(size, 2, mode="out" if directed else "undirected") for size in (1, 2, 3, 17, 40)]
        parts += [igraph.Graph.De_Bruijn(2, 5).as_directed() if directed else igraph.Graph.Famous("Zachary")] * 2
        parts += [igraph.Graph.Lattice([size // 10, 10], directed=directed, mutual=True) for size in large]
        graph, peer = as_graph(igraph.disjoint_union(parts))
        components = peer.connected_components("weak")
        sizes = np.array(components.sizes())[components.membership]
        for name, truth in truths(peer).items():
            result = getattr(bulkstep, name)(graph, samples=40)
            values = column(result)
            assert values[sizes <= 40] == pytest.approx(truth[sizes <= 40]) and result.summary == {"exact": False}
            assert all(values[sizes == size].sum() == pytest.approx(truth[sizes == size].sum(), 0.25) for size in large)
            found.append(values.round(6).tolist())
    if graph.comm.rank == 0:
        print(json.dumps(found))


def test_small_components_are_exact_on_any_number_of_ranks(capsys, on_ranks):
    print_centralities_of_many_components()
    assert on_ranks(3, print_centralities_of_many_components) == capsys.readouterr().out


def test_a_thousand_paths_of_three_are_exact_and_take_one_batch():
    graph, peer = as_graph(igraph.Graph.Ring(3, circular=False) * 1000)
    for name, truth in truths(peer).items():
        result = getattr(bulkstep, name)(graph)
        assert column(result) == pytest.approx(truth, rel=1e-15, abs=0)
        assert result.summary == {"exact": True} and result.supersteps < 10


def test_an_estimate_of_closeness_knows_the_share_that_reaches_an_undirected_vertex():
    graph, peer = as_graph(igraph.Graph.Full(60) + igraph.Graph.Full(30))
    result = bulkstep.closeness(graph, samples=7)
    assert column(result) == pytest.approx(truths(peer)["closeness"])
    assert result.estimates == {"closeness": "an estimate"}


def exact_share(graph, peer, **options):
    result, truth = bulkstep.radius(graph, **options), np.array(peer.eccentricity(mode="out"))
    radii = column(result)
    assert (radii <= truth).all()
    assert result.summary["diameter"] == radii.max() == len(result.summary["pairs_within_hops"]) - 1
    return np.mean(radii == truth)


@pytest.mark.slow
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("vertices", "copies"), [(2500, 1), (250, 10)])
def test_radii_are_nearly_all_exact_in_every_component_and_never_too_high(vertices, copies, directed):
    ends = np.random.default_rng(vertices).integers(0, vertices, (2 * vertices, 2))
    assert exact_share(*as_graph(igraph.Graph(vertices, ends, directed=directed) * copies)) > 0.97


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("out.opsahl-powergrid", 0.99), ("rome99-arcs.gr", 0.8)])
def test_the_radii_of_published_graphs(name, least):
    graph = bulkstep.read_graph(shared_data(f"real/{name}"), undirected=True)
    edges = graph.edges().to_arrow()
    ends = np.column_stack([graph.ids_of(edges[end].to_pylist()) for end in ("source", "target")])
    assert exact_share(graph, igraph.Graph(graph.num_vertices, ends)) >= least
