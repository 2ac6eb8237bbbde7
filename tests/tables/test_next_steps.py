"""A job's next steps: filters, partitioned folders, limited searches and values of several columns."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from harness import command, failure

import bulkstep
from bulkstep.comm.world import world

AWKWARD = ["..", "../up", "/etc", "a=b", "", None, "__HIVE_DEFAULT_PARTITION__", ".hidden", "50%", "café", ".."]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def column(result, name):
    table = result.to_arrow()
    return dict(zip(table["vertex"].to_pylist(), table[name].to_pylist(), strict=True))


def search_filter_and_partition():
    sources, targets, weights = np.random.default_rng(0).integers([[0], [0], [1]], [[60], [60], [6]], (3, 120))
    graph = bulkstep.Graph.from_edges(sources, targets, weights, edge_columns={"row": np.arange(120)})
    turned = graph.reverse()
    rows = [sorted(zip(*each.edges().to_arrow().to_pydict().values(), strict=True)) for each in (graph, turned)]
    assert rows[1] == sorted((b, a, *rest) for a, b, *rest in rows[0])

    peer = nx.MultiDiGraph()
    peer.add_weighted_edges_from(zip(targets.tolist(), sources.tolist(), weights.tolist(), strict=True))
    starts = {int(vertex) for vertex in sources[:3]}
    table = {"id": [*starts, 999]}
    for paths in False, True:
        near = bulkstep.bfs(turned, sources=table, max_hops=2, paths=paths).filter("hops >= 0")
        assert column(near, "hops") == nx.multi_source_dijkstra_path_length(peer, starts, 2, lambda *_: 1)
        near = bulkstep.sssp(turned, sources=table, max_distance=6, paths=paths)
        reached = column(near.filter("distance <= 6"), "distance")
        assert reached == nx.multi_source_dijkstra_path_length(peer, starts, 6) and near.summary["reached"] == len(
            reached
        )
        assert not paths or near.filter("distance = ''", "via != ''").num_rows == 0

    star = bulkstep.Graph.from_edges(np.arange(len(AWKWARD)), np.zeros(len(AWKWARD), int))
    result = bulkstep.degree(star).join({"vertex": range(len(AWKWARD)), "shard": AWKWARD})
    for kept in result, result.filter("vertex > 0"):
        kept.write("new/deep/out/", partition_by="shard")
    back = bulkstep.degree(star).join("new/deep/out/", "vertex")
    assert list(column(back, "shard").values()) == [None, *AWKWARD[1:]]
    world().barrier()
    assert {file.parent.parent for file in Path().rglob("*.parquet")} == {Path("new/deep/out")}
    folders = ds.partitioning(pa.schema({"shard": pa.string()}), flavor="hive")
    assert ds.dataset("new/deep/out", partitioning=folders).to_table(filter=ds.field("shard") == "../up").num_rows == 1
    with pytest.raises(bulkstep.OutputError, match="too long"):
        result.then("select vertex, repeat('x', 300) as shard from result").write("new/deep/out/", partition_by="shard")
    assert ds.dataset("new/deep/out").count_rows() == len(AWKWARD) - 1


def test_searches_filters_and_partitions_on_any_ranks(on_ranks):
    search_filter_and_partition()
    on_ranks(3, search_filter_and_partition)


@pytest.mark.ranks
def test_having_comes_before_the_top_of_each_query():
    Path("g.txt").write_text("a b\nb c\nc d\nd e\ne a\n")
    Path("q.csv").write_text("query,id\none,a\ntwo,d\n")
    Path("kinds.csv").write_text("id,kind\na,user\nb,user\nc,item\nd,item\ne,item\n")
    words = "rwr g.txt --queries q.csv --join kinds.csv --having kind=item --top 2 -o - --ranks 3"
    rows = [line.split(",")[:2] for line in command(*words.split()).stdout.splitlines()[1:]]
    assert rows == [["one", "c"], ["one", "d"], ["two", "d"], ["two", "e"]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--having", "rank>1"], "--having takes one of in_degree"),
        (["--then", "selct 1"], "--then failed"),
        (["--then", "selct 1", "--scratch", "."], "--then failed"),
        (["--partition-by", "in_degree", "-o", "out.csv"], "must end in /"),
        (["--join-column", "id"], "--join-column is only for --join"),
        (["-o", "~/out.csv"], "there is no folder"),
    ],
)
def test_a_mistake_about_the_output_is_found_before_the_input_is_read(options, words):
    Path("stats.json").write_text("{}")
    Path("g.txt").write_text("1 2\n3\n")
    assert words in failure("degree", "g.txt", *options, "--stats", "stats.json")
    assert words in json.loads(Path("stats.json").read_text())["error"]["message"]


@pytest.mark.slow
def test_a_run_that_fails_makes_no_folders():
    Path("g.txt").write_text("1 2\n3 4\n5\n")
    failure("degree", "g.txt", "-o", "new/out.csv")
    assert not Path("new").exists()
    command("degree", "g.txt", "--skip-bad-rows", "--where", "1>1", "-o", "new/out.csv", "--stats", "other/stats.json")
    assert json.loads(Path("other/stats.json").read_text())["rows"] == {"read": 3, "dropped": 1, "skipped": 1}


def test_a_value_of_several_columns_needs_them_all():
    first = ["x:y", "x", "x", "x", "x", "NULL", "NULL", "x", "x", "p", "q", "r"]
    second = ["z", "y:z", "y:z", None, None, "z", "z", " ", " ", "z", "z", "z"]
    records = {"id": range(12), "a": first, "b": second, "country": ["NO"] * 12}
    result = bulkstep.link(records, id="id", on="a+b")
    assert column(result.filter("size > 1"), "component") == {1: 1, 2: 1} and "warning" not in result.summary
    assert "country alone joins 12 of the 12" in bulkstep.link(records, id="id", on="a+b,country").summary["warning"]
