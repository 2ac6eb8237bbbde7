"""Results with rows of their own, from rows that lie on any rank in any order."""

from typing import NamedTuple

import numpy as np
import pytest
from harness import EVERY_CHECK

import bulkstep
from bulkstep import Graph, ProgramError, VertexId
from bulkstep.api.listing import listed


class Arc(NamedTuple):
    source: VertexId
    target: VertexId
    weight: float


class Arcs(bulkstep.VertexProgram):
    output = Arc

    def compute_partition(self, part, step):
        slots = np.arange(len(part)).repeat(np.diff(part.starts))
        part.emit(slots, source=part.ids[slots], target=part.ids[part.targets], weight=part.weights)
        part.vote_to_halt()


def check_emitted_rows_come_out_named_and_in_order():
    rng = np.random.default_rng(0)
    ends, weights = [[f"v{n}" for n in rng.integers(0, 30, 200)] for _ in "st"], rng.permutation(200)
    graph = Graph.from_edges(*ends, weights)
    rows = list(zip(*ends, weights.tolist(), strict=True))

    def rows_of(table):
        return [tuple(row.values()) for row in table.to_arrow().to_pylist()]

    assert sorted(rows_of(bulkstep.run(graph, Arcs()).emitted)) == sorted(rows)
    result = listed(bulkstep.run(graph, Arcs()), order=["source", "-weight"], ranked_by="weight")
    assert rows_of(result) == sorted(rows, key=lambda row: (row[0], -row[2]))
    assert result.top(2)["weight"].to_pylist() == [199, 198] and len(result.filter("weight < 7")) == 7


def check_each_end_gets_the_attributes_and_the_joined_columns():
    people = {"id": list("abc"), "city": ["Oslo", "Lima", "Pune"]}
    graph = Graph.from_edges(list("ba"), list("cb"), [1, 2], vertices=people, attributes="city")
    result = listed(bulkstep.run(graph, Arcs()), order=["source", "target"], joined_by=["source", "target"])
    rows = result.filter("target_city = Pune").join({"id": ["c"], "age": [7]}).to_arrow().to_pylist()
    edge = {"source": "b", "target": "c", "weight": 1}
    assert rows == [edge | {"source_age": None, "target_age": 7, "source_city": "Lima", "target_city": "Pune"}]


def check_the_sides_of_a_graph_come_out_plain_and_a_join_knows_which():
    graph = Graph.from_table({"user": [10, 2, 2], "film": ["2", "x", "10"]}, bipartite=True)
    share = graph.comm.share_of(3)
    own = slice(share.start, share.stop)
    columns = {"vertex": graph.ids_of(["1:10", "1:2", "1:2"])[own], "other": graph.ids_of(["2:2", "2:x", "2:10"])[own]}
    pair = list(columns)
    result = listed(
        bulkstep.degree(graph), columns, ids=pair, order=pair, joined_by="other", sides={"vertex": 1, "other": 2}
    )
    joined = result.join({"id": [2, 10], "title": ["Dawn", "Noon"]}).to_arrow().to_pydict()
    assert joined == {"vertex": [2, 2, 10], "other": ["10", "x", "2"], "title": ["Noon", None, "Dawn"]}


def check_a_part_emits_only_whole_rows_for_its_own_slots():
    class Wrong(Arcs):
        def compute_partition(self, part, step):
            part.emit(np.array([len(part) * self.is_beyond]), source=0, target=0, **{self.last: 1.0})

    for Wrong.is_beyond, Wrong.last, said in (1, "weight", "own slots, with"), (0, "length", "source, target, weight"):
        with pytest.raises(ProgramError, match=said):
            bulkstep.run(Graph.from_edges([1], [2]), Wrong())


def test_on_one_rank(each_check):
    each_check()


def test_on_several_ranks(on_ranks):
    on_ranks(3, EVERY_CHECK)


def test_a_column_of_vectors_is_not_offered_for_sorting():
    table = bulkstep.degree(Graph.from_edges([1], [2])).join({"vertex": [1, 2], "place": [[0, 1], [1, 0]]})
    with pytest.raises(bulkstep.InputError, match="one of vertex, in_degree, out_degree, neighbors; not 'place'"):
        table.top(1, "place")


@pytest.mark.parametrize("column", [["vertex"], ("vertex", "in_degree"), 1])
def test_a_column_is_named_by_one_string(column, tmp_path):
    table = bulkstep.degree(Graph.from_edges([1], [2]))
    for call in (
        lambda: table.sort(column),
        lambda: table.top(1, column),
        lambda: table.join(table, on=column),
        lambda: table.write(f"{tmp_path}/parts/", partition_by=column),
    ):
        with pytest.raises(bulkstep.InputError, match="name one column, as a string"):
            call()
