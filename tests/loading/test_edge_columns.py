"""Edge columns, from a file or a frame to the table of edges, through subgraphs and stores."""

import datetime
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from harness import command
from random_graphs import load

import bulkstep
from bulkstep.comm.world import world

TIME = 2**62  # Its neighbours are no floats.
VERSION_2 = Path(__file__).with_name("version-2.bulk")


def rows_of(graph):
    return [tuple(row.values()) for row in graph.edges().to_arrow().to_pylist()]


def check_columns(case):
    times = [TIME + i % 3 for i in range(len(case["edges"]))]
    if not times:
        return
    rows = [(*edge[: 2 + case["weighted"]], time) for edge, time in zip(case["edges"], times, strict=True)]
    if case["undirected"]:  # Rows pair up where their ends and times are alike.
        case = case | {"edges": [(source, target, 2.0) for source, target, _ in case["edges"]]}
        rows = [(*row[:2], *[2.0] * case["weighted"], row[-1]) for row in rows]
        forward = Counter(row for row in rows if row[0] <= row[1])
        rows = list((forward | Counter((row[1], row[0], *row[2:]) for row in rows if row[0] > row[1])).elements())
    rows.sort()

    graph = load(case, edge_columns={"time": times})
    assert rows_of(graph) == rows
    assert rows_of(graph.subgraph(edges=pc.field("time") != TIME)) == [row for row in rows if row[-1] != TIME]
    assert rows_of(load(case, edge_columns={"time": times}, partitioner="locality")) == rows

    heaviest_and_earliest = sorted(rows, key=lambda row: (row[2:-1], -row[-1]))
    without_repeats = load(case, edge_columns={"time": times}, duplicates="drop")
    assert rows_of(without_repeats) == sorted({row[:2]: row for row in heaviest_and_earliest}.values())

    neighbors = graph.partition.neighbors("out")
    own = (
        graph.partition.placement.ids.repeat(neighbors.degrees),
        neighbors.targets,
        graph.partition.edge_column("time"),
    )
    arcs = [arc for part in graph.comm.allgather(np.column_stack(own).tolist()) for arc in part]
    listed = sorted((arc for arc in arcs if arc[0] <= arc[1] or not graph.undirected), key=lambda arc: arc[:2])
    assert [time for *_, time in listed] == [row[-1] for row in rows]


def test_columns_follow_their_edges(holds_on_any_ranks):
    holds_on_any_ranks(check_columns, examples=14)


def read_and_store(folder):
    """The parts are read by different ranks, and only the last has a fraction, a time of day or an empty cell."""
    store = Path(folder) / f"{world().size}.bulk"
    graph = bulkstep.read_graph(Path(folder) / "parts", weight="w", edge_columns=["n", "x", "when=at", "ok", "gaps"])
    expected = [
        ("a", "b", 1.0, TIME + 1, 1.0, datetime.datetime(2024, 1, 2), True, 7.0),
        ("b", "c", 3.0, -4, 0.5, datetime.datetime(2024, 1, 3, 10, 30), False, pytest.approx(np.nan, nan_ok=True)),
    ]
    assert rows_of(graph) == expected
    graph.save(store)
    for path in (store, store, VERSION_2):  # The second is opened from the cache.
        partitioner = "hash" if path == store else lambda vertices: vertices.ids % vertices.ranks
        assert rows_of(bulkstep.read_graph(path, weighted=True, partitioner=partitioner)) == expected
    assert rows_of(bulkstep.read_graph(store, min_weight=2, undirected=True)) == [("b", "c", *expected[1][3:])]
    assert rows_of(bulkstep.read_graph(store, weighted=True, vertices=Path(folder) / "more.txt")) == expected
    with pytest.raises(bulkstep.InputError, match="holds no edge column 'other'"):
        bulkstep.read_graph(store, edge_columns=["other"])


