"""What one types first: columns, neighbours, views, and tables in every form. NetworkX gives the answers."""

import random
from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import bulkstep
from bulkstep import Graph, InputError, Table
from bulkstep.api.similarity.sides import side_named
from bulkstep.comm.world import world

PEOPLE = {"id": list("abcd"), "city": ["Oslo", "Lima", "Pune", "Lima"]}
CHOICE = {"vertex": list("abc"), "keep": [True, False, True], "group": list("xyx")}
EDGES = {"source": list("aab"), "target": list("bcc")}


def edges_of(graph):
    return [tuple(row.values()) for row in graph.edges().to_arrow().to_pylist()]


def names_of(graph):
    return graph.vertices()["vertex"].tolist()


def check_views(_, **options):
    for seed in range(4):
        rng = random.Random(seed)
        theirs = nx.gnm_random_graph(25, 40, seed, directed=True)
        theirs.add_edges_from([(3, 3), (4, 5), (5, 4)])
        theirs = nx.relabel_nodes(theirs, str if seed % 2 else lambda node: 7 * node)
        theirs = nx.relabel_nodes(theirs, {"0": "zero"})
        weighted = sorted((*edge, rng.randint(1, 9)) for edge in theirs.edges)
        graph = Graph.from_edges(*zip(*weighted, strict=True), vertices=list(theirs), **options)
        assert names_of(graph) == sorted(theirs) and all(node in graph for node in theirs) and "nobody" not in graph

        reversed_edges = sorted((target, source, weight) for source, target, weight in weighted)
        assert edges_of(graph.reverse()) == reversed_edges
        for direction, seen in {"out": theirs, "in": theirs.reverse(), "both": theirs.to_undirected()}.items():
            first, second = rng.sample(sorted(theirs), 2)
            assert graph.neighbors(first, direction) == sorted(seen[first])
            near = nx.multi_source_dijkstra_path_length(seen, {first, second}, cutoff=seed)
            assert names_of(graph.neighborhood([first, second], seed, direction=direction)) == sorted(near)
        assert edges_of(graph.reverse()) == reversed_edges  # It now shares the rows that "in" has built.
        assert edges_of(graph.unweighted()) == sorted(theirs.edges) and edges_of(graph) == weighted

        totals = {}
        for *ends, weight in weighted:
            totals[min(ends), max(ends)] = totals.get((min(ends), max(ends)), 0) + weight
        assert graph.to_undirected(mirror="sum").edges().to_dict() == totals
        assert edges_of(graph.unweighted().to_undirected()) == sorted(totals)
        for strong, components in (False, nx.weakly_connected_components), (True, nx.strongly_connected_components):
            largest = max(sorted(map(sorted, components(theirs))), key=len)
            assert names_of(graph.largest_component(strong=strong)) == largest
    with pytest.raises(InputError, match="mirror='sum'"):
        Graph.from_edges([1, 2], [2, 1], [1, 2], **options).to_undirected()
    with pytest.raises(InputError, match='direction must be "out"'):
        graph.neighbors(first, "up")
    with pytest.raises(InputError, match="no vertex 'nobody'"):
        graph.neighborhood("nobody")


def forms_of(columns, folder):
    path = Path(folder, "-".join(columns) + ".csv")
    if world().rank == 0:
        pd.DataFrame(columns).to_csv(path, index=False)
    world().barrier()
    table = pa.table(columns)
    shuffled = duckdb.connect().from_arrow(table).order("random()")  # Under mpirun, each rank gets another order.
    spread = Table(table if world().rank == 0 else table[:0], world())
    return [columns, pd.DataFrame(columns), pl.LazyFrame(columns), shuffled, spread, str(path)]


