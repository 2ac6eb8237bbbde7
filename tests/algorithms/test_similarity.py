"""`similar` and `recommend` against NetworkX, and against sets and fractions."""

import gzip
import math
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from random_graphs import load

import bulkstep
from bulkstep import monitor
from bulkstep.api.similarity import comparing
from bulkstep.api.similarity.balance import balanced
from bulkstep.cli import command_line
from bulkstep.vertex_programs import pair_scores, products

METRICS = ["jaccard", "cosine", "adamic-adar", "common"]


def in_small_pieces(wedges, entries):
    """Many supersteps, each of several blocks."""
    return patch.multiple(products, BATCH_WEDGES=wedges, WEDGES_PER_ENTRY=0, BLOCK_ENTRIES=entries, BLOCK_COLUMNS=1)


def rows(result):
    return [tuple(row.values()) for row in result.to_arrow().to_pylist()]


def score(peer, a, b, metric, max_shared=None):
    first, second = ({w for w in peer[end] if len(peer[w]) <= (max_shared or math.inf)} for end in (a, b))
    if not (shared := first & second):
        return 0
    if metric == "adamic-adar":
        return math.fsum(1 / math.log(max(len(peer[w]), 2)) for w in shared)
    if metric == "cosine":
        return math.sqrt(Fraction(len(shared) ** 2, len(first) * len(second)))
    return len(shared) / len(first | second) if metric == "jaccard" else len(shared)


def best(scores, top):
    return sorted(((other, value) for other, value in scores.items() if value), key=lambda x: (-x[1], x[0]))[:top]


def check_best(result, scores, top, is_exact):
    """`scores` has every pair's. Sums that are equal only on paper may fall either way."""
    found, expected = rows(result), [(a, *each) for a in sorted(scores) for each in best(scores[a], top)]
    if is_exact:
        assert found == expected
    assert [(a, pytest.approx(value, rel=1e-12)) for a, _, value in found] == [(a, value) for a, _, value in expected]
    assert [value for *_, value in found] == pytest.approx([scores[a][b] for a, b, _ in found], rel=1e-12)
    assert found == sorted(set(found), key=lambda row: (row[0], -row[2], row[1]))


def check_one_side(case):
    names, graph, turn = case["names"], load(case), len(case["edges"])
    peer = nx.Graph([(a, b) for a, b, _ in case["edges"] if a != b])
    peer.add_nodes_from(names)
    for number, metric in enumerate(METRICS, turn):
        top, max_shared = [1, 3, 100][number % 3], [None, None, 4, None, 2][number % 5]
        scores = {a: {b: score(peer, a, b, metric, max_shared) for b in names if b != a} for a in names}
        with in_small_pieces(1000, [20, 1000][number % 2]):
            result = bulkstep.similar(graph, metric=metric, top=top, max_shared=max_shared)
        check_best(result, scores, top, is_exact=metric != "adamic-adar")

    pairs = [(a, b) for a in names[::-3] for b in names[:7] if a != b] * 2
    metric, measure = [("jaccard", nx.jaccard_coefficient), ("adamic-adar", nx.adamic_adar_index)][turn % 2]
    table = {"source": [a for a, _ in pairs], "target": [b for _, b in pairs]}
    with patch.object(pair_scores, "BATCH_NEIGHBORS", 200):
        result = bulkstep.similar(graph, metric=metric, pairs=table if turn % 3 else pairs)
    assert rows(result) == [(a, b, pytest.approx(value, rel=1e-12)) for a, b, value in measure(peer, pairs)]


def check_two_sides(case):
    graph, turn = load(case, undirected=False), len(case["edges"])
    peer = nx.Graph([((1, a), (2, b)) for a, b, _ in case["edges"]])
    users, items = ([name for side, name in peer if side == number] for number in (1, 2))
    scores = {a: {b: score(peer, (1, a), (1, b), "jaccard") for b in users if b != a} for a in users}
    check_best(bulkstep.similar(graph, side="source", top=2), scores, 2, is_exact=True)

    neighbors, max_shared = [2, 100][turn % 2], [None, None, 3][turn % 3]
    cosines = {a: {b: score(peer, (2, a), (2, b), "cosine", max_shared) for b in items if b != a} for a in items}
    kept = {item: dict(best(cosines[item], neighbors)) for item in items}
    owned = {user: {item for _, item in peer[1, user]} for user in users}
    scores = {a: {b: math.fsum(kept[i].get(b, 0) for i in owned[a]) for b in set(items) - owned[a]} for a in users}
    with in_small_pieces(300, 20):
        result = bulkstep.recommend(graph, top=3, neighbors=neighbors, max_shared=max_shared)
    check_best(result, scores, 3, is_exact=False)


