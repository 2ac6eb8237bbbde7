"""Records that hold vectors, as messages and as emitted rows."""

from typing import Annotated, NamedTuple

import numpy as np
import pytest
from programs.graphs import SAMPLES, both_ways
from scipy.sparse import csgraph

import bulkstep
from bulkstep import ProgramError, VertexId, VertexProgram

LENGTH = 4


class Walk(NamedTuple):
    hops: np.uint8
    path: Annotated[np.ndarray, (VertexId, LENGTH)]
    weights: Annotated[np.ndarray, (np.float32, 2)]  # of its first edge and its last


class ToSmallest(VertexProgram):
    message = output = Walk

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            self.arrive(vertex, Walk(0, np.full(LENGTH, -1), np.zeros(2, np.float32)))
        for walk in inbox:
            self.arrive(vertex, walk)
        vertex.vote_to_halt()

    def arrive(self, vertex, walk):
        walk.path[walk.hops] = vertex.id
        if walk.hops + 1 == LENGTH or vertex.out_degree == 0:
            vertex.emit(walk)
            return
        weight = vertex.out_weights[0]
        weights = walk.weights[0] if walk.hops else weight, weight
        vertex.send(vertex.out_neighbors[0], walk._replace(hops=walk.hops + 1, weights=weights))
        walk.path[0] = -1  # What was sent is a copy.


class Route(NamedTuple):
    distance: np.float64
    last: Annotated[np.ndarray, (np.int32, 2)]  # the two vertices before


def shorter(a, b):
    return b if (b.distance, b.last[0], b.last[1]) < (a.distance, a.last[0], a.last[1]) else a


class Routes(VertexProgram):
    state = {"distance": np.float64, "last": (np.int32, 2)}
    message = bulkstep.Combiner(Route, shorter, Route(np.inf, [-1, -1]))

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            vertex.state.distance = np.inf
        distance = 0.0 if vertex.id == 0 else inbox.distance
        if distance < vertex.state.distance:
            vertex.state.distance, vertex.state.last = distance, inbox.last
            vertex.broadcast(Route(distance, [inbox.last[0], vertex.id]))
        vertex.vote_to_halt()

    def along_edge(self, message, weight):
        message.last[0], message.last[1] = message.last[1], message.last[0]  # Each edge has a copy of its own.
        return message._replace(distance=message.distance + weight)


def walks_by_python(sample):
    first_edges = {source: (f"v{target:03}", weight) for source, target, weight in sorted(sample.edges(), reverse=True)}
    for start in range(sample.n):
        path, weights = [f"v{start:03}"], []
        while len(path) < LENGTH and (edge := first_edges.get(int(path[-1][1:]))):
            path.append(edge[0])
            weights.append(edge[1])
        ends = weights[:1] + weights[-1:] or [0, 0]
        yield {"hops": len(weights), "path": path + [None] * (LENGTH - len(path)), "weights": ends}


def check_both_programs(folder):
    for number, sample in enumerate([SAMPLES[0], SAMPLES[3]]):
        names = np.array([f"v{vertex:03}" for vertex in range(sample.n)])
        graph = bulkstep.Graph.from_edges(names[sample.sources], names[sample.targets], sample.weights, vertices=names)
        for interpreted in (False, True):
            options = {"checkpoint": f"{folder}/{graph.comm.size}-{number}-{interpreted}", "resume": True}
            if sample.n > 2:
                with pytest.raises(bulkstep.UnfinishedError):
                    bulkstep.run(graph, ToSmallest(), interpreted=not interpreted, max_supersteps=2, **options)
            rows = bulkstep.run(graph, ToSmallest(), interpreted=interpreted, **options).emitted.to_arrow()
            assert sorted(rows.to_pylist(), key=lambda row: row["path"][0]) == list(walks_by_python(sample))

        lightest = np.full((sample.n, sample.n), np.inf)
        np.minimum.at(lightest, (sample.sources, sample.targets), sample.weights)
        distances, found = csgraph.dijkstra(lightest, indices=0), both_ways(graph, Routes())
        assert found["distance"] == distances.tolist()
        for vertex in np.flatnonzero(np.isfinite(distances))[1:]:
            before = found["last"][vertex][0]
            assert distances[before] + lightest[before, vertex] == distances[vertex]


def test_a_walk_is_one_row_and_a_route_is_combined(tmp_path, on_ranks):
    check_both_programs(tmp_path)
    on_ranks(2, check_both_programs, tmp_path)


class Short(VertexProgram):
    output = Walk

    def compute(self, vertex, inbox, step):
        vertex.emit(Walk(0, np.zeros(LENGTH - 1, np.int64), (0, 0)))


class Cut(VertexProgram):
    message = Walk

    def compute(self, vertex, inbox, step):
        vertex.send(0, Walk(0, np.zeros(LENGTH), (0, 0)))


@pytest.mark.slow
@pytest.mark.parametrize("interpreted", [False, True])
@pytest.mark.parametrize(("program", "words"), [(Short, f"`path`.* {LENGTH}"), (Cut, "`path` .* cut these floats")])
def test_a_vector_that_does_not_fit_is_an_error(program, words, interpreted):
    with pytest.raises(ProgramError, match=words):
        bulkstep.run(SAMPLES[1].graph(), program(), interpreted=interpreted, max_supersteps=1)


def test_a_declaration_that_cannot_work_says_what_would():
    class Bare(NamedTuple):
        path: np.ndarray

    with pytest.raises(ProgramError, match=r"Bare.path as Annotated\[np.ndarray, \(type, length\)\]"):
        bulkstep.Min(Bare)
    with pytest.raises(ProgramError, match="Combiner takes a function"):
        bulkstep.Min(Route)