def check_every_call_takes_every_table(folder, **options):
    graph, cities = Graph.from_table(EDGES, **options), dict(zip(*PEOPLE.values(), strict=True))
    *_, edge_file = edge_tables = forms_of(EDGES, folder)
    for edges in edge_tables:
        assert Graph.from_table(edges, vertices=["z"], **options).num_vertices == 4
        assert edges_of(graph.subgraph(edges=edges)) == edges_of(graph)
    for people in [*forms_of(PEOPLE, folder), pd.DataFrame(PEOPLE).set_index("id")]:
        assert Graph.from_table(EDGES, vertices=people, attributes="all", **options).vertices().to_dict() == cities
        read = bulkstep.read_graph(edge_file, vertices=people, attributes=["city"], **options)
        assert read.reverse().vertices().to_dict("city") == cities
        assert bulkstep.degree(graph).join(people)["city"].tolist() == PEOPLE["city"][:3]
    for choice in forms_of(CHOICE, folder):
        assert names_of(graph.subgraph(choice, "keep")) == ["a", "c"]
        assert names_of(graph.contract(choice, "group")) == ["x", "y"]
    assert names_of(Graph.from_edges(["z"], ["a"], vertices=graph.vertices(), **options)) == list("abcz")
    gappy = {"id": ["a", "NULL", "?"], "city": ["Oslo", "Lima", "Pune"]}
    assert names_of(Graph.from_table(EDGES, vertices=gappy, keep_word="NULL", missing="?", **options)) == [
        "NULL",
        *"abc",
    ]
    with pytest.raises(InputError, match="attributes: the table of vertices has no column 'age', only city"):
        Graph.from_table(EDGES, vertices=PEOPLE, attributes=["age"], **options)


def check_columns(_, **options):
    more = {"vertex": ["a", "c"], "pair": np.array([[1, 2], [3, 4]], "f4"), "age": [7, 8], "code": [2**60 + 1, 0]}
    result = bulkstep.degree(Graph.from_table(EDGES, **options)).join(more)
    result["in_degree"][:] = 9
    assert result["in_degree"].tolist() == [0, 1, 2] and "age" in result and "a" not in result
    np.testing.assert_equal(result["pair"], [[1, 2], [np.nan, np.nan], [3, 4]])
    np.testing.assert_equal(result["age"], [7, np.nan, 8])
    assert result["code"].tolist() == [2**60 + 1, None, 0] and result.filter("age > 9")["pair"].shape == (0, 2)
    assert result.to_dict("age") == {"a": 7, "b": None, "c": 8}
    with pytest.raises(InputError, match="no column 'a', only vertex, in_degree"):
        result["a"]
    with pytest.raises(InputError, match="would lose rows"):
        Graph.from_edges([1, 1], [2, 2], [3, 4], **options).edges().to_dict()
    if result.comm.rank == 0:  # Under mpirun, one rank may print alone.
        shown = str(result.select("vertex", "age")) if result.comm.size == 1 else str(result)
        assert shown == ("vertex  age\na       7\nb\nc       8\n3 rows" if result.comm.size == 1 else repr(result))


CHECKS = [check_views, check_every_call_takes_every_table, check_columns]


@pytest.mark.ranks
@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("ranks", [1, 2])
def test_here_and_on_workers(check, ranks, ring, tmp_path):
    check(tmp_path, ranks=ranks)


def everything(folder):
    for check in CHECKS:
        check(folder)


def test_under_mpirun(tmp_path, on_ranks):
    on_ranks(3, everything, tmp_path)


@pytest.mark.parametrize("options", [{}, {"duplicates": "drop"}, {"self_loops": "add"}])
def test_an_undirected_view_is_the_graph_loaded_so(options):
    rng = np.random.default_rng(0)
    given = {"sources": rng.integers(0, 6, 40), "targets": rng.integers(0, 6, 40), **options}
    for columns in None, {"time": rng.integers(0, 2, 40)}:
        view = Graph.from_edges(**given, edge_columns=columns).to_undirected()
        assert edges_of(view) == edges_of(Graph.from_edges(**given, edge_columns=columns, undirected=True))


