"""Thresholds and tables of clusters, on random graphs. NetworkX gives the answers."""

import random

import networkx as nx
import polars as pl
import pytest

import bulkstep


def clusters_of(names, edges, threshold):
    graph = nx.MultiGraph()
    graph.add_nodes_from(names)
    graph.add_weighted_edges_from(edge for edge in edges if edge[2] >= threshold and edge[0] != edge[1])
    for members in sorted(nx.connected_components(graph), key=lambda members: (-len(members), min(members))):
        cluster = graph.subgraph(members)
        simple = nx.Graph(cluster)
        density = nx.density(simple) if len(members) > 1 else None
        lightest = min((weight for *_, weight in cluster.edges(data="weight")), default=None)
        yield members, (threshold, min(members), len(members), simple.number_of_edges(), density, lightest)


def check_thresholds(folder):
    for seed in range(6):
        rng = random.Random(seed)
        names = [f"r{n}" if seed % 2 else n for n in range(rng.choice([2, 40]))]
        edges = [(*rng.choices(names, k=2), rng.choice([-1.0, 0.5, 0.7, 0.9, 1.0])) for _ in range(45)]
        undirected = {"undirected": True, "mirror": "max"} if seed == 3 else {}
        edges = [(*sorted(edge[:2]), edge[2]) for edge in edges] if undirected else edges
        graph = bulkstep.Graph.from_edges(
            *zip(*edges, strict=True), vertices=names, negative_weights=True, **undirected
        )
        result = bulkstep.components(graph, thresholds=[0.9, -1, 0.5], clusters=f"{folder}/clusters.parquet")
        found = {row["vertex"]: row for row in result.to_arrow().to_pylist()}
        expected = []
        for threshold in (-1, 0.5, 0.9):
            clusters = list(clusters_of(names, edges, threshold))
            assert result.summary[f"components_{threshold}"] == len(clusters)
            for members, row in clusters:
                expected.append(pytest.approx(row))
                labels = {(found[m][f"component_{threshold}"], found[m][f"size_{threshold}"]) for m in members}
                assert labels == {row[1:3]}
        assert pl.read_parquet(f"{folder}/clusters.parquet").rows() == expected
        assert result.top(1)["size_0.9"][0].as_py() == result.summary["largest_0.9"]
        graph.comm.barrier()


def test_on_one_rank(tmp_path):
    check_thresholds(tmp_path)


def test_on_three_ranks(tmp_path, on_ranks):
    on_ranks(3, check_thresholds, tmp_path)


def test_without_weights_there_are_no_thresholds_and_no_lightest_edge(tmp_path):
    graph = bulkstep.Graph.from_edges([1, 2, 2, 5], [2, 1, 3, 5])
    bulkstep.components(graph, clusters=tmp_path / "c.csv")
    assert pl.read_csv(tmp_path / "c.csv").rows() == [(1, 3, 2, 2 / 3), (5, 1, 0, None)]
    for thresholds, words in [([1], "need weights"), ("0.5,0.50", "different numbers"), ("high", "different numbers")]:
        with pytest.raises(bulkstep.InputError, match=words):
            bulkstep.components(graph, thresholds=thresholds)
