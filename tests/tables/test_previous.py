"""Labels that last, against the rules worked out with dictionaries, over series of random batches."""

from collections import Counter, defaultdict
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from harness import command, read_csv

import bulkstep
from bulkstep.comm.world import world


def graph_of(edges, vertices=()):
    return bulkstep.Graph.from_edges([a for a, _ in edges], [b for _, b in edges], vertices=list(vertices))


def column(result, name):
    table = result.to_arrow()
    return dict(zip(table["vertex"].to_pylist(), table[name].to_pylist(), strict=True))


def as_table(labels, name="component"):
    return {"vertex": list(labels), name: list(labels.values())}


def members_by_label(labels):
    members = defaultdict(set)
    for vertex, label in labels.items():
        members[label].add(vertex)
    return members


def check_rules(before, after, peer):
    clusters = sorted(nx.connected_components(peer), key=min)
    assert sorted(members_by_label(after).values(), key=min) == clusters, "so the labels are unique"
    claims = defaultdict(list)
    for label, members in members_by_label(before).items():
        best = max(clusters, key=lambda cluster: (len(cluster & members), label in cluster))
        if best & members:
            claims[min(best)].append((-len(best & members), label))
    inherited = {first: min(claimed)[1] for first, claimed in claims.items()}
    for cluster in clusters:
        free = cluster - set(inherited.values())
        if min(cluster) in inherited or free:
            assert after[min(cluster)] == (inherited[min(cluster)] if min(cluster) in inherited else min(free))


def follow_batches(folder):
    for seed in range(6):
        random = np.random.default_rng(seed)
        name = "r{}".format if seed % 2 else int
        edges, labels = [], {}
        for day in range(4):
            batch = [tuple(map(name, pair)) for pair in random.integers(15 * (4 - day), 80, (12, 2)).tolist()]
            edges += batch
            changes = Path(folder, "changes.csv")
            whole = bulkstep.components(graph_of(edges), previous=as_table(labels))
            extended = bulkstep.components(graph_of(batch), previous=as_table(labels), extend=True, changes=changes)
            assert extended.to_arrow().to_pydict() == whole.to_arrow().to_pydict() and extended.summary == whole.summary
            after = column(whole, "component")
            check_rules(labels, after, nx.Graph(edges))
            for label, members in members_by_label(labels).items():
                has_only_grown = members_by_label(after)[after[min(members)]] & labels.keys() == members
                assert after[min(members)] == label or not has_only_grown
            moved = Counter((labels[vertex], after[vertex]) for vertex in labels if labels[vertex] != after[vertex])
            assert [list(row.values()) for row in read_csv(changes)] == [
                [str(before), str(label), str(count)] for (before, label), count in sorted(moved.items())
            ]
            assert whole.summary["relabelled"] == moved.total()
            world().barrier()
            labels = after

        # Then clusters split, and vertices go that gave their names to labels.
        for _ in range(3):
            peer = nx.Graph([edge for edge in edges if random.random() < 0.7])
            peer.add_nodes_from(vertex for vertex in labels if random.random() < 0.7)
            after = column(bulkstep.components(graph_of(peer.edges, peer), previous=as_table(labels)), "component")
            check_rules(labels, after, peer)
            labels, edges = after, list(peer.edges)
        extended = bulkstep.components(graph_of(batch), previous=as_table(labels), extend=True)
        peer.add_edges_from(batch)
        check_rules(labels, column(extended, "component"), peer)


def test_labels_last_and_extending_equals_a_whole_run(tmp_path, on_ranks):
    follow_batches(tmp_path)
    on_ranks(3, follow_batches, tmp_path)


def test_a_vertex_whose_id_stayed_with_its_old_cluster_gets_another_as_its_label():
    previous = as_table({1: 1, 2: 1, 3: 1})
    assert column(bulkstep.components(graph_of([(2, 3)], [1]), previous=previous), "component") == {1: 2, 2: 1, 3: 1}


