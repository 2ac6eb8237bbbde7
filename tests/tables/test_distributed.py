"""Sorting and joining, on random untidy tables and several rank counts. Polars gives the answers."""

import random
from unittest.mock import patch

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from harness import EVERY_CHECK
from polars.testing import assert_frame_equal

import bulkstep
from bulkstep import Graph, InputError, Table, VertexId
from bulkstep.api.result import only_rows_of
from bulkstep.comm.world import world
from bulkstep.tables import repeats

NAMES = {
    "integers": [0, 1, 7, -3, 12, 2**40, 2**63 - 1, -(2**63), *range(100, 130)],
    "text": ["007", "7", "a", "A", "é", "z z", "-0", str(2**63), "\U0001f600", *(f"v{n}" for n in range(30))],
}
CELLS = {
    "count": [None, 0, 1, 2, -5],
    "score": [None, 0.5, -0.25, float("inf"), 1e-300],
    "word": [None, "b", "B", "é", "007"],
    "flag": [None, True, False],
}
TYPES = {"count": pa.int32(), "score": pa.float64(), "word": pa.string(), "flag": pa.bool_()}


def random_columns(rng, count):
    return {name: pa.array(rng.choices(cells, k=count), TYPES[name]) for name, cells in CELLS.items()}


def unevenly_spread(whole, rng):
    comm = world()
    cuts = [0, *sorted(rng.choice([0, rng.randint(0, len(whole))]) for _ in range(comm.size - 1)), len(whole)]
    return Table(whole[cuts[comm.rank] : cuts[comm.rank + 1]], comm)


def random_graph(rng, names):
    names = rng.sample(names, rng.choice([1, 2, 25]))
    return Graph.from_edges(rng.choices(names, k=20), rng.choices(names, k=20), vertices=names)


def check_sorting_and_the_top():
    for seed, count in enumerate([0, 1, 2, 5, 40, 900, 2000]):
        rng = random.Random(seed)
        whole = pa.table({"row": np.arange(count), **random_columns(rng, count)})
        table = unevenly_spread(whole, rng)
        for by in CELLS:
            is_descending = by != "word" or set(whole[by].to_pylist()) <= {None, "007"}
            expected = pl.DataFrame(whole).sort(by, descending=is_descending, nulls_last=True, maintain_order=True)
            ordered = table.sort(by)
            assert_frame_equal(pl.DataFrame(ordered.to_arrow()), expected)
            assert len(ordered.local()) <= 1.2 * count / table.comm.size + 5
            for top in (0, 3, 850):
                assert_frame_equal(pl.DataFrame(table.top(top, by)), expected[:top])


def check_nan_comes_after_numbers_and_text_that_spells_numbers_sorts_as_they_do():
    whole = pa.table({"x": [float("nan"), None, 1.0, 2.0] * 50, "price": ["9", "10", None, "-2.5"] * 50})
    table = unevenly_spread(whole, random.Random(0))
    assert str(table.sort("x").to_arrow()["x"].to_pylist()[::50]) == "[2.0, 1.0, nan, None]"
    assert table.top(3, "x")["x"].to_pylist() == [2.0] * 3
    assert table.sort("price").to_arrow()["price"].to_pylist()[::50] == ["10", "9", "-2.5", None]


def check_joins():
    for seed in range(16):
        rng = random.Random(seed)
        graph = random_graph(rng, NAMES["integers" if seed % 2 else "text"])
        pool = NAMES["integers"] if seed % 4 < 2 else [*NAMES["text"], *map(str, NAMES["integers"])]
        keys = rng.sample(sorted(set(pool)), rng.choice([1, 30]))
        other = pa.table({"vertex": keys, **random_columns(rng, len(keys)), "in_degree": [[1.5]] * len(keys)})
        repeated = other.take(rng.choices(range(len(keys)), k=len(keys)) + list(range(len(keys))))
        result = bulkstep.degree(graph)
        joined = result.join(unevenly_spread(repeated, rng) if seed % 3 else pl.DataFrame(repeated))

        left, right = (pl.DataFrame(table).cast({"vertex": str}) for table in (result.to_arrow(), other))
        expected = left.join(right, "vertex", "left", suffix="_2", maintain_order="left")
        assert_frame_equal(pl.DataFrame(joined.to_arrow()).cast({"vertex": str}), expected)
        assert joined.top(3)["vertex"] == result.top(3)["vertex"]


