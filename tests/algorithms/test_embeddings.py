"""`embed` against products of matrices, and `walks` against the chances that node2vec defines."""

import json
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import command, failure, read_csv
from programs.graphs import SAMPLES, Sample, sample
from scipy import stats

import bulkstep
from bulkstep import Graph, InputError
from bulkstep.api import random_walks
from bulkstep.comm.world import world

WIDTH = 4
BIASES = [(1, 1), (0.25, 1), (4, 0.25), (0.5, 30), (1e-100, 1e100), (1e100, 1e100), (1e100, 1e-100)]


def unit_rows(matrix):
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)


def spread(links, vectors, weights):
    hops = [unit_rows(vectors)]
    for _ in weights[1:]:
        hops.append(unit_rows(links @ hops[-1]))
    return unit_rows(np.tensordot(weights, hops, 1))


def embeddings_are_products_of_matrices():
    for each in SAMPLES[:5]:
        links = each.matrix(weighted=True)
        links += links.T
        graph = each._replace(weights=each.weights * 1e200).graph(partitioner="hash")
        first = bulkstep.embed(graph, dimensions=WIDTH, hop_weights=[0], self_weight=1, seed=5)["embedding"]
        found = bulkstep.embed(graph, dimensions=WIDTH, hop_weights="2,0,-1", seed=5)["embedding"]
        assert found.dtype == np.float32 and found == pytest.approx(spread(links, first, [0, 2, 0, -1]), abs=1e-4)

        features = np.random.default_rng(each.n).normal(size=(each.n, WIDTH))
        table = {"vertex": np.arange(each.n), "one": features[:, 0], "others": features[:, 1:]}
        table = {name: column[each.n // 3 :] for name, column in table.items()}
        features[: each.n // 3] = 0
        found = bulkstep.embed(graph, features=table, self_weight=0.5)["embedding"]
        assert found == pytest.approx(spread(links, features, [0.5, 1, 1, 1]), abs=1e-4)
    return first.tolist()


def chances_after(links, has_edge, before, at, p, q):
    biases = np.where(has_edge[before], 1, 1 / q)
    biases[before] = 1 / p
    return links[at] * biases


def assert_node2vec(each, weighted, undirected, p, q):
    """Each hop, given the two vertices before it, is a draw of its own. One test of fit takes them all."""
    options = {"vertices": np.arange(each.n), "undirected": undirected, "partitioner": "hash"}
    graph = Graph.from_edges(each.sources, each.targets, each.weights if weighted else None, **options)
    edges = graph.edges().to_arrow()
    listed = Sample(each.n, edges["source"], edges["target"], edges["weight"] if weighted else None)
    links, has_edge = listed.matrix(weighted), listed.matrix() > 0
    if undirected:
        links, has_edge = links + links.T - np.diag(links.diagonal()), has_edge | has_edge.T
    paths = bulkstep.walks(graph, count=400, length=5, p=p, q=q).to_arrow()["path"].to_pylist()
    assert all(len(path) == 5 or not links[path[-1]].any() for path in paths)
    seen = np.zeros((each.n + 1, each.n, each.n))
    for hop, count in Counter(hop for path in paths for hop in zip([-1, *path], path, path[1:], strict=False)).items():
        seen[hop] = count
    misfit = freedom = 0
    for before, at in zip(*seen.sum(axis=2).nonzero(), strict=True):
        chances = links[at] if before == each.n else chances_after(links, has_edge, before, at, p, q)
        counts = seen[before, at]
        expected = chances / chances.sum() * counts.sum()
        assert not counts[expected < 1e-6].any()
        if (is_usual := expected >= 5).sum() > 1:
            expected = expected[is_usual] * counts[is_usual].sum() / expected[is_usual].sum()
            misfit += ((counts[is_usual] - expected) ** 2 / expected).sum()
            freedom += is_usual.sum() - 1
    assert freedom > 5 and stats.chi2.sf(misfit, freedom) > 1e-4, (p, q, misfit, freedom)
    return hash(tuple(map(tuple, paths)))


def walks_follow_node2vec():
    """The graph has loops, repeated edges, edges of weight 0, a dead end and a lone vertex."""
    each = sample(7, 10, 45)
    each = Sample(12, np.append(each.sources, 3), np.append(each.targets, 10), np.append(each.weights % 7, 0.5))
    return [assert_node2vec(each, *kind, *bias) for kind in [(True, False), (False, True)] for bias in BIASES]


def in_small_batches():
    return patch.multiple(random_walks, BATCH_VISITS=1, LEAST_VISITS=3, NAMED_VISITS=100)


def stop_walks(folder):
    with in_small_batches(), pytest.raises(bulkstep.UnfinishedError):
        bulkstep.walks(SAMPLES[4].graph(), count=2, length=8, q=3, checkpoint=folder, max_supersteps=2)


def walks_do_not_depend_on_batches(folder):
    graph = SAMPLES[4].graph()
    whole = bulkstep.walks(graph, count=2, length=8, q=3).to_arrow()
    with in_small_batches():
        for _ in range(2):
            resumed = bulkstep.walks(graph, count=2, length=8, q=3, checkpoint=folder, resume=True)
            assert resumed.to_arrow() == whole and resumed.history[0].seconds == 0
        assert not any(cost.seconds for cost in resumed.history)
    assert whole["vertex"].to_pylist() == [path[0] for path in whole["path"].to_pylist()] == sorted([*range(60)] * 2)
    assert whole["walk"].to_pylist() == [0, 1] * 60
    assert whole != bulkstep.walks(graph, count=2, length=8, q=3, seed=1).to_arrow()
    return whole["path"].to_pylist()


def check_all(folder):
    answers = embeddings_are_products_of_matrices(), walks_follow_node2vec(), walks_do_not_depend_on_batches(folder)
    if world().rank == 0:
        Path(f"{folder}.json").write_text(json.dumps(answers))


def test_both_are_right_and_the_same_on_any_ranks(tmp_path, on_ranks):
    stop_walks(tmp_path / "one")
    stop_walks(tmp_path / "three")
    check_all(tmp_path / "one")
    on_ranks(3, check_all, tmp_path / "three", round_bytes=8192)
    assert (tmp_path / "one.json").read_text() == (tmp_path / "three.json").read_text()


def test_walks_that_do_not_fit_in_memory_go_to_scratch_files(tmp_path):
    graph = SAMPLES[4].graph(scratch=tmp_path)
    usual = bulkstep.walks(graph, count=3, length=9)
    with in_small_batches(), patch.object(random_walks.RandomWalking, "_has_room", return_value=False):
        spilled = bulkstep.walks(graph, count=3, length=9)
    assert f"{tmp_path}/" in Path("/proc/self/maps").read_text()
    spilled.write(f"{tmp_path}/walks/")
    assert pq.read_table(tmp_path / "walks").to_pylist() == usual.to_arrow().to_pylist()
    assert spilled.filter("walk = 1").to_arrow() == usual.to_arrow().take(list(range(1, 180, 3)))
    assert spilled.top(70, "walk") == usual.to_arrow().sort_by("walk")[:70]


@pytest.mark.parametrize(("p", "q"), [(1e100, 1e100), (1e-100, 1e-100)])
def test_two_hubs_and_a_strong_bias_take_no_longer_than_the_short_rows(p, q):
    """No two neighbours of a vertex are linked. Reading a hub's row in every hop would take ten billion steps."""
    leaves = np.arange(2, 100_000)
    graph = Graph.from_edges(np.repeat([0, 1], len(leaves)), np.tile(leaves, 2), undirected=True)
    paths = np.stack(bulkstep.walks(graph, count=1, length=4, p=p, q=q)["path"][2:])
    assert (paths[:, 1::2] < 2).all() and (paths[:, 3] == paths[:, 1]).mean() == pytest.approx(0.5, abs=0.01)


def test_a_graph_without_vertices_and_a_walk_without_hops():
    assert bulkstep.walks(Graph.from_edges([], [])).to_arrow().shape == (0, 3)
    assert bulkstep.embed(Graph.from_edges([], [], []), dimensions=WIDTH).to_arrow().shape == (0, 2)
    assert bulkstep.walks(Graph.from_edges(["a"], ["b"]), count=1, length=1).to_dict("path") == {"a": ["a"], "b": ["b"]}


def test_projected_features_keep_their_angles():
    """The features of a and b are nearly the same, and at right angles to those of c."""
    features = np.zeros((3, 600))
    features[0, :300], features[1, 10:300], features[2, 300:] = 1, 2, 3
    table = pandas.DataFrame(features, list("abc")).add_prefix("word")  # Its ids come after all its columns.
    graph = Graph.from_edges(["a"], ["b"], [1.0], vertices=["c"])
    found = bulkstep.embed(graph, features=table, dimensions=WIDTH, hop_weights=[0], self_weight=1)["embedding"]
    assert found.shape == (3, WIDTH) and found[0] @ found[1] > 0.9 > found[0] @ found[2]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"hop_weights": "0,0"}, "must not all be 0"),
        ({"hop_weights": "1,x"}, "must be numbers"),
        ({"hop_weights": [np.nan]}, "must be numbers"),
        ({"features": {"vertex": [1], "x": [1]}, "seed": 3}, "only for random vectors"),
        ({"features": {"vertex": [1], "city": ["Oslo"]}}, "city does not hold numbers"),
        ({"features": {"vertex": [1], "x": [1e39]}}, "beyond 3e38"),
        ({"features": {"vertex": [1, 2], "x": [[1], [1, 2]]}}, "x has vectors of 1 and of 2"),
        ({"features": {"vertex": [1], "x": [5]}}, "two or more numbers"),
        ({"features": {"vertex": [7], "x": [1]}}, "none of the graph's vertices"),
    ],
)
def test_embed_refuses_what_it_cannot_use(keywords, words):
    with pytest.raises(InputError, match=words):
        bulkstep.embed(Graph.from_edges([1], [2]), **keywords)