def check_all(case):
    check_one_side(case)
    check_two_sides(case)


def test_small_graphs_agree_with_sets_and_networkx(holds_on_any_ranks):
    holds_on_any_ranks(check_all, examples=6)


@pytest.mark.parametrize("count", [150, 151, 152])
def test_a_graph_with_hubs_and_many_ties(count):
    edges = (np.random.default_rng(count).random((count, 3)) ** 2 * 40).astype(int).tolist()
    check_all({"names": [*range(41)], "edges": edges, "undirected": False, "weighted": False, "partitioner": "hash"})


def purchases():
    users, items = (np.random.default_rng(0).random((2, 900)) ** 2 * [[120], [60]]).astype(int)
    return {"user": users, "item": items}


def write_all(folder, stops_early):
    """The runs are saved in `folder`. The pairs are compressed, so that the ranks cannot each read a share."""
    graph = bulkstep.Graph.from_table(purchases(), bipartite=True)
    assert len(balanced(graph).partition.adjacency("in").rows.targets) < 1.3 * 900 / graph.comm.size
    calls = {
        "best": lambda **options: bulkstep.similar(graph, side="user", metric="adamic-adar", **options),
        "pairs": lambda **options: bulkstep.similar(graph, side="item", pairs=f"{folder}/../pairs.gz", **options),
        "offers": lambda **options: bulkstep.recommend(graph, neighbors=5, **options),
    }
    for name, call in calls.items():
        with in_small_pieces(1500, 300), patch.object(pair_scores, "BATCH_NEIGHBORS", 2000):
            if stops_early:
                with pytest.raises(bulkstep.UnfinishedError, match=r"% done|pairs left"):
                    call(checkpoint=f"{folder}/{name}", max_supersteps=1)
            else:
                call(checkpoint=f"{folder}/{name}", resume=True).write(f"{folder}/{name}.csv")


def test_a_run_that_is_resumed_on_other_ranks_gives_the_same_bytes(tmp_path, on_ranks):
    pairs = "".join(f"{a},{b}\n" for a, b in np.random.default_rng(1).integers(40, size=(1000, 2)))
    (tmp_path / "pairs.gz").write_bytes(gzip.compress(pairs.encode()))
    write_all(tmp_path / "whole", False)
    write_all(tmp_path / "cut", True)
    on_ranks(3, write_all, tmp_path / "cut", False)
    for name in "best.csv", "pairs.csv", "offers.csv":
        assert (tmp_path / "cut" / name).read_text() == (tmp_path / "whole" / name).read_text()
    listed = (tmp_path / "cut" / "pairs.csv").read_text().splitlines()[1:]
    assert [row.rpartition(",")[0] for row in listed] == pairs.splitlines()


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.csv").write_text("userId,itemId\n" + "".join(map("{},{}\n".format, *purchases().values())))
    Path("items.csv").write_text(
        "id,kind,Score\n" + "".join(f"{item},{'abc'[item % 3]},{item}\n" for item in range(60))
    )

    def run(words):
        command_line()([*words.split(), "-q", "-o", "out.csv"], standalone_mode=False)
        return [line.split(",") for line in Path("out.csv").read_text().splitlines()[1:]]

    return run


@pytest.mark.parametrize(
    ("words", "condition", "passes"),
    [
        ("recommend p.csv --join items.csv", "kind=b", lambda row: row[3] == "b"),
        ("recommend p.csv --join items.csv", "Score>30", lambda row: int(row[4]) > 30),
        ("recommend p.csv", "vertex<=11", lambda row: int(row[0]) <= 11),
        ("recommend p.csv", "score<1", lambda row: float(row[2]) < 1),
        ("similar p.csv --side itemId --join items.csv", "kind=b", lambda row: row[3] == "b"),
        ("similar p.csv --side itemId", "other>9", lambda row: int(row[1]) > 9),
        ("similar p.csv --side 1", "score>=0.5", lambda row: float(row[2]) >= 0.5),
        ("similar p.csv --columns 1,2 --metric common", "score=2", lambda row: row[2] == "2"),
    ],
)
def test_having_comes_before_each_vertex_s_top(command, words, condition, passes):
    expected = {}
    for row in filter(passes, command(f"{words} --top 1000")):
        expected.setdefault(row[0], []).append(row)
    assert expected
    assert command(f"{words} --top 2 --having {condition}") == [row for own in expected.values() for row in own[:2]]


