"""Random draws, directed broadcasts, emitted rows, arrays of any length and edge fields, against plain loops.

Each is checked compiled and interpreted, on one rank and three, and across a checkpoint that changes mode and layout.
"""

import shutil
from typing import NamedTuple

import numpy as np
import pytest
from harness import EVERY_CHECK, command, failure, read_csv
from programs.graphs import SAMPLES, both_ways

import bulkstep
from bulkstep import Sum, VertexId, VertexProgram


class Both(VertexProgram):
    share: int  # One vertex in so many speaks: few are pushed, and many are swept.

    state = {"heard": (float, 3)}
    message = Sum(float, 3)
    direction = "both"

    def compute(self, vertex, inbox, step):
        if step.number == 0 and vertex.id % self.share == 0:
            vertex.broadcast((1.0, 0.0, 0.0), direction="in")
            vertex.broadcast((10.0, 0.0, 0.0), direction="in")
            vertex.broadcast((0.0, 1.0, 0.0), direction="out" if vertex.id % 2 else "both")
            vertex.broadcast((0.0, 0.0, 1.0))
        vertex.state.heard = inbox
        vertex.vote_to_halt()

    def along_edge(self, message, weight):
        return message * weight


def check_a_broadcast_may_name_its_direction(folder):
    for sample, share, weighted in [(s, k, w) for s in SAMPLES[::2] for k in (1, 25) for w in (True, False)]:
        links, ids = sample.matrix(weighted), np.arange(sample.n)
        speaks = ids % share == 0
        back, forth = links @ speaks, links.T @ speaks
        expected = np.transpose([11 * back, forth + links @ (speaks & (ids % 2 == 0)), back + forth])
        graph = (sample if weighted else sample._replace(weights=None)).graph()
        assert both_ways(graph, Both(share=share))["heard"] == expected.tolist()


class Heard(NamedTuple):
    by: VertexId
    first: VertexId
    length: np.uint8
    total: int
    draw: float


