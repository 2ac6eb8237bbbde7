"""With `ranks=2`, the library gives what it gives on one rank, and survives errors and interrupts."""

import functools
import os
import re
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from harness import checks_in
from programs import test_library as library
from programs.test_docs import REFERENCE, script_of

import bulkstep
from bulkstep import Graph, InputError, ProgramError, Result, VertexProgram, monitor


@pytest.fixture
def two_ranks_by_default(ring, monkeypatch):
    monkeypatch.setattr(bulkstep, "read_graph", functools.partial(bulkstep.read_graph, ranks=2), raising=False)
    for name in ("from_edges", "from_table", "from_scipy", "from_networkx"):
        monkeypatch.setattr(Graph, name, functools.partial(getattr(Graph, name), ranks=2))
    assert Graph.from_edges([1], [2])._workers is ring._workers


@pytest.mark.ranks
@pytest.mark.parametrize("check", checks_in(vars(library)))
def test_the_librarys_tests(two_ranks_by_default, check):
    getattr(library, check)()


@pytest.mark.ranks
def test_the_references_scripts(two_ranks_by_default, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    script = script_of(REFERENCE)
    exec(script, {"__name__": "reference"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)", script, re.MULTILINE)


class Doubling(VertexProgram):
    state = {"in_degree": int}

    def compute(self, vertex, inbox, step):
        vertex.state.in_degree *= 2
        vertex.vote_to_halt()


@pytest.mark.ranks
def test_a_handle_passes_for_what_it_stands_for(ring):
    result = bulkstep.degree(ring)
    assert isinstance(ring, Graph) and isinstance(result, Result) and result.graph is ring
    assert repr(ring) == "<Graph: 40 vertices, 40 edges, directed>" and len(result) == 40
    assert {"top", "summary", "to_polars"} <= set(dir(result)) and not hasattr(result, "by_slot")
    here = bulkstep.degree(Graph.from_edges(range(40), [*range(1, 40), 0]))
    assert dir(result) == dir(here) and result._repr_html_() == here._repr_html_()
    assert result.sort("vertex").to_polars().equals(here.to_polars())
    assert bulkstep.plot("degree", [result])._repr_png_() == bulkstep.plot("degree", [here])._repr_png_()
    assert result.join(here).to_arrow() == here.join(here).to_arrow() == here.join(result).to_arrow()
    for graph, start in ((ring, here), (here.graph, result)):
        assert bulkstep.run(graph, Doubling(), start=start, interpreted=True).top(1)["in_degree"].to_pylist() == [2]


@pytest.mark.ranks
def test_the_workers_follow_the_drivers_folder_and_variables(ring, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LATELY_SET", "1")
    Path("g.txt").write_text("a b\n")
    graph = bulkstep.read_graph(
        "g.txt", ranks=2, progress=True, partitioner=lambda v: v.ids % int(os.environ["LATELY_SET"])
    )
    bulkstep.degree(graph).write("-")
    said = capsys.readouterr()
    assert said.out.splitlines()[1:] == ["a,0,1,1", "b,1,0,1"] and "2 vertices with text ids" in said.err


class Faulty(VertexProgram):
    state = {"x": float}

    def compute(self, vertex, inbox, step):
        print("at", vertex.id) if vertex.id == 3 else None
        vertex.state.x = 1 / (vertex.id - 7)


class FaultyOnOneRank(VertexProgram):
    state = {"x": float}
    message = bulkstep.Sum(float)

    def compute(self, vertex, inbox, step):
        vertex.broadcast(float(vertex.id))

    def along_edge(self, message, weight):
        return 1 / (message - 7)


def fail_on_one_rank(vertices):
    if vertices.comm.rank == vertices.ranks - 1:
        raise LookupError("mine")
    return vertices.ids * 0


@pytest.mark.ranks
@pytest.mark.parametrize(
    "call",
    [
        lambda graph: bulkstep.bfs(graph, "nobody"),
        lambda graph: bulkstep.degree(graph).top("ten"),
        lambda graph: bulkstep.run(graph, Faulty(), interpreted=True),
        lambda graph: bulkstep.run(graph, FaultyOnOneRank(), interpreted=True),
        lambda graph: Graph.from_edges([1], [2], partitioner=fail_on_one_rank, ranks=2 if "_key" in vars(graph) else 1),
    ],
)
def test_an_error_is_the_same_as_on_one_rank_and_spares_the_graph(ring, call, capsys):
    outcomes = []
    for graph in (ring, Graph.from_edges(range(40), [*range(1, 40), 0])):
        with pytest.raises((InputError, ProgramError, TypeError, LookupError)) as caught:
            call(graph)
        outcomes.append((caught.type, str(caught.value), capsys.readouterr().out))
    assert outcomes[0] == outcomes[1]
    assert bulkstep.bfs(ring, 0).summary["depth"] == 39


def signalled_once(number):
    """This process gets the signal when it first hears of a superstep."""
    pending = [number]

    def progress(task, detail, fraction):
        if "superstep" in detail and pending:
            signal.raise_signal(pending.pop())

    return monitor.listening(SimpleNamespace(note=len, progress=progress))


@pytest.mark.ranks
def test_an_interrupt_stops_the_run_and_spares_the_graph(ring):
    with signalled_once(signal.SIGINT), pytest.raises(KeyboardInterrupt, match="still on the workers"):
        bulkstep.pagerank(ring, iterations=10**9)
    assert np.allclose(bulkstep.pagerank(ring).to_arrow()["pagerank"], 1 / 40)


@pytest.mark.ranks
def test_sigterm_to_the_driver_saves_the_run(ring, tmp_path):
    with signalled_once(signal.SIGTERM), pytest.raises(bulkstep.UnfinishedError, match="is saved"):
        bulkstep.pagerank(ring, iterations=10**9, checkpoint=tmp_path)
    assert any(tmp_path.glob("superstep-*")) and ring.num_edges == 40


@pytest.mark.ranks
def test_idle_workers_sleep_and_open_no_port(ring):
    def descriptors(pid):
        return {link.readlink().name for link in Path(f"/proc/{pid}/fd").iterdir()}

    def switches():
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
        return [re.findall(r"ctxt_switches:\s*(\d+)", status) for status in statuses if "State:\tS" in status]

    pids = [rank.process for rank in ring._workers._job.ranks.values()]
    while len(before := switches()) < 2:
        time.sleep(0.05)
    time.sleep(0.3)
    assert switches() == before
    launcher = ring._workers._job._launcher.pid  # MPICH's leaves its own port open in the ranks, which never use it.
    sockets = set().union(*map(descriptors, pids)) - descriptors(launcher)
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    assert not [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


@pytest.mark.ranks
def test_a_result_outlives_its_graph_and_is_freed_in_its_turn(ring):
    held_before = set(ring._workers._kept)  # Other tests may still hold graphs on the same workers.
    with Graph.from_edges([1], [2], ranks=2) as graph:
        result = bulkstep.degree(graph)
    assert repr(graph) == "<Graph: closed>" and result.to_dict() == {1: 0, 2: 1}
    for call in lambda: bulkstep.degree(graph), lambda: 1 in graph, lambda: ring.subgraph(graph):
        with pytest.raises(InputError, match="has been closed"):
            call()
    del result
    assert ring.num_edges == 40 and {ring._key} <= ring._workers._kept <= held_before


def test_closing_a_view_that_changes_nothing_leaves_its_graph_open(ring):
    for view in ring.unweighted(), ring.largest_component():
        view.close()
    assert ring.num_edges == 40
