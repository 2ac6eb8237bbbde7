"""When the backend is loaded and chosen, what it keeps, and where it runs."""

import copy
import pickle
import re
import sys

import networkx as nx
import pytest
from harness import PROJECT, execute

import bulkstep
from bulkstep.networkx_backend import FUNCTIONS, interface
from bulkstep.networkx_backend.offers import OFFERS

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")

PAGE = (PROJECT / "docs" / "networkx.md").read_text(encoding="utf-8")
LAZY = """
import sys, networkx as nx
print([name for name in sys.modules if name.startswith(("bulkstep", "numpy"))])
nx.config.backend_priority = ["bulkstep"]
nx.clustering(nx.karate_club_graph())
print([name for name in ("numba", "pyarrow", "mpi4py") if name in sys.modules])
"""


def test_importing_networkx_loads_nothing_and_a_small_call_little():
    finished = execute([sys.executable, "-c", LAZY])
    assert finished.stdout.splitlines() == ["['bulkstep', 'bulkstep.networkx_backend']", "[]"], finished.stderr


def test_the_lists_of_functions_agree():
    table = PAGE.partition("## Functions")[2].partition("\n## ")[0]
    documented = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", table)))
    assert sorted(documented) == sorted(OFFERS) == list(FUNCTIONS)
    assert "bulkstep :" in nx.pagerank.__doc__


def test_the_examples_of_the_page(capsys):
    script = "".join(re.findall(r"(?s)```python\n(.*?)```", PAGE))
    with nx.config(warnings_to_ignore=set()):
        exec(script, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^print\(.*\)  # (.*)", script)


def test_automatic_dispatch_takes_only_work_that_repays(monkeypatch, tmp_path):
    graph = nx.gnm_random_graph(1000, 6000, seed=1)
    monkeypatch.setenv("BULKSTEP_CACHE", str(tmp_path))
    assert "compiling" in interface.should_run("betweenness_centrality", (graph,), {})
    (tmp_path / "compiled").touch()
    assert interface.should_run("betweenness_centrality", (graph,), {}) is True
    assert "converting" in interface.should_run("pagerank", (graph,), {})
    assert "only some" in interface.should_run("harmonic_centrality", (graph, [1]), {})
    assert "by name" in interface.should_run("single_source_shortest_path_length", (graph, 1), {})


def test_converting_is_paid_for_once_but_for_a_view_in_every_call(monkeypatch):
    monkeypatch.setattr(interface, "_STARTING_SECONDS", 0)
    monkeypatch.setattr(interface, "_COMPILING_SECONDS", 0)
    graph = nx.path_graph(4)
    view = graph.subgraph([0, 1, 2])
    for each in graph, view:
        assert "converting" in interface.should_run("is_connected", (each,), {})
        nx.is_connected(each, backend="bulkstep")
    assert interface.should_run("is_connected", (graph,), {}) is True
    assert "converting" in interface.should_run("is_connected", (view,), {})


def test_automatic_dispatch_falls_back_when_a_call_is_declined(monkeypatch):
    graph = nx.karate_club_graph()
    monkeypatch.setattr(interface, "should_run", lambda *_: True)
    expected = nx.clustering(graph), nx.clustering(graph, weight="weight")
    with nx.config(backend_priority=["bulkstep"]):
        assert (nx.clustering(graph), nx.clustering(graph, weight="weight")) == expected
    assert graph.__networkx_cache__["backends"]["bulkstep"]
    with pytest.raises(NotImplementedError) as declined:
        nx.clustering(graph, weight="weight", backend="bulkstep")
    assert str(declined.value.__cause__) == "bulkstep declines the argument weight"


def test_a_graph_is_loaded_once_and_is_never_stale(monkeypatch):
    loads, from_edges = [], bulkstep.Graph.from_edges
    monkeypatch.setattr(bulkstep.Graph, "from_edges", lambda *a, **k: loads.append(1) or from_edges(*a, **k))
    graph = nx.path_graph(4)
    view = graph.subgraph([0, 1, 2])

    def distances(graph):
        return list(nx.single_source_dijkstra_path_length(graph, 0, backend="bulkstep").values())

    nx.clustering(graph, backend="bulkstep")
    assert distances(graph) == distances(graph) == [0, 1, 2, 3] and len(loads) == 1
    for graph[0][1]["weight"] in (5, 7):  # NetworkX does not notice this change.
        assert distances(graph)[1] == distances(graph)[1] == graph[0][1]["weight"]
    assert len(loads) == 3 and distances(view) == [0, 7, 8]
    graph.add_edge(0, 2)
    assert distances(graph) == [0, 1, 2, 2] and distances(view) == [0, 1, 2]

    assert b"bulkstep.networkx_backend" not in pickle.dumps(graph)
    for twin in copy.deepcopy(graph), pickle.loads(pickle.dumps(graph)):
        twin[0][2]["weight"] = 9
        assert distances(twin) == [0, 7, 8, 9]


@pytest.mark.parametrize("weight", [None, "3", 1j, float("nan"), float("inf"), -1, 2**53, 10**400])
def test_a_weight_that_is_no_exact_length_is_declined(weight):
    graph = nx.Graph([(0, 1, {"weight": weight}), (1, 2, {})])
    with pytest.raises(NotImplementedError):
        nx.single_source_dijkstra_path_length(graph, 0, backend="bulkstep")


def test_a_graph_beyond_the_usual_sample_is_still_exact():
    graph = nx.star_graph(2500)
    assert nx.betweenness_centrality(graph, backend="bulkstep") == pytest.approx(dict.fromkeys(graph, 0) | {0: 1})
    assert nx.harmonic_centrality(graph, backend="bulkstep") == pytest.approx(dict.fromkeys(graph, 1250.5) | {0: 2500})


def test_leiden_needs_no_setting_beyond_the_priority():
    graph = nx.relabel_nodes(nx.ring_of_cliques(4, 5), lambda node: divmod(node, 5))
    with nx.config(backend_priority=["bulkstep"]):
        found = nx.community.leiden_communities(graph, seed=1)
        assert nx.community.leiden_communities(nx.Graph()) == []
    assert found == [{(clique, member) for member in range(5)} for clique in range(4)]


def check_pagerank(graph):
    assert nx.pagerank(graph, backend="bulkstep") == pytest.approx(nx.pagerank(graph))


def call_on_one_rank_only():
    rank = bulkstep.Graph.from_edges([1], [2]).comm.rank
    for _ in range(rank + 1):
        check_pagerank(nx.path_graph(3 + rank))


def test_under_mpirun_each_rank_works_alone(on_ranks):
    on_ranks(2, call_on_one_rank_only)


@pytest.mark.ranks
def test_the_setting_ranks_starts_workers():
    graph = nx.path_graph(5)
    with nx.config.backends.bulkstep(ranks=2):
        check_pagerank(graph)
    ((_, loaded),) = interface.Converted.kept_by(graph)._loaded.values()
    assert type(loaded).__name__ == "GraphHandle"
    loaded.close()