@pytest.mark.slow
def test_the_sides_are_the_same_however_the_graph_comes(command):
    command_line()(["import", "p.csv", "--bipartite", "-q", "-o", "p.bulk"], standalone_mode=False)
    assert command("recommend p.bulk") == command("recommend p.csv") == command("recommend p.csv --undirected")
    assert command("similar p.bulk --side target") == command("similar p.bulk --side itemId")
    assert command("similar p.bulk --side 2") == command("similar p.csv --side itemid --reverse")
    assert command("recommend p.csv --reverse") == command("recommend p.csv --columns itemId,userId")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("similar p.csv --side film", "userId or itemId; not 'film'"),
        ("similar p.csv --side itemId --pairs p.csv --pair-columns 1,2", "that side of the graph has no vertex '"),
        ("similar p.csv --side itemId --pairs p.csv", "pair.columns"),
        ("similar p.csv --bipartite --pairs p.csv --pair-columns 1,2", "Its ids start with their side"),
        ("recommend p.csv --having score!=1", "compares the score with a number"),
        ("recommend p.csv --having Score<1", "takes score in lower case"),
        ("recommend p.csv --neighbors 0", "1 or more"),
    ],
)
def test_refusals(command, words, message):
    with pytest.raises(bulkstep.InputError, match=message):
        command(words)


@pytest.mark.parametrize("words", ["recommend p.csv", "similar p.csv --side itemId", "recommend p.bulk"])
@pytest.mark.parametrize("heading", ["userId", "user"])
def test_a_table_about_the_other_side_is_not_joined_by_chance(command, words, heading):
    command_line()(["import", "p.csv", "--bipartite", "-q", "-o", "p.bulk"], standalone_mode=False)
    Path("users.csv").write_text(f"{heading},name\n" + "".join(f"{user},user {user}\n" for user in range(120)))
    with pytest.raises(bulkstep.InputError, match=f"its ids are in '{heading}', but .* other side, 'itemId'"):
        command(f"{words} --join users.csv")
    assert all(row[3][5:] in row[:2] for row in command(f"{words} --join users.csv --join-column {heading}"))
    assert all(row[3] == f"user {row[0]}" for row in command("similar p.csv --side userId --join users.csv"))


@pytest.mark.parametrize("graph", ["plays.csv", "plays.bulk"])
@pytest.mark.parametrize(
    "words",
    ["--join tracks.csv", "--join tracks.csv --join-column uri", "--vertices 2=tracks.csv --attributes title"],
)
def test_ids_with_colons_find_their_rows(command, graph, words):
    Path("plays.csv").write_text("user_id,track_id\n1,app:track:a\n1,C:\\b\n2,app:track:a\n2,isbn:3\n")
    Path("tracks.csv").write_text("title,uri\nB,C:\\b\nC,isbn:3\n")
    command_line()(["import", "plays.csv", "--bipartite", "-q", "-o", "plays.bulk"], standalone_mode=False)
    assert [row[1::2] for row in command(f"recommend {graph} {words}")] == [["isbn:3", "C"], ["C:\\b", "B"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target\na,\nb,c\n", "is empty. If the row is a title or a total, remove it\nSave the pairs as CSV"),
        ("Person,Friend\na,b\nb,c\n", "  b +c\nIf it is, give its names to (--)?pair.columns"),
        ("userId,itemId\n1,2\n2,1\n", "are in both. If it stands for one, say (--)?pair.columns"),
        ("foo,bar\na,b\n", "If the first row is a header, say (--)?pair.columns.*foo,bar"),
        ("a,b\nfoo,bar\n", "no vertex 'foo', .* can add it$"),
    ],
)
def test_bad_pairs_get_only_hints_that_reach_them(command, text, message):
    Path("g.txt").write_text("a b\nb c\n")
    Path("pairs.csv").write_text(text)
    with pytest.raises(bulkstep.InputError, match=message):
        command("similar g.txt --pairs pairs.csv")


def test_a_hub_is_announced_before_the_work_and_can_be_passed_over():
    class Heard(list):
        note = list.append

        def progress(self, task, detail, fraction):
            self.append(detail)

    star = bulkstep.Graph.from_edges([0] * 300 + [1, 2], [*range(1, 301), 301, 301])
    with patch.object(comparing, "SLOW_WEDGES", 1000), monitor.listening(heard := Heard()):
        assert rows(bulkstep.similar(star, max_shared=299, top=1))[:3] == [(0, 301, 2 / 300), (1, 2, 1), (2, 1, 1)]
        assert not any("slow" in text for text in heard)
        heard.clear()
        assert bulkstep.similar(star).num_rows == 3002
    warning, done = (text for text in heard if "slow" in text or "% done" in text)
    assert "300 vertices share the largest hub. --max-shared" in warning and "100% done" in done


def test_too_many_rows_are_refused_before_they_are_sought():
    star = bulkstep.Graph.from_edges([0] * 100_000, np.arange(100_000), memory="8G")
    with pytest.raises(bulkstep.ResourceError, match="similar, with up to 5,000 rows for each vertex, needs"):
        bulkstep.similar(star, top=5000)
