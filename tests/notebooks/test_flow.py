"""Tables that flow in from other libraries and out to them, keywords, and arguments of the wrong kind."""

import inspect
from dataclasses import fields

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from scipy import sparse

import bulkstep
from bulkstep import Graph, InputError
from bulkstep.io.options import ReadOptions
from bulkstep.loading.cleaning import Cleaning

EDGES = pa.table({"weight": [1.0, 2, 3, 4, 5], "target": list("bcdaa"), "source": list("abcdc"), "time": range(5)})


def rows_of(graph):
    return sorted(graph.edges().to_arrow().to_pylist(), key=lambda row: row["weight"])


def stream_in(**options):
    def reader(batches):
        return pa.RecordBatchReader.from_batches(EDGES.schema, batches)

    def failing():
        yield from EDGES.to_batches(2)
        raise OSError("the line dropped")

    def load(source):
        return Graph.from_table(source, weighted=True, edge_columns=["time"], **options)

    connection = duckdb.connect()
    shuffled = connection.from_arrow(EDGES).order("random()")  # Under mpirun, each rank gets another order.
    for source in (reader(EDGES.to_batches(1)), pl.DataFrame(EDGES).lazy(), ds.dataset(EDGES.to_batches(2)), shuffled):
        graph = load(source)
        assert rows_of(graph) == EDGES.to_pylist()
    assert rows_of(load(graph.edges())) == EDGES.to_pylist()
    edges = graph.edges()  # noqa: F841 - the query finds it by name
    assert rows_of(load(connection.sql("from edges where time > 2"))) == EDGES.to_pylist()[3:]
    assert load(pl.DataFrame(EDGES).lazy().filter(False)).num_vertices == load(reader([])).num_vertices == 0
    with pytest.raises(InputError, match="the line dropped"):
        load(reader(failing()))
    with pytest.raises(InputError, match="row 6"):
        load(reader([*EDGES.to_batches(2), pa.record_batch([[1.0], [None], ["a"], [0]], schema=EDGES.schema)]))

    result = bulkstep.degree(graph)
    assert len(result) == 4 and result.head(3) == result.to_arrow()[:3]
    assert pl.DataFrame(result).equals(result.to_polars()) and pa.table(result) == result.to_arrow()
    assert connection.sql("select vertex from result order by in_degree desc limit 1").fetchall() == [("a",)]


@pytest.mark.ranks
@pytest.mark.parametrize("ranks", [1, 2])
def test_streams_flow_in_and_results_flow_out(ranks, monkeypatch):
    monkeypatch.setattr("bulkstep.buffers.batching._ENOUGH_ROWS", 2)
    stream_in(ranks=ranks)


def test_they_do_under_mpirun_too(on_ranks):
    on_ranks(2, stream_in)


def test_a_stream_is_not_held_whole():
    held = []

    def batches():
        for _ in range(12):
            held.append(pa.total_allocated_bytes())
            yield pa.record_batch({name: pa.repeat(name * 10, 1 << 16) for name in ("source", "target")})

    schema = pa.schema({"source": pa.string(), "target": pa.string()})
    assert Graph.from_table(pa.RecordBatchReader.from_batches(schema, batches())).num_edges == 12 << 16
    assert held[-1] - held[4] < 60 << 16  # the text of one column of one batch


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: bulkstep.pagerank("edges.txt"), r"pagerank takes a bulkstep Graph, not a path.*read_graph"),
        (lambda: bulkstep.run(graph=nx.path_graph(2), program=None), "from_networkx"),
        (lambda: bulkstep.components(pl.DataFrame(EDGES)), "from_table"),
        (lambda: bulkstep.bfs(sparse.eye(2), 0), "from_scipy"),
        (lambda: bulkstep.degree([(1, 2)]), "from_edges"),
        (lambda: bulkstep.degree(bulkstep.degree(Graph.from_table(EDGES))), r"result\.graph"),
        (lambda: bulkstep.plot("degree", nx.path_graph(2)), "from_networkx"),
        (lambda: bulkstep.read_graph(pd.DataFrame({"a": [1], "b": [2]})), "from_table"),
        (lambda: bulkstep.read_graph(np.ones((3, 2))), "from_edges"),
        (lambda: bulkstep.read_graph("g.txt", vertices=np.arange(3)), "For a list of names"),
        (lambda: bulkstep.read_graph("g.txt", vertices=[1, 2]), "For a list of names"),
        (lambda: Graph.from_networkx(EDGES), "from_table"),
        (lambda: bulkstep.read_graph("g.txt", undirect=True), "did you mean 'undirected'"),
        (lambda: bulkstep.pagerank(Graph.from_table(EDGES), dampening=0.5), "did you mean 'damping'"),
        (lambda: bulkstep.pagerank(Graph.from_table(EDGES), ranks=2), "give ranks to read_graph"),
        (lambda: Graph.from_table(EDGES, ranks=0), "ranks must be"),
    ],
)
def test_a_wrong_argument_names_the_right_call(call, said):
    with pytest.raises(InputError, match=said):
        call()


def test_every_option_is_a_keyword_that_completes():
    options = {field.name for kind in (ReadOptions, Cleaning) for field in fields(kind)}
    assert options | {"ranks", "progress"} <= inspect.signature(bulkstep.read_graph).parameters.keys()
    assert {"damping", "checkpoint", "progress"} <= inspect.signature(bulkstep.pagerank).parameters.keys()
    assert "num_edges" in dir(graph := Graph.from_table(EDGES)) and "partition" not in dir(graph)