def check_an_id_with_two_different_rows_is_refused():
    result = bulkstep.degree(Graph.from_edges([1, 2], [2, 3]))
    table = {"id": [2, 9, 9, 2], "same": [float("nan")] * 4, "host": ["a", "b", "c", "a"]}
    assert result.join(table, on="id").to_arrow()["host"].to_pylist() == [None, "a", None]
    with pytest.raises(InputError, match=r"id 2 twice.*'host'"):
        result.join(table | {"host": ["a", "b", "b", None]}, on="id")
    with pytest.raises(InputError, match="none of its columns holds the graph's ids"):
        result.join({"code": [7], "host": ["a"]})
    assert result.join({"host": ["a", "b"], "id": [2, None]}).to_arrow()["host"].to_pylist() == [None, "a", None]


def check_a_path_keeps_its_order_and_can_be_joined():
    graph = Graph.from_edges(list("dcb"), list("cba"))
    path = only_rows_of(graph.ids_of(list("dcb")), bulkstep.bfs(graph, "d")).join(bulkstep.degree(graph))
    assert path.num_rows == 3 and path.top(2)["vertex"].to_pylist() == ["d", "c"]
    assert path.to_arrow().select(["hops", "in_degree"]).to_pydict() == {"hops": [0, 1, 2], "in_degree": [0, 1, 1]}


def check_the_sieve_passes_every_repeated_hash_and_few_others():
    comm = world()
    hashes = np.random.default_rng(0).integers(0, 2**64, 20_000, np.uint64)
    hashes[-1000:] = hashes[:1000]
    own = slice(len(hashes) * comm.rank**2 // comm.size**2, len(hashes) * (comm.rank + 1) ** 2 // comm.size**2)
    with patch.object(repeats, "ROUND_HASHES", 3000):
        passed = np.concatenate(comm.allgather(repeats.may_repeat(hashes[own], comm).tolist()))
    assert passed[:1000].all() and passed[-1000:].all() and passed[1000:-1000].mean() < 0.05


class Keep(bulkstep.VertexProgram):
    state = {"hops": int, "component": VertexId, "pair": (float, 2)}

    def compute(self, vertex, inbox, step):
        vertex.vote_to_halt()


def check_results_join_and_start_runs_across_a_graph_and_its_part():
    whole, part = Graph.from_edges(["1", "2", "3", "x"], ["2", "3", "4", "y"]), Graph.from_edges([1, 3], [3, 4])
    hops = bulkstep.bfs(part, 1)
    joined = bulkstep.components(whole).join(hops)
    assert joined.to_arrow()["hops"].to_pylist() == [0, None, 1, 2, None, None]
    assert joined.top(1, "hops")["vertex"].to_pylist() == ["1"]
    started = bulkstep.run(part, Keep(), start=joined, interpreted=True).to_arrow().to_pydict()
    assert (started["hops"], started["component"]) == ([0, 1, 2], [1, 1, 1])
    vectors = {"vertex": [4, 1], "pair": np.array([[1.0, 2.0], [3.0, 4.0]])}
    started = bulkstep.run(part, Keep(), start=vectors, interpreted=True).to_arrow().to_pydict()
    assert started["pair"] == [[3, 4], [0, 0], [1, 2]]


def test_on_one_rank(each_check):
    each_check()


@pytest.mark.parametrize("ranks", [2, 5])
def test_on_several_ranks(ranks, on_ranks):
    on_ranks(ranks, EVERY_CHECK, round_bytes=4000)
