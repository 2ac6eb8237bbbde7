"""The loader against counting edges by hand."""

from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from random_graphs import arcs, load

import bulkstep
from bulkstep.comm.world import world


def mirrored(edges, combine):
    """Equal weights pair up first, then what is left, lightest first."""
    result = [edge for edge in edges if edge[0] == edge[1]]
    for low, high in {tuple(sorted(edge[:2])) for edge in edges if edge[0] != edge[1]}:
        up, down = (Counter(w for *ends, w in edges if ends == way) for way in ([low, high], [high, low]))
        rest_up, rest_down = sorted((up - down).elements()), sorted((down - up).elements())
        weights = [combine(weight, weight) for weight in (up & down).elements()]
        weights += [*map(combine, rest_up, rest_down), *rest_up[len(rest_down) :], *rest_down[len(rest_up) :]]
        result += [(*ends, weight) for weight in weights for ends in [(low, high), (high, low)]]
    return result


def expected_arcs(case, min_weight=None, mirror="max", duplicates="keep", keep_lightest=False, self_loops="keep"):
    edges = [(s, t, w if case["weighted"] else 1.0) for s, t, w in case["edges"] if w >= (min_weight or 0)]
    if case["undirected"]:
        edges = mirrored(
            edges, {"max": max, "min": min, "sum": lambda a, b: a + b}[mirror if case["weighted"] else "max"]
        )
    if duplicates == "drop":
        edges = list({edge[:2]: edge for edge in sorted(edges, reverse=keep_lightest)}.values())
    edges = [edge for edge in edges if self_loops != "drop" or edge[0] != edge[1]]
    return Counter(edges + [(name, name, 1.0) for name in case["names"] if self_loops == "add"])


def check_cleaning(case):
    choices = [
        {},
        {"duplicates": "drop", "self_loops": "add", "mirror": "sum"},
        {"duplicates": "drop", "keep_lightest": True, "self_loops": "drop", "mirror": "min"},
        {"min_weight": 1.0 if case["weighted"] else None},
    ]
    for options in choices:
        with (
            patch.multiple("bulkstep.graph.rows", BATCH_EDGES=7, SORTED_EDGES=7),
            patch("bulkstep.loading.cleaning.SORTED_EDGES", 7),
        ):
            graph = load(case, **options)
        expected = expected_arcs(case, **options)
        assert arcs(graph) == expected
        assert graph.num_vertices == len(case["names"])
        assert graph.num_edges == sum(n for (s, t, _), n in expected.items() if s <= t or not case["undirected"])


def test_cleaning(holds_on_any_ranks):
    holds_on_any_ranks(check_cleaning)


def load_many_names():
    """Enough for the dictionary and for bands; and text on one rank only, which makes every name text."""
    comm, numbers = world(), np.random.default_rng(0).integers(0, 3000, (2, 120_000))
    share = slice(comm.rank, None, comm.size)
    numbers[0, :60_000].sort()  # a batch that is in order already is only cut into bands
    for names in (numbers, numbers * 2**40 - 2**50, numbers.astype(str)):
        sources, targets = names[:, share]
        extra = ["last"] * (comm.rank == comm.size - 1 and names.dtype.kind == "U")
        with (
            patch("bulkstep.loading.bands.SMALL_GRAPH", 0),
            patch("bulkstep.api.inputs.conversion.BATCH_EDGES", 10_000),
        ):
            graph = bulkstep.Graph.from_edges(sources, targets, numbers[0, share], vertices=extra, sharded=True)
        assert arcs(graph) == Counter(zip(*names.tolist(), numbers[0].tolist(), strict=True))
        own = graph.partition.placement.directory.names.to_pylist()
        assert len(own) < 1.2 * 3000 / comm.size
        in_order = [name for part in comm.allgather(own) for name in part]
        assert in_order == sorted(set(in_order))


def test_many_names(on_ranks):
    load_many_names()
    on_ranks(3, load_many_names)


def load_with_wide_addresses():
    """As with more than 2^32 vertices."""
    edges = np.random.default_rng(0).integers(0, 50, (2, 400))
    expected = bulkstep.degree(bulkstep.Graph.from_edges(*edges, undirected=True)).to_arrow()
    with patch("bulkstep.graph.placement.index_type", lambda count: np.int64):
        graph = bulkstep.Graph.from_edges(*edges, undirected=True)
    assert graph.partition.placement.addresses.dtype == np.int64
    assert bulkstep.degree(graph).to_arrow() == expected


