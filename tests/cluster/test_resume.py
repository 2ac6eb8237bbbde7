"""A run that is stopped and resumed gives what an unbroken one gives."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import bulkstep
from bulkstep import Graph, UnfinishedError, VertexProgram


class Gossip(VertexProgram):
    """Uses all that a checkpoint holds: sleep, ordered messages, responses, totals and a master with a memory."""

    state = {"mixed": np.int64, "seen": (np.int32, 2)}
    message = np.int64
    aggregators = {"sum": bulkstep.Sum(np.int64)}
    shared = "mixed"

    salt = 1

    def __init__(self):
        self.table, self.verdicts = np.zeros(3, np.int16), []

    def compute(self, vertex, inbox, step):
        response = vertex.response if vertex.has_response else 0
        mixed = vertex.state.mixed + vertex.id + response + self.salt + step.previous.sum
        for message in inbox:
            mixed = (mixed * 31 + message) % 1009
        vertex.state.mixed = mixed % 1009
        vertex.state.seen[step.number % 2] += 1
        step.totals.sum += mixed % 7
        if mixed % 5 == 0:
            vertex.broadcast(mixed)
            vertex.send((mixed * 7) % step.num_vertices, vertex.id)
        if mixed % 11 == 0:
            vertex.request((mixed * 3) % step.num_vertices)
        vertex.vote_to_halt()

    def after_step(self, step):
        self.table[step.number % 3] += 1
        self.verdicts.append((step.totals.sum, np.float32(step.number), np.dtype("u2")))
        self.salt += int(self.table.sum())
        if step.number == 3:
            step.wake_all()
        if step.number == 7:
            step.halt()

    def summary(self):
        return {"master": repr((self.table, self.verdicts))}


class Trails(VertexProgram):
    state = {"trail": list}
    message = object

    lengths = []  # filled in place, on the class

    def compute(self, vertex, inbox, step):
        vertex.state.trail = [*vertex.state.trail, *(message["from"] for message in inbox)][-4:]
        if step.number < 5:
            vertex.broadcast({"from": f"{vertex.id}@{step.number}"})
        vertex.vote_to_halt()

    def after_step(self, step):
        self.lengths.append(step.number)

    def summary(self):
        return {"lengths": list(self.lengths)}


def trails(graph, **options):
    Trails.lengths.clear()
    return bulkstep.run(graph, Trails(), **options | {"interpreted": True})


ALGORITHMS = {
    "pagerank": lambda graph, **options: bulkstep.pagerank(graph, iterations=8, **options),
    "components": bulkstep.components,
    "radius": bulkstep.radius,
    "gossip": lambda graph, **options: bulkstep.run(graph, Gossip(), **options),
    "trails": trails,
}


def ring(partitioner="hash"):
    """With chords, a piece apart, and a lone vertex."""
    sources = np.concatenate([np.arange(60), np.arange(0, 60, 7), [70, 71]])
    targets = np.concatenate([(np.arange(60) + 1) % 60, np.arange(0, 60, 7) * 5 % 60, [71, 72]])
    return Graph.from_edges(sources * 3, targets * 3, vertices=[500], partitioner=partitioner)


def stop(name, graph, supersteps, folder, **options):
    with pytest.raises(UnfinishedError):
        ALGORITHMS[name](graph, checkpoint=folder, max_supersteps=supersteps, **options)


def assert_same(resumed, unbroken, exactly=True):
    for got, wanted in zip(resumed.to_arrow().columns, unbroken.to_arrow().columns, strict=True):
        is_rounded = pa.types.is_floating(wanted.type) and not exactly
        assert got.to_pylist() == (pytest.approx(wanted.to_pylist(), rel=1e-12) if is_rounded else wanted.to_pylist())
    assert resumed.summary == (pytest.approx(unbroken.summary) if "change" in unbroken.summary else unbroken.summary)


def stop_and_resume_each_superstep(root):
    graph = ring()
    for name, algorithm in ALGORITHMS.items():
        unbroken, folder = algorithm(graph), Path(root, name)
        for supersteps in range(1, 2 if name == "components" else 6):
            stop(name, graph, supersteps, folder, resume=True)
            if graph.comm.rank == 0 and supersteps == (1 if name == "components" else 4):
                shutil.copytree(folder, Path(root, "halfway", name))
        resumed = algorithm(graph, checkpoint=folder, resume=True)
        assert_same(resumed, unbroken)
        assert resumed.history[0].seconds == 0
        assert_same(algorithm(graph, checkpoint=folder, resume=True), unbroken)


def resume_elsewhere(root, copy, partitioner, interpreted):
    graph = ring(partitioner)
    for name, algorithm in ALGORITHMS.items():
        if graph.comm.rank == 0:
            shutil.copytree(Path(root, "halfway", name), Path(root, copy, name))
        resumed = algorithm(graph, checkpoint=Path(root, copy, name), resume=True, interpreted=interpreted)
        assert_same(resumed, algorithm(graph), exactly=False)
        assert resumed.history[0].seconds == 0


def test_on_the_same_ranks_and_on_others(tmp_path, on_ranks):
    small_rounds = {"BULKSTEP_ROUND_BYTES": 4096}
    on_ranks(2, stop_and_resume_each_superstep, tmp_path, env=small_rounds)
    on_ranks(3, resume_elsewhere, tmp_path, "three", "range", False, env=small_rounds)
    resume_elsewhere(tmp_path, "one", "hash", True)


@pytest.mark.parametrize("name", ["pagerank", "radius", "gossip"])
def test_from_interpreted_to_compiled(name, tmp_path):
    stop(name, ring(), 3, tmp_path, interpreted=True)
    assert_same(ALGORITHMS[name](ring(), checkpoint=tmp_path, resume=True), ALGORITHMS[name](ring()), exactly=False)


def test_a_finished_run_goes_on(tmp_path):
    graph, options = ring(), {"checkpoint": tmp_path, "resume": True}
    ten = bulkstep.pagerank(graph, iterations=10, **options)
    again = bulkstep.pagerank(graph, iterations=10, **options)
    assert_same(again, ten)
    assert again.supersteps == 11 and not any(step.active for step in again.history)
    assert_same(bulkstep.pagerank(graph, iterations=20, **options), bulkstep.pagerank(graph, iterations=20))
    with pytest.raises(bulkstep.InputError, match="already made 20 iterations"):
        bulkstep.pagerank(graph, iterations=19, **options)
    for epsilon in (1e-6, 1e-10):
        assert_same(bulkstep.pagerank(graph, epsilon=epsilon, **options), bulkstep.pagerank(graph, epsilon=epsilon))


def test_an_empty_graph(tmp_path):
    graph = Graph.from_edges([], [])
    for _ in range(2):
        assert bulkstep.pagerank(graph, checkpoint=tmp_path, resume=True).to_arrow().num_rows == 0


@pytest.mark.parametrize("name", ["pagerank", "components", "radius"])
def test_format_1_opens(name, tmp_path):
    """Release 0.1.0 wrote these on 2 ranks, with `stop`. Never write them again."""
    shutil.copytree(Path(__file__).with_name("format_1") / name, tmp_path / name)
    graph = Graph.from_edges([*"abcdefgxa", "é"], [*"bcdefgayd", "x"])
    resumed = ALGORITHMS[name](graph, checkpoint=tmp_path / name, resume=True)
    assert_same(resumed, ALGORITHMS[name](graph), exactly=False)
    assert (resumed.history[0].seconds == 0) == (name != "radius")  # Radius has a new method, and starts again.
