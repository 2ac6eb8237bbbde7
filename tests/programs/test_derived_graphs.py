"""Subgraphs, the largest component, contraction and the table of edges, against igraph and against lists."""

import random
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from harness import command, read_csv
from random_graphs import as_igraph, load

import bulkstep


def edges_of(peer):
    names = peer.vs["name"] if peer.vcount() else []
    ends = [(names[source], names[target]) for source, target in peer.get_edgelist()]
    return sorted((*(pair if peer.is_directed() else sorted(pair)), e["weight"]) for pair, e in zip(ends, peer.es))  # noqa: B905


def induced(peer, vertices):
    """igraph's other implementation gives repeated undirected loops each other's weights."""
    return peer.induced_subgraph(vertices, "copy_and_delete")


def assert_same(graph, peer):
    ours = as_igraph(graph)
    assert (graph.num_vertices, graph.num_edges) == (peer.vcount(), peer.ecount())
    assert graph.undirected != peer.is_directed()
    assert edges_of(ours) == edges_of(peer)
    assert not peer.vcount() or ours.vs["name"] == sorted(peer.vs["name"])
    if graph.undirected:  # each edge is listed at both its ends
        assert bulkstep.degree(graph).by_slot["out_degree"].tolist() == graph.partition.out.arriving_degrees().tolist()


def check_derived_graphs(case):
    graph, draws = load(case), random.Random(len(case["edges"]))
    names, peer = case["names"], as_igraph(graph)

    table = graph.edges().to_arrow()
    assert table.column_names == ["source", "target", "weight"][: 2 + graph.weighted]
    rows = [(row["source"], row["target"], row.get("weight", 1.0)) for row in table.to_pylist()]
    assert rows == edges_of(peer)

    flags = [draws.choice([True, True, False, None]) for _ in names]
    kept = [name for name, flag in zip(names, flags, strict=True) if flag]
    expected = induced(peer, [names.index(name) for name in kept])
    assert_same(graph.subgraph({"vertex": names, "keep": flags}, "keep"), expected)
    assert_same(graph.subgraph(kept[::-1] * 2), expected)

    flags = [draws.random() < 0.5 for _ in rows]
    chosen = graph.subgraph(edges=(table.append_column("keep", pa.array(flags, pa.bool_())), "keep"))
    assert_same(chosen, peer.subgraph_edges([i for i, flag in enumerate(flags) if flag], delete_vertices=False))

    parts = peer.connected_components("weak")
    assert_same(graph.largest_component(), induced(peer, max(parts, key=lambda part: (len(part), -part[0]))))

    labels = [draws.choice(names[:5]) for _ in names]
    distinct, merged = sorted(set(labels)), peer.copy()
    merged.contract_vertices([distinct.index(label) for label in labels])
    merged.simplify(loops=False, combine_edges="sum")
    merged.vs["name"] = distinct
    assert_same(graph.contract({"vertex": names, "group": labels}, "group"), merged)


def test_derived_graphs_agree_with_igraph(holds_on_any_ranks):
    holds_on_any_ranks(check_derived_graphs, examples=24)


@pytest.fixture
def graph():
    return bulkstep.Graph.from_edges(list("aaabcx"), list("bbccdy"), [1, 2, 3, 4, 5, 6], undirected=True)


def ends(graph):
    return Counter(row["source"] + row["target"] for row in graph.edges().to_arrow().to_pylist())


def test_results_expressions_and_pairs_choose_too(graph):
    assert ends(graph.subgraph(bulkstep.degree(graph), pc.field("neighbors") > 1)) == {"ab": 2, "ac": 1, "bc": 1}
    assert ends(graph.subgraph(edges=pc.field("weight") < 2)) == {"ab": 1}
    assert ends(graph.subgraph(edges=(pc.field("target") == "c") & (pc.field("weight") > 3))) == {"bc": 1}
    assert ends(graph.subgraph({"a", "b", "d"}, edges=[("b", "a"), ("c", "d")])) == {"ab": 2}
    assert graph.subgraph(bulkstep.degree(graph).top(2)).num_vertices == 2
    clusters = graph.contract(bulkstep.components(graph), "component")
    assert clusters.edges().to_arrow().to_pydict() == {"source": ["a", "x"], "target": ["a", "x"], "weight": [15, 6]}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda graph: graph.subgraph(), "takes a table"),
        (lambda graph: graph.subgraph("a"), "a table or a list"),
        (lambda graph: graph.subgraph(["a", "z"]), "no vertex 'z'"),
        (lambda graph: graph.subgraph(edges=[("a", "d")]), "no edge from 'a' to 'd'"),
        (lambda graph: graph.subgraph(edges={"source": ["a"], "target": ["b"], "weight": [9]}), "with weight 9"),
        (lambda graph: graph.subgraph(bulkstep.degree(graph), "neighbors"), "other values than true and false"),
        (lambda graph: graph.subgraph(bulkstep.degree(graph), "core"), "no column 'core'"),
        (lambda graph: graph.subgraph(edges=pc.field("time") > 1), "cannot keep the rows"),
        (lambda graph: graph.contract(bulkstep.bfs(graph, "a"), "hops"), "'x' has no hops"),
    ],
)
def test_a_choice_that_cannot_be_meant_is_refused(graph, call, words):
    with pytest.raises(bulkstep.InputError, match=words):
        call(graph)


@pytest.mark.slow
def test_a_command_runs_on_the_largest_component(tmp_path):
    (tmp_path / "g.txt").write_text("1 2\n4 3\n4 5\n")
    command("pagerank", tmp_path / "g.txt", "--largest-component", "-o", tmp_path / "out.csv")
    assert [row["vertex"] for row in read_csv(tmp_path / "out.csv")] == ["3", "4", "5"]