def test_a_view_shares_its_edges():
    graph = Graph.from_edges([1, 2], [2, 3], [4, 5])
    assert graph.unweighted().partition.out.rows.targets is graph.partition.out.rows.targets
    graph.neighbors(2, "in")
    assert graph.reverse().partition.out is graph.partition.adjacency("in")


def test_the_sides_of_a_reversed_graph_keep_their_names():
    graph = Graph.from_table({"user": [1, 1, 2], "movie": [1, 2, 2]}, bipartite=True)
    for view in graph, graph.reverse(), graph.reverse().to_undirected():
        titled = bulkstep.degree(view).join({"movie": [1, 2], "title": ["Up", "Jaws"]})
        assert titled.to_dict("title") == {"1:1": None, "1:2": None, "2:1": "Up", "2:2": "Jaws"}
        assert [side_named(column, view) for column in ("user", "movie")] == [1, 2]


@pytest.mark.parametrize("view", [lambda theirs: theirs, lambda theirs: theirs.nodes], ids=["graph", "nodes"])
def test_a_networkx_graph_lists_its_nodes_as_vertices(view, tmp_path):
    vertices = view(nx.DiGraph([(7, 8)]))
    (path := tmp_path / "edges.txt").write_text("1 2\n")
    assert names_of(Graph.from_edges([1], [2], vertices=vertices)) == [1, 2, 7, 8]
    assert names_of(Graph.from_table(path, vertices=vertices)) == [1, 2, 7, 8]
    assert names_of(bulkstep.read_graph(path, vertices={"vertex": vertices})) == [1, 2, 7, 8]
    assert edges_of(Graph.from_edges([1, 7], [7, 8]).subgraph(vertices)) == [(7, 8)]


def test_the_views_of_networkx_are_lists_and_a_dict_by_name_is_no_table():
    theirs = nx.DiGraph([("a", "c")])
    graph = Graph.from_table(EDGES)
    assert names_of(Graph.from_edges(["x"], ["y"], vertices=theirs.nodes)) == list("acxy")
    assert edges_of(graph.subgraph(theirs.nodes)) == edges_of(graph.subgraph(edges=theirs.edges)) == [("a", "c")]
    for by_name in {"z": "Oslo"}, {"z": {"city": "Oslo"}}:
        with pytest.raises(InputError, match="a whole column"):
            Graph.from_table(EDGES, vertices=by_name)


def test_the_ends_may_be_in_the_index():
    calls = pd.DataFrame({"caller": list("aab"), "callee": list("bbc"), "seconds": [1, 2, 4], "cost": [7, 8, 9]})
    totals = calls.groupby(["caller", "callee"]).sum()
    assert edges_of(Graph.from_table(totals, weight="seconds")) == [("a", "b", 3), ("b", "c", 4)]
    assert Graph.from_table(calls.set_index("caller"), columns=("caller", "callee")).neighbors("b") == ["c"]
    assert Graph.from_table(calls.set_index("cost")).neighbors("b") == ["c"]


def test_an_expression_compares_the_numbers_in_a_file_of_text(tmp_path):
    (path := tmp_path / "cores.csv").write_text("vertex,core,code\na,10,007\nb,,7\nc,2.5,07\n")
    graph = Graph.from_table(EDGES)
    assert names_of(graph.subgraph(path, pc.field("core") > 3)) == ["a"]
    assert names_of(graph.subgraph(path, pc.field("code") == "07")) == ["c"]
    path.write_text("vertex,core,code\n")  # as a rank may find its share
    assert not names_of(graph.subgraph(path, (pc.field("core") > 3) & (pc.field("code") == "x")))


def test_a_dict_of_queries_may_be_a_table():
    graph, queries = Graph.from_edges([1, 2], [2, 3]), {"query": [1, 2], "vertex": [3, 3]}
    rows = bulkstep.rwr(graph, queries=queries, top=1).to_arrow().to_pydict()
    assert rows == queries | {"score": pytest.approx([1, 1])}
    for table in queries, pa.table(queries):
        with pytest.raises(InputError, match="A table goes to queries"):
            bulkstep.rwr(graph, table)