@pytest.mark.slow
def test_the_commands_write_their_lists_and_read_features_as_people_save_them(tmp_path):
    (tmp_path / "g.csv").write_text('from,to,weight\nann,"b,o",1\n"b,o",cy,2\n')
    (tmp_path / "f.csv").write_text("id;city;age;member;taste\nann;Oslo;1,5;TRUE;[0, 1]\ncy;Rome;NA;false;\n")
    (tmp_path / "cities.csv").write_text("id,city\nann,Oslo\ncy,Rome\n")
    embed = "--weighted", "--features", "f.csv", "--self-weight", 1
    assert "--feature-columns" in failure("embed", "g.csv", *embed, cwd=tmp_path)
    embed += "--feature-columns", "age,member,taste"
    command("embed", "g.csv", *embed, "-o", "e.parquet", cwd=tmp_path)
    command("table", "g.csv", "--of", "embed,pagerank", *embed, "--top", 1, "-o", "e.csv", cwd=tmp_path)
    vectors = pq.read_table(tmp_path / "e.parquet")["embedding"]
    assert vectors.type == pa.list_(pa.float32(), WIDTH)
    assert np.array(vectors.to_pylist()) == pytest.approx(unit_rows(np.array([[1.5, 1, 0, 1]] * 3)))
    (row,) = read_csv(tmp_path / "e.csv")
    assert np.float32(json.loads(row["embedding"])).tolist() == vectors[2].as_py() and row["vertex"] == "cy"

    command("walks", "g.csv", "--join", "cities.csv", "--having", "walk < 1", "-o", "w.csv", cwd=tmp_path)
    rows = [(row["vertex"], json.loads(row["path"]), row["city"]) for row in read_csv(tmp_path / "w.csv")]
    assert rows == [("ann", ["ann", "b,o", "cy"], "Oslo"), ("b,o", ["b,o", "cy"], ""), ("cy", ["cy"], "Rome")]