class Paths(VertexProgram):
    """Each vertex tells where it has been reached from. It uses every addition, so that one compilation serves all."""

    state = {"heard": int}
    edge_state = {"time": np.int16, "uses": (float, 2), "to": VertexId}
    message = (VertexId, ...)
    output = Heard
    direction = "both"
    best = {"heard": "smallest"}

    def compute(self, vertex, inbox, step):
        edges = vertex.out_edges
        edges.time += 1
        for i, edge in enumerate(edges):
            edge.to = vertex.out_neighbors[i]
            edges.uses[i, 0] += len(inbox)
            edge.uses[1] = len(edges)
        for path in inbox:
            vertex.emit(Heard(vertex.id, path[0] if len(path) else -1, len(path), path.sum(), vertex.random()))
        vertex.state.heard += len(inbox)
        if step.number < 3:
            longest = max(inbox, key=len) if inbox else np.empty(0, np.int64)
            vertex.broadcast(np.append(longest, vertex.id), direction="in")
            vertex.send(vertex.id // 2, vertex.out_neighbors[:2])
            vertex.broadcast([vertex.id] * step.number)
        else:
            vertex.vote_to_halt()


def paths_by_hand(sample, seed):
    """The emitted rows, and how many messages each vertex got."""
    rows, inboxes = [], [[] for _ in range(sample.n)]
    for number in range(4):
        following = [[] for _ in range(sample.n)]
        for vertex, inbox in enumerate(inboxes):
            stream = bulkstep.hash64(seed, number)
            for draw, path in enumerate(inbox, 1):
                drawn = (int(bulkstep.hash64(stream, vertex, draw)) >> 11) / 2**53
                rows.append(Heard(vertex, path[0] if path else None, len(path), sum(path), drawn))
            targets = sorted(target for source, target, _ in sample.edges() if source == vertex)
            sources = [source for source, target, _ in sample.edges() if target == vertex]
            for source in sources:
                following[source].append([*max(inbox, key=len, default=[]), vertex])
            following[vertex // 2].append(targets[:2])
            for neighbor in targets + sources:
                following[neighbor].append([vertex] * number)
        inboxes = following
    rows.sort(key=lambda row: row.by)
    return rows, np.bincount([row.by for row in rows], minlength=sample.n)


def timed_graph(sample, shift=0, **options):
    return sample.graph(edge_columns={"time": np.arange(len(sample.sources)) + shift}, **options)


def assert_right(result, sample, seed):
    rows, heard = paths_by_hand(sample, seed)
    assert [Heard(**row) for row in result.emitted.to_arrow().to_pylist()] == rows
    degrees = sample.matrix().sum(axis=1)
    edges = sorted((*edge, time) for time, edge in enumerate(sample.edges()))
    expected = [(s, t, weight, time + 4, [heard[s], degrees[s]], t) for s, t, weight, time in edges]
    assert [tuple(row.values()) for row in result.edges().to_arrow().to_pylist()] == expected
    assert result.top(1)["vertex"].to_pylist() == [heard.argmin()]


def check_arrays_draws_emitted_rows_and_edge_fields(folder):
    for sample, interpreted in [(s, way) for s in SAMPLES[1:5] for way in (False, True)]:
        assert_right(bulkstep.run(timed_graph(sample), Paths(), seed=7, interpreted=interpreted), sample, seed=7)


def check_all_of_them_cross_a_checkpoint(folder):
    sample = SAMPLES[3]
    for interpreted in (False, True):
        saved = {"checkpoint": f"{folder}/{interpreted}", "resume": True}
        with pytest.raises(bulkstep.UnfinishedError):
            bulkstep.run(timed_graph(sample), Paths(), interpreted=interpreted, max_supersteps=2, **saved)
        with pytest.raises(bulkstep.InputError, match="the run's seed"):
            bulkstep.run(timed_graph(sample), Paths(), seed=1, **saved)
        with pytest.raises(bulkstep.InputError, match="the edges' time"):
            bulkstep.run(timed_graph(sample, shift=1), Paths(), **saved)
        result = bulkstep.run(timed_graph(sample, partitioner="hash"), Paths(), interpreted=not interpreted, **saved)
        assert_right(result, sample, seed=0)


@pytest.mark.slow
def test_on_one_rank(each_check, tmp_path):
    each_check(tmp_path)


def test_on_three_ranks_and_then_resumed_on_one(tmp_path, on_ranks):
    on_ranks(3, EVERY_CHECK, tmp_path, round_bytes=256)
    shutil.rmtree(tmp_path / "False" / "superstep-000003")
    resumed = bulkstep.run(timed_graph(SAMPLES[3]), Paths(), checkpoint=tmp_path / "False", resume=True)
    assert_right(resumed, SAMPLES[3], seed=0)


class Drawing(VertexProgram):
    state = {"draws": (float, 50)}

    def compute(self, vertex, inbox, step):
        vertex.state.draws = [vertex.random() for _ in range(50)]
        vertex.vote_to_halt()


def test_draws_are_even_and_unrelated():
    draws = np.array(bulkstep.run(SAMPLES[5].graph(), Drawing(), interpreted=True).to_arrow()["draws"].to_pylist())
    assert draws.min() >= 0 and draws.max() < 1 and len(np.unique(draws)) == draws.size
    assert np.histogram(draws, 5, (0, 1))[0] == pytest.approx([draws.size / 5] * 5, rel=0.1)
    assert abs(np.corrcoef(draws[:-1].ravel(), draws[1:].ravel())[0, 1]) < 0.05


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"compute": lambda self, vertex, inbox, step: vertex.emit(1)}, "output = Row"),
        ({"compute": lambda self, vertex, inbox, step: vertex.out_edges}, "edge_state = "),
        ({"compute": lambda self, vertex, inbox, step: vertex.broadcast(1, direction="in")}, "only if that is 'both'"),
        ({"edge_state": {"size": int}}, "edge field named size"),
        ({"edge_state": {"weight": np.int8}}, "cannot start from the graph's"),
        ({"state": {"path": (int, ...)}}, "only a message without a combiner"),
        ({"state": {"hops": int}, "best": {"hops": "lowest"}}, "'smallest' or 'largest'"),
        ({"best": {"hops": "smallest"}}, "best names 'hops'"),
    ],
)
def test_mistakes(members, said):
    members = {"message": int, "compute": lambda self, vertex, inbox, step: vertex.vote_to_halt()} | members
    for interpreted in (False, True) if "best" not in members else (True,):
        with pytest.raises(bulkstep.ProgramError, match=said):
            graph = bulkstep.Graph.from_edges([1], [2], [0.5])
            bulkstep.run(graph, type("Mine", (VertexProgram,), members)(), interpreted=interpreted, max_supersteps=2)


def test_a_program_may_keep_its_own_output_and_best():
    members = {"output": "out.txt", "best": {"so far": 3}, "summary": lambda self: self.best}
    program = type("Mine", (Drawing,), members)()
    result = bulkstep.run(SAMPLES[1].graph(), program, interpreted=True)
    assert (result.summary, result.emitted) == ({"so far": 3}, None)


@pytest.mark.slow
def test_the_command_writes_emitted_rows_and_edges(tmp_path):
    (tmp_path / "calls.csv").write_text("from,to,time\na,b,5\nb,c,7\n")
    options = ["--edge-columns", "time", "--interpreted", "--seed", 3, "--emitted", "heard.csv", "--edges", "edges.csv"]
    command("run", f"{__file__}:Paths", "calls.csv", *options, cwd=tmp_path)
    assert [row["time"] for row in read_csv(tmp_path / "edges.csv")] == ["9", "11"]
    assert {row["by"] for row in read_csv(tmp_path / "heard.csv")} == {"a", "b", "c"}
    assert "has none" in failure("run", f"{__file__}:Drawing", "calls.csv", "--emitted", "more.csv", cwd=tmp_path)
