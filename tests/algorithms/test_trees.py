"""Spanning forests against Kruskal's method in NetworkX, and bridges against igraph's depth-first search."""

from contextlib import suppress
from itertools import count
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pytest

import bulkstep
from bulkstep.cli import command_line

WEIGHTS = [None, [1.0], [-2.5, -0.0, 0.0, 1.0, 1.0, 3.0], np.linspace(-1e300, 1e300, 1001)]


def rows(result):
    return [tuple(row.values()) for row in result.to_arrow().to_pylist()]


def kruskal(ends, weights, sign):
    """Each edge's length is its place in the promised order, which leaves no ties."""
    edges = sorted((sign * weight, min(pair), max(pair)) for pair, weight in zip(ends.tolist(), weights, strict=True))
    peer = nx.MultiGraph((a, b, {"weight": place}) for place, (_, a, b) in enumerate(edges))
    taken = (edges[data["weight"]] for *_, data in nx.minimum_spanning_edges(peer))
    return sorted((a, b, sign * weight) for weight, a, b in taken)


def cut_edges(vertices, ends):
    peer, found = igraph.Graph(vertices, ends.tolist()).simplify(), []
    for edge in peer.es[peer.bridges()]:
        rest = peer.copy()
        rest.delete_edges(edge.index)
        found.append((*sorted(edge.tuple), min(len(rest.subcomponent(end)) for end in edge.tuple)))
    return sorted(found)


def samples():
    """Yield graphs with loops, repeats, edges both ways and lone vertices, from no edge to far more than a tree's."""
    random = np.random.default_rng(0)
    for number, (vertices, edges) in enumerate([(1, 0), (1, 2), (2, 3), (7, 6), (12, 60), (40, 30), (200, 230)] * 4):
        ends = random.integers(0, vertices, (edges, 2))
        ends = np.concatenate([ends, ends[::5], ends[::7, ::-1]])
        choices = WEIGHTS[number % 4]
        weights = None if choices is None else random.choice(choices, len(ends))
        options = {"partitioner": ["hash", "range", "stripes"][number % 3], "undirected": number % 8 == 0}
        options |= {"negative_weights": True}
        graph = bulkstep.Graph.from_edges(*ends.T, weights, vertices=np.arange(vertices), **options)
        yield graph, ends, np.ones(len(ends)) if weights is None else weights


def check_random_graphs():
    for graph, ends, weights in samples():
        components = len(igraph.Graph(graph.num_vertices, ends.tolist()).connected_components())
        for sign in (1, -1):
            forest = bulkstep.forest(graph, maximum=sign < 0)
            assert rows(forest) == kruskal(ends, weights, sign)
            assert forest.summary == {"trees": components}
            assert "-0.0" not in [str(weight) for *_, weight in rows(forest)]
        bridges = bulkstep.bridges(graph)
        assert rows(bridges) == cut_edges(graph.num_vertices, ends)
        assert bridges.summary == {"bridges": bridges.num_rows, "components": components}


def check_long_chains():
    """The ids say nothing of where a vertex lies, so the chain crosses the ranks at nearly every link."""
    waits = {}
    for length in (300, 30_000):
        ids = np.random.default_rng(0).permutation(length)
        graph = bulkstep.Graph.from_edges(ids[:-1], ids[1:], undirected=True, partitioner="hash")
        before = graph.comm.rounds
        bridges = bulkstep.bridges(graph)
        waits[length] = graph.comm.rounds - before
        sides = np.minimum(np.arange(1, length), np.arange(length - 1, 0, -1))
        assert rows(bridges) == sorted(
            zip(np.minimum(ids[:-1], ids[1:]), np.maximum(ids[:-1], ids[1:]), sides, strict=True)
        )
        assert bridges.supersteps <= np.log2(length) + 2
        assert bulkstep.bridges(bulkstep.Graph.from_edges(ids, np.roll(ids, 1), partitioner="hash")).num_rows == 0
    assert 0 < waits[30_000] < 4 * waits[300]  # A hundred times the links take less than four times the exchanges.


def stopped_at_every_superstep(algorithm, graph, folder):
    for supersteps in count(1):
        with suppress(bulkstep.UnfinishedError):
            return algorithm(graph, checkpoint=folder, resume=True, max_supersteps=supersteps)
    raise AssertionError


def sparse_graph(partitioner):
    random = np.random.default_rng(1)
    return bulkstep.Graph.from_edges(*random.integers(0, 300, (3, 330)), partitioner=partitioner)


