"""A `VertexId` comes out as a name wherever it stands, and goes back in as one."""

from typing import NamedTuple

import numpy as np
import pytest
from harness import EVERY_CHECK

import bulkstep
from bulkstep import VertexId, VertexProgram

NAMINGS = [(10, 20, 30), ("a", "b", "c")]


def ring(a, b, c):
    return bulkstep.Graph.from_edges([a, b, c], [b, c, a])


class Offer(NamedTuple):
    cost: float
    via: VertexId


class Vectors(VertexProgram):
    fills: bool = True

    state = {"next": VertexId, "path": (VertexId, 3)}
    edge_state = {"ends": (VertexId, 2)}

    def compute(self, vertex, inbox, step):
        if self.fills:
            vertex.state.next = vertex.out_neighbors[0]
            vertex.state.path = vertex.out_neighbors[0], vertex.id, -1
            vertex.out_edges.ends[0] = vertex.out_neighbors[0], vertex.id
        vertex.vote_to_halt()


class Renamed(Vectors):
    def columns(self, state):
        return {
            "successor": state.next,
            "itself": state.path[:, 1],
            "masked": np.ma.masked_equal(state.next, 0),
            "chosen": np.where(state.next > 1, state.next, -1),
            "larger": state.path.max(axis=1),
            "pair": np.column_stack([state.path[:, 1], state.next]),
            "gap": state.next - state.path[:, 1],
            "masked_gap": np.ma.masked_equal(state.next, 0) + 1,
            "place": state.path.argmax(axis=1),
            "number": np.asarray(state.next),
        }


class Objects(VertexProgram):
    fills: bool = True

    state = {"heard": list[VertexId], "costs": dict[VertexId, float], "offers": list[Offer]}

    def compute(self, vertex, inbox, step):
        if self.fills:
            other = int(vertex.out_neighbors[0])
            vertex.state.heard = [other, -1][: vertex.id]
            vertex.state.costs[other] = 2.0
            vertex.state.offers.append(Offer(1.0, other))
        vertex.vote_to_halt()


def check_a_vector_of_ids_holds_names():
    for a, b, c in NAMINGS:
        result = bulkstep.run(ring(a, b, c), Vectors())
        assert result.to_arrow()["path"].to_pylist() == [[b, a, None], [c, b, None], [a, c, None]]
        assert result.edges().to_arrow()["ends"].to_pylist() == [[b, a], [c, b], [a, c]]


def check_a_column_holds_names_while_its_ids_are_only_moved():
    for a, b, c in NAMINGS:
        assert bulkstep.run(ring(a, b, c), Renamed(), interpreted=True).to_arrow().to_pydict() == {
            "vertex": [a, b, c],
            "successor": [b, c, a],
            "itself": [a, b, c],
            "masked": [b, c, None],
            "chosen": [None, c, None],
            "larger": [b, c, c],
            "pair": [[a, b], [b, c], [c, a]],
            "gap": [1, 1, -2],
            "masked_gap": [2, 3, None],
            "place": [0, 0, 1],
            "number": [1, 2, 0],
        }


def check_ids_inside_objects_become_names():
    found = bulkstep.run(ring(*"abc"), Objects(), interpreted=True).to_arrow().to_pydict()
    assert found["heard"] == [[], ["c"], ["a", None]]
    assert found["costs"] == ['{"b": 2.0}', '{"c": 2.0}', '{"a": 2.0}']
    assert found["offers"] == ['[[1.0, "b"]]', '[[1.0, "c"]]', '[[1.0, "a"]]']


def check_names_go_back_in_as_start_values():
    for names in NAMINGS:
        for program in (Vectors, Objects):
            graph = ring(*names)
            first = bulkstep.run(graph, program(), interpreted=True)
            for start in (first, first.to_arrow()):
                again = bulkstep.run(graph, program(fills=False), start=start, interpreted=True)
                assert again.to_arrow() == first.to_arrow()


@pytest.mark.slow
def test_on_one_rank(each_check):
    each_check()


def test_on_more_ranks_than_vertices(on_ranks):
    on_ranks(4, EVERY_CHECK)


@pytest.mark.parametrize("names", NAMINGS)
@pytest.mark.parametrize("file", ["saved.csv", "saved.parquet"])
def test_a_saved_vector_of_names_is_a_start(names, file, tmp_path):
    first = bulkstep.run(ring(*names), Vectors(), interpreted=True)
    first.write(tmp_path / file)
    again = bulkstep.run(ring(*names), Vectors(fills=False), start=tmp_path / file, interpreted=True)
    assert again.to_arrow() == first.to_arrow()


@pytest.mark.parametrize(("path", "said"), [(["a", "b"], "a list of 3 vertices"), (["a", "b", "z"], "no vertex 'z'")])
def test_a_start_vector_must_name_vertices(path, said):
    with pytest.raises(bulkstep.InputError, match=said):
        bulkstep.run(ring(*"abc"), Vectors(), start={"vertex": ["a"], "path": [path]}, interpreted=True)


def test_a_number_that_is_no_id_is_refused_inside_an_object():
    class Beyond(Objects):
        def compute(self, vertex, inbox, step):
            vertex.state.heard = [3]
            vertex.vote_to_halt()

    with pytest.raises(bulkstep.ProgramError, match="'heard' holds 3, which is not a vertex id"):
        bulkstep.run(ring(*"abc"), Beyond(), interpreted=True)