def test_keep_stays_with_the_record_that_a_label_names(tmp_path):
    records = {"id": ["a", "m", "n", "x", "y"], "key": [1, 1, 1, 2, 2]}
    previous = as_table({"m": "m", "n": "m", "w": "w", "y": "w"})
    result = bulkstep.link(records, id="id", on="key", previous=previous, clusters=tmp_path / "clusters.csv")
    assert column(result, "component") == {"a": "m", "m": "m", "n": "m", "x": "w", "y": "w"}
    assert [vertex for vertex, keep in column(result, "keep").items() if keep] == ["m", "x"]
    assert read_csv(tmp_path / "clusters.csv") == [{"component": "m", "size": "3"}, {"component": "w", "size": "2"}]


def test_communities_start_from_the_earlier_ones_and_keep_their_labels():
    ring = nx.ring_of_cliques(12, 4)
    graph = graph_of(ring.edges)
    # Pairs of cliques are as good whichever way they are paired, so a fresh run would not give both of these.
    for shift in 0, 4:
        pairs = {vertex: 100 + (vertex + shift) % 48 // 8 for vertex in ring}
        result = bulkstep.communities(graph, resolution=0.5, previous=as_table(pairs, "community"))
        assert column(result, "community") == pairs


@pytest.mark.ranks
def test_a_command_extends_a_file_of_text_ids_and_keeps_the_attributes(tmp_path):
    (tmp_path / "old.csv").write_text("vertex,component,size\nb,b,2\nc,b,2\nz,z,1\n")
    (tmp_path / "new.txt").write_text("a c\n")
    (tmp_path / "people.csv").write_text("id,city\na,Oslo\nz,Lima\n")
    words = "components new.txt --previous old.csv --extend --vertices people.csv --attributes city -o -"
    printed = command(*words.split(), "--ranks", 2, cwd=tmp_path).stdout
    assert printed == "vertex,component,size,city\na,b,3,Oslo\nb,b,3,\nc,b,3,\nz,z,1,Lima\n"


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("vertex,pagerank\n1,0.5\n", {}, "no earlier result of this command: it has no column component"),
        ("vertex,component\n1,1\n1,2\n", {}, "gives 1 two labels"),
        ("vertex,component\n1,1\n2,\n", {}, "is no clustering"),
        ("vertex,component\n7,7\n", {}, "none of this graph's ids"),
        ("vertex,component\nann,ann\n", {"extend": True}, "ids: its own are text and these are integers"),
        ('vertex,component\n1000,1000\n"1,000",1000\n1,1\n', {"extend": True}, "may be one number"),
        ("vertex,component\n1,1\n", {"extend": True, "strong": True}, "extend=True cannot find strong"),
        ("vertex,component\n1,1\n", {"thresholds": "1"}, "previous is only for one threshold"),
    ],
)
def test_a_table_that_is_no_earlier_clustering_of_these_ids_is_refused(text, options, words, tmp_path):
    (tmp_path / "old.csv").write_text(text)
    with pytest.raises(bulkstep.InputError, match=words):
        bulkstep.components(graph_of([(1, 2)]), previous=tmp_path / "old.csv", **options)


def test_a_batch_of_codes_need_not_have_one_with_a_leading_zero():
    previous = {"vertex": ["007", "100"], "component": ["007", "007"]}
    result = bulkstep.components(graph_of([(200, 201)]), previous=previous, extend=True)
    assert result.to_dict("component") == {"007": "007", "100": "007", "200": "200", "201": "200"}


def test_extend_shares_no_table_with_another_algorithm():
    options = {"previous": {"vertex": [0, 1], "component": [0, 0]}, "extend": True}
    assert bulkstep.table(graph_of([(1, 2)]), "components", **options).to_dict("size") == {0: 3, 1: 3, 2: 3}
    with pytest.raises(bulkstep.InputError, match="adds vertices that the other algorithms lack"):
        bulkstep.table(graph_of([(1, 2)]), "degree,components", **options)