def test_wide_addresses(on_ranks):
    on_ranks(2, load_with_wide_addresses)


def balance_edges():
    sources = np.repeat(np.arange(1000), np.arange(1000) // 10)
    graph = bulkstep.Graph.from_edges(sources, sources[::-1], partitioner="range")
    assert len(graph.partition.out.rows.targets) == pytest.approx(len(sources) / 3, rel=0.05)
    with pytest.raises(bulkstep.InputError, match=r"'a' to 'b' has weight 1.0, but the other way 2.0.*mirror="):
        bulkstep.Graph.from_edges(["a", "b"], ["b", "a"], [1, 2], undirected=True, partitioner="range")


def test_range_balances_edges_and_a_mirror_conflict_is_named_on_every_rank(on_ranks):
    on_ranks(3, balance_edges)


def test_too_many_vertices_for_a_rank_are_refused():
    with patch("bulkstep.graph.placement.MAX_SLOTS", 3), pytest.raises(bulkstep.InputError, match="more ranks"):
        bulkstep.Graph.from_edges([1, 2], [3, 4])


@pytest.mark.parametrize(
    "options",
    [{"weights": np.ma.masked_all(1)}, {"weights": [1j]}, {"weights": [[1]]}, {"weights": 1}, {"vertices": "ab"}],
)
def test_columns_that_are_not_what_they_seem_are_refused(options):
    with pytest.raises(bulkstep.InputError):
        bulkstep.Graph.from_edges([1], [2], **options)


def test_a_threshold_reads_a_table_s_weights_without_making_them_count():
    graph = bulkstep.Graph.from_table({"source": [1, 2], "target": [2, 3], "weight": [0.1, 0.9]}, min_weight=0.5)
    assert arcs(graph) == {(2, 3, 1.0): 1} and graph.num_vertices == 3


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_threshold_keeps_its_equal_in_any_precision(kind, tmp_path):
    weights = np.array([0.9, np.nextafter(kind(0.9), kind(0)), 0.5, 2**24], kind)
    edges = {"source": range(4), "target": range(4), "weight": weights}
    bulkstep.Graph.from_table(edges, weighted=True).save(tmp_path / "g.bulk")
    for threshold, kept in {0.9: {0, 3}, 0.5 + 1e-9: {0, 1, 3}, 2**24 + 1: set(), 1e300: set()}.items():
        assert {arc[0] for arc in arcs(bulkstep.Graph.from_table(edges, min_weight=threshold))} == kept
        assert {arc[0] for arc in arcs(bulkstep.read_graph(tmp_path / "g.bulk", min_weight=threshold))} == kept


def test_a_threshold_drops_negative_weights_from_columns_as_from_files():
    assert arcs(bulkstep.Graph.from_edges([1, 2], [2, 3], [-1, 2], min_weight=0)) == {(2, 3, 2.0): 1}


def test_a_bipartite_table_is_stored_as_one(tmp_path):
    bulkstep.Graph.from_table({"source": [1], "target": [1]}, bipartite=True).save(tmp_path / "g.bulk")
    assert bulkstep.read_graph(tmp_path / "g.bulk").report.bipartite


def load_ids_with_gaps():
    """With few gaps, integers index the loader's tables themselves. Near neighbours leave a rank few ghosts."""
    random = np.random.default_rng(0)
    for first, share, reach in [(0, 0.9, 3000), (1, 1, 3), (0, 0.9, 3), (0, 0.5, 3000), (-1, 0.9, 3), (5000, 1, 3)]:
        names = first + np.flatnonzero(random.random(3000) < share)
        places = random.integers(len(names), size=30_000)
        sources, targets = names[places], names[(places + random.integers(reach, size=len(places))) % len(names)]
        graph = bulkstep.Graph.from_edges(sources, targets)
        assert graph.num_vertices == len({*sources, *targets})
        assert arcs(graph) == Counter(zip(sources.tolist(), targets.tolist(), [1.0] * len(places), strict=True))


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_gaps_among_integer_ids_make_no_vertices(ranks, on_ranks):
    on_ranks(ranks, load_ids_with_gaps)