def check_on_several_ranks(folder):
    check_random_graphs()
    check_long_chains()
    graph = sparse_graph("hash")
    for algorithm in (bulkstep.forest, bulkstep.bridges):
        resumed, unbroken = (
            stopped_at_every_superstep(algorithm, graph, f"{folder}/{algorithm.__name__}"),
            algorithm(graph),
        )
        assert rows(resumed) == rows(unbroken) and resumed.summary == unbroken.summary
        with pytest.raises(bulkstep.UnfinishedError, match="trees"):
            algorithm(graph, checkpoint=f"{folder}/half of {algorithm.__name__}", max_supersteps=2)


@pytest.mark.slow
def test_on_one_rank():
    check_random_graphs()
    assert bulkstep.forest(empty := bulkstep.Graph.from_edges([], [])).num_rows == bulkstep.bridges(empty).num_rows == 0


def test_on_three_ranks_and_resumed_on_one(tmp_path, on_ranks):
    on_ranks(3, check_on_several_ranks, tmp_path)
    graph = sparse_graph("range")
    for algorithm in (bulkstep.forest, bulkstep.bridges):
        resumed = algorithm(graph, checkpoint=tmp_path / f"half of {algorithm.__name__}", resume=True)
        assert rows(resumed) == rows(algorithm(graph)) and resumed.history[1].seconds == 0


def written(words):
    command_line()([*words.split(), "-q", "-o", "out.csv"], standalone_mode=False)
    return Path("out.csv").read_text().split()[1:]


@pytest.mark.parametrize(
    ("name", "with_weights", "without"),
    [
        ("g.txt", "1 2 5\n2 3 4\n3 1 2\n", "1 2\n2 3\n3 1\n"),
        ("g.csv", "weight,source,target\n5,1,2\n4,2,3\n2,3,1\n", "source,target,kind\n1,2,a\n2,3,b\n3,1,a\n"),
        ("g.csv", ",source,target,km\n0,1,2,5\n1,2,3,4\n2,3,1,2\n", ",source,target\n0,1,2\n1,2,3\n2,3,1\n"),
        ("g.gr", "p sp 3 3\na 1 2 5\na 2 3 4\na 3 1 2\n", "p edge 3 3\ne 1 2\ne 2 3\ne 3 1\n"),
        ("g.graph", "3 3 1\n2 5 3 2\n1 5 3 4\n1 2 2 4\n", "3 3\n2 3\n1 3\n1 2\n"),
        (
            "g.mtx",
            "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 5\n2 3 4\n3 1 2\n",
            "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n2 3\n3 1\n",
        ),
    ],
)
def test_forest_takes_the_weights_if_there_are_any(name, with_weights, without, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text(with_weights)
    assert written(f"forest {name}") == ["1,3,2", "2,3,4"]
    assert written(f"forest {name} --min-weight 3") == ["1,2,5", "2,3,4"]
    Path(name).write_text(without)
    assert written(f"forest {name}") == ["1,2,1", "1,3,1"]
    with pytest.raises(bulkstep.InputError):
        written(f"forest {name} --weighted")


@pytest.mark.slow
def test_forest_on_stores_repeats_and_files_of_both_kinds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("weights.txt").write_text("a b 3\na b -1\nb a 7\n")
    Path("none.txt").write_text("b c\n")
    assert written("forest weights.txt --duplicates drop") == ["a,b,-1"]
    assert written("forest weights.txt --duplicates drop --maximum") == ["a,b,7"]
    with pytest.raises(bulkstep.InputError, match=r"weights\.txt has weights and none\.txt has none"):
        written("forest weights.txt none.txt")
    for weighted, row in [(True, "a,b,-1"), (False, "a,b,1")]:
        bulkstep.read_graph("weights.txt", weighted=weighted, negative_weights=True).save("g.bulk")
        assert written("forest g.bulk") == [row]
    for lightest in (True, False):
        graph = bulkstep.Graph.from_edges([1, 1], [2, 2], [3, 4], duplicates="drop", keep_lightest=lightest)
        with pytest.raises(bulkstep.InputError, match=f"keep_lightest={not lightest}"):
            bulkstep.forest(graph, maximum=lightest)


def test_both_ends_are_joined_and_rows_are_filtered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.txt").write_text("a b\nb c\nc d\n")
    Path("names.csv").write_text("id,name\na,Ann\nb,Bo\nc,Cy\n")
    assert written("bridges g.txt --join names.csv --having smaller_side>1") == ["b,c,2,Bo,Cy"]
    assert written("bridges g.txt --top 1") == ["b,c,2"]
    assert written("forest g.txt --join names.csv --having source=c") == ["c,d,1,Cy,"]


def test_the_best_edges_of_a_forest_are_those_that_it_seeks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.txt").write_text("a b 5\nb c 1\nc d 9\nd e 3\n")
    assert written("forest g.txt --top 2") == written("forest g.txt --by weight")[:2] == ["b,c,1", "d,e,3"]
    assert written("forest g.txt --maximum --top 2") == ["c,d,9", "a,b,5"]