def test_types_are_settled_over_all_ranks_and_stored(tmp_path, on_ranks):
    (tmp_path / "parts").mkdir()
    header = "source,target,w,n,x,at,ok,gaps\n"
    (tmp_path / "parts/1.csv").write_text(f"{header}a,b,1,{TIME + 1},1,2024-01-02,true,7\n")
    (tmp_path / "parts/2.csv").write_text(f"{header}b,c,3,-4,0.5,2024-01-03 10:30:00,false,\n")
    (tmp_path / "more.txt").write_text("a\naa\n")
    read_and_store(tmp_path)
    on_ranks(2, read_and_store, tmp_path)
    for file in (tmp_path / "1.bulk").glob("edge_column_*"):
        assert file.read_bytes() == (tmp_path / "2.bulk" / file.name).read_bytes()


@pytest.mark.slow
def test_typed_columns_keep_their_types(tmp_path):
    day = datetime.date(2024, 2, 29)
    table = pa.table(
        {"source": [1], "target": [2], "day": [day], "took": [datetime.timedelta(1)], "small": pa.array([3], pa.int8())}
    )
    pq.write_table(table, tmp_path / "g.parquet")
    columns = table.column_names[2:]
    assert bulkstep.read_graph(tmp_path / "g.parquet", edge_columns=columns).edges().to_arrow() == table
    assert bulkstep.Graph.from_table(table, edge_columns=columns).edges().to_arrow() == table


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1", "2", "call", "4"], "has the cell 'call'"),
        (["2024-01-01", ""], "an empty cell"),
        ([str(2**64)], "do not fit in 64 bits"),
        ([str(TIME + 1), ""], "cannot be held as float64"),
        ([[1], [2]], "not numbers"),
    ],
)
def test_a_column_that_would_lose_a_value_is_refused(cells, words):
    with pytest.raises(bulkstep.InputError, match=words):
        bulkstep.Graph.from_edges([1] * len(cells), [2] * len(cells), edge_columns={"time": cells})


@pytest.mark.slow
def test_the_command_names_a_column_by_its_position(tmp_path):
    (tmp_path / "g.txt").write_text("1 2 1700000000\n2 3 1700000009\n")
    command("import", tmp_path / "g.txt", "--edge-columns", "time=3", "-o", tmp_path / "g.bulk")
    assert bulkstep.read_graph(tmp_path / "g.bulk").edges().to_arrow()["time"].to_pylist() == [1700000000, 1700000009]


class SpendCapacity(bulkstep.VertexProgram):
    edge_state = {"capacity": np.int64, "is_left": bool}

    def compute(self, vertex, inbox, step):
        for i in range(vertex.out_degree):
            vertex.out_edges.capacity[i] -= 5
            vertex.out_edges.is_left[i] = vertex.out_edges.capacity[i] > 0
        vertex.vote_to_halt()


@pytest.mark.slow
def test_a_program_that_changes_a_column_can_still_choose_among_repeats():
    graph = bulkstep.Graph.from_edges([1, 1, 2], [2, 2, 3], edge_columns={"capacity": [9, 4, 6]}, undirected=True)
    spent = bulkstep.run(graph, SpendCapacity(), interpreted=True).edges()
    assert rows_of(graph.subgraph(edges=(spent, "is_left"))) == [(1, 2, 9), (2, 3, 6)]


@pytest.mark.slow
def test_numbers_are_read_as_weights_are(tmp_path):
    (tmp_path / "g.csv").write_text("source;target;price\n1;2;1,5\n2;3;2,125\n")
    assert rows_of(bulkstep.read_graph(tmp_path / "g.csv", edge_columns=["price"])) == [(1, 2, 1.5), (2, 3, 2.125)]
    (tmp_path / "g.csv").write_text("source;target;price\n1;2;1,5\n2;3;2.125\n")
    with pytest.raises(bulkstep.InputError, match=r"g\.csv.*3.*'2\.125' is ambiguous"):
        bulkstep.read_graph(tmp_path / "g.csv", edge_columns=["price"])
