"""`from_networkx`, `to_networkx` and `to_scipy`: in one process, on workers and under mpirun."""

import datetime
import random

import networkx as nx
import pytest

from bulkstep import Graph, InputError

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]


def sample(kind, nodes):
    draw, graph = random.Random(1), kind()
    for node in nodes:
        graph.add_node(node, id=draw.random(), **{"city": draw.choice("XY")} if draw.random() < 0.7 else {})
    for _ in range(40):
        late = {"late": draw.random()} if draw.random() < 0.5 else {}
        day = datetime.date(2020, 1, draw.randint(1, 9))
        graph.add_edge(*draw.choices(nodes[1:], k=2), weight=draw.randint(0, 3), day=day, **late)
    return graph


def edges_of(graph):
    ends = tuple if graph.is_directed() else sorted
    return sorted((*ends(pair), sorted(data.items())) for *pair, data in graph.edges(data=True))


def check_round_trips(**options):
    for kind, nodes in zip(KINDS, [[5, 2, 10, -1, 7], ["z", "NULL", "7", "é", "a b"]] * 2, strict=True):
        theirs = sample(kind, nodes)
        ours = Graph.from_networkx(theirs, weighted=True, attributes="all", edge_columns=["day", "late"], **options)
        back = ours.to_networkx()
        assert type(back) is kind and list(back.nodes.items()) == sorted(theirs.nodes.items())
        assert edges_of(back) == edges_of(theirs)
        for matrix, weight in (ours.to_scipy(), "weight"), (ours.unweighted().to_scipy(), None):
            assert (matrix != nx.to_scipy_sparse_array(theirs, sorted(nodes), weight=weight)).nnz == 0
    empty = Graph.from_networkx(nx.Graph(), attributes=["city"], edge_columns=["day"], **options)
    assert len(empty.to_networkx()) == 0 and empty.to_scipy().shape == (0, 0)


@pytest.mark.ranks
@pytest.mark.parametrize("ranks", [None, 2])
def test_round_trips(ranks):
    check_round_trips(ranks=ranks)


def check_under_mpirun():
    check_round_trips()
    rank = Graph.from_edges([1], [2]).comm.rank
    part = nx.Graph([(rank / 2, (rank + 1) / 2)])
    nx.set_node_attributes(part, {node: 2 * node for node in part}, "twice")
    whole = Graph.from_networkx(part, attributes=["twice"], sharded=True).to_networkx()
    assert list(whole.nodes(data="twice")) == [("0.0", 0), ("0.5", 1), ("1.0", 2), ("1.5", 3)]


def test_round_trips_under_mpirun(on_ranks):
    on_ranks(3, check_under_mpirun)


@pytest.mark.slow
def test_choosing_attributes_and_columns():
    theirs = nx.DiGraph([((0, 1), "b", {"source": 4, "when": datetime.date(2020, 1, 1), "word": "x"})])
    theirs.add_node("b", city="Oslo", mixed=1)
    theirs.add_node((0, 1), mixed="one")
    ours = Graph.from_networkx(theirs, attributes=["city"], vertices=["c"], edge_columns="origin=source,when")
    assert ours.vertices().to_dict("city") == {"(0, 1)": None, "b": "Oslo", "c": None}
    assert ours.to_scipy("origin").toarray().tolist() == [[0, 4, 0], [0, 0, 0], [0, 0, 0]]
    ours_with_table = Graph.from_networkx(theirs, vertices={"id": ["b"], "city": ["Lima"]}, attributes=["city"])
    assert ours_with_table.vertices().to_dict("city") == {"(0, 1)": None, "b": "Lima"}

    for options, message in [
        ({"attributes": ["town"]}, "no node has the attribute 'town'"),
        ({"attributes": ["mixed"]}, "'mixed' does not fit a column of one type"),
        ({"edge_columns": ["time"]}, "no edge has the attribute 'time'"),
        ({"edge_columns": ["word"]}, "must hold only numbers"),
        ({"weight": "word"}, "weights must be numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            Graph.from_networkx(theirs, **options)
    with pytest.raises(InputError, match="no column of numbers named 'when', only origin"):
        ours.to_scipy("when")
