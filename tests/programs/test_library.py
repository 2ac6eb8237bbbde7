"""Graphs from other libraries, results, start values and communicators: alone and under mpiexec."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from harness import checks_in
from programs.graphs import SAMPLES
from scipy import sparse

import bulkstep
from bulkstep import Graph, InputError, VertexId, VertexProgram

SAMPLE = SAMPLES[4]


class EdgeLister(VertexProgram):
    state = {"targets": list, "weights": list}

    def compute(self, vertex, inbox, step):
        vertex.state.targets, vertex.state.weights = vertex.out_neighbors, vertex.out_weights
        vertex.vote_to_halt()


class Keep(VertexProgram):
    state = {"count": np.int64, "friend": VertexId, "pair": (np.float64, 2), "flag": bool, "items": list}

    def compute(self, vertex, inbox, step):
        vertex.state.items.append(1)
        vertex.vote_to_halt()


def interpret(graph, program, **options):
    return bulkstep.run(graph, program, interpreted=True, **options)


def edges_of(graph):
    rows = interpret(graph, EdgeLister()).to_arrow().to_pylist()
    pairs = ((row, pair) for row in rows for pair in zip(row["targets"], row["weights"], strict=True))
    return sorted((row["vertex"], rows[target]["vertex"], weight) for row, (target, weight) in pairs)


def check_tables():
    columns = {"weight": SAMPLE.weights, "to": SAMPLE.targets, "from": SAMPLE.sources}
    indexed = pd.DataFrame(columns, index=np.arange(len(SAMPLE.weights))[::-1] * 2)
    for table in (pa.table(columns), indexed, pl.DataFrame(columns), columns):
        assert edges_of(Graph.from_table(table, weighted=True)) == sorted(SAMPLE.edges())
    texts = {"a": ["007", "NA"], "b": ["7", "007"], "c": [2, 3]}
    for table in (pl.DataFrame(texts), pd.DataFrame(texts).astype({"a": "category"})):
        assert edges_of(Graph.from_table(table, columns=("b", "a"), weight="c")) == [("007", "NA", 3), ("7", "007", 2)]
    with pytest.raises(InputError, match="not a table"):
        Graph.from_table([(1, 2), (2, 3)])


def check_matrices():
    matrix = sparse.coo_array((SAMPLE.weights, (SAMPLE.sources, SAMPLE.targets)), shape=(SAMPLE.n, SAMPLE.n))
    graph, dense = Graph.from_scipy(matrix, weighted=True), SAMPLE.matrix(weighted=True)
    assert graph.num_vertices == SAMPLE.n
    assert edges_of(graph) == [(i, j, dense[i, j]) for i, j in zip(*dense.nonzero(), strict=True)]
    assert edges_of(Graph.from_scipy(sparse.csr_matrix([[0, 5, 0]]))) == [("1:0", "2:1", 1)]
    with pytest.raises(InputError, match="sparse matrix"):
        Graph.from_scipy(dense)


def check_networkx():
    multi = nx.MultiDiGraph()
    multi.add_weighted_edges_from(SAMPLE.edges(), weight="cost")
    assert edges_of(Graph.from_networkx(multi, weight="cost")) == sorted(SAMPLE.edges())
    assert edges_of(Graph.from_networkx(nx.grid_2d_graph(1, 2))) == [("(0, 0)", "(0, 1)", 1), ("(0, 1)", "(0, 0)", 1)]
    assert [Graph.from_networkx(nx.empty_graph(n)).num_vertices for n in (0, 3)] == [0, 3]
    with pytest.raises(InputError, match="no attribute 'weight'"):
        Graph.from_networkx(multi, weight="weight")
    with pytest.raises(InputError, match="same text"):
        Graph.from_networkx(nx.Graph([(1, "1")]))


def check_shards():
    comm = SAMPLE.graph().comm
    own = slice(comm.rank - 1, None, comm.size - 1) if comm.rank else slice(0 if comm.size > 1 else None)
    graph = Graph.from_edges(*(column[own] for column in SAMPLE[1:]), sharded=True)
    assert edges_of(graph) == sorted(SAMPLE.edges())


def check_results():
    graph, degrees = SAMPLE.graph(), SAMPLE.matrix().sum(axis=0)
    for _ in range(2):  # and a graph serves many runs
        result = bulkstep.degree(graph)
        assert result.to_pandas()["in_degree"].tolist() == degrees.tolist()
        hops = bulkstep.bfs(graph, 0).to_pandas()["hops"]
        assert hops.isna().any() and hops.dtype.kind == "i"
    for count in (0, 2, 25, 1000):
        assert result.top(count)["vertex"].to_pylist() == np.argsort(-degrees, kind="stable")[:count].tolist()
    pieces = graph.comm.allgather(result.local()["vertex"].to_pylist())
    assert [vertex for piece in pieces for vertex in piece] == list(range(SAMPLE.n))
    with pytest.raises(InputError, match="in_degree"):
        result.top(by="nope")


def check_start_values():
    graph = Graph.from_edges(["007", "7", "NA"], ["7", "NA", "x"])
    columns = {"vertex": ["x", "7"], "count": [5, None], "friend": ["007", None], "pair": [[1.0, 2.0], [3.0, 4.0]]}
    for start in (columns, pl.DataFrame(columns), pd.DataFrame(columns), pa.table(columns | {"other": [1, 2]})):
        first = interpret(graph, Keep(), start=start)
        found = first.to_arrow().to_pydict()
        assert (found["count"], found["friend"]) == ([0, 0, 0, 5], ["007", None, "007", "007"])
        assert found["pair"] == [[0, 0], [3, 4], [0, 0], [1, 2]]
    for target in (graph, Graph.from_edges(["007", "7"], ["x", "NA"], partitioner="range")):
        assert interpret(target, Keep(), start=first).to_arrow().to_pydict() == found | {"items": [[1, 1]] * 4}
    empty = interpret(graph, Keep(), start={"vertex": ["x"], "friend": [None], "count": [None]}).to_arrow()
    assert (empty["friend"].null_count, empty["count"].to_pylist()) == (1, [0] * 4)
    for start, said in [
        ({"count": [1]}, "a column named vertex"),
        ({"vertex": ["y"], "count": [1]}, "no vertex 'y'"),
        ({"vertex": ["x"], "friend": ["y"]}, "no vertex 'y'"),
        ({"vertex": ["x", "x"], "count": [1, 2]}, "twice"),
        ({"vertex": ["x"], "cuont": [1]}, "no column named as a state field"),
        ({"vertex": ["x"], "count": [0.5]}, "do not fit"),
        ({"vertex": ["x"], "count": ["a"]}, "do not fit"),
        ({"vertex": ["x"], "pair": [[1, 2, 3]]}, "do not fit"),
        ([1, 2], "not a table"),
    ]:
        with pytest.raises(InputError, match=said):
            interpret(graph, Keep(), start=start)


def round_trips(folder):
    graph = Graph.from_edges(["007", "7", "NA"], ["7", "NA", "x"])
    start = {"vertex": ["NA", "7", "x"], "friend": ["007", "7", None], "pair": [[0.1, 2]] * 3, "flag": [True] * 3}
    first = interpret(graph, Keep(), start=start)
    for name in ("a.csv", "a.tsv.gz", "a.parquet", "parts/"):
        first.write(f"{folder}/{name}")
        again = interpret(graph, Keep(), start=f"{folder}/{name}").to_arrow().to_pydict()
        assert again == first.to_arrow().to_pydict() | {"items": [[1, 1]] * 4}


def everything(folder):
    from mpi4py import MPI

    for check in checks_in(globals()).values():
        check()
    round_trips(folder)

    side = MPI.COMM_WORLD.rank % 2
    sample, comm = SAMPLES[3 + side], MPI.COMM_WORLD.Split(side)
    graph = sample.graph(comm=comm)
    assert graph.comm.size == 2 - side
    assert edges_of(graph) == sorted(sample.edges())


def test_on_one_rank(each_check):
    each_check()


def test_a_written_result_serves_as_start_values(tmp_path):
    round_trips(tmp_path)


def test_on_three_ranks_and_on_a_split_communicator(tmp_path, on_ranks):
    on_ranks(3, everything, tmp_path)
