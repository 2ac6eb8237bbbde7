"""Every option of every algorithm in the catalog changes something, or is refused."""

from pathlib import Path

import networkx
import numpy as np
import pytest

import bulkstep
from bulkstep.api.catalog import catalog
from bulkstep.api.parameters import RunKeywords
from bulkstep.cli import command_line

NEEDED = {
    "bfs": {"source": 0},
    "sssp": {"source": 0},
    "rwr": {"query": 0},
    "embed": {"dimensions": 4},
    "walks": {"count": 2, "length": 6},
}

# Another value than the default for each keyword, and the company in which it should matter.
OTHER = {
    "alpha": (0.01, {}),
    "changes": ("changes.csv", {"previous": "previous.csv"}),
    "checkpoint": ("saved", {}),
    "checkpoint_every": (1, {"checkpoint": "saved"}),
    "clusters": ("clusters.csv", {}),
    "count": (3, {}),
    "damping": (0.5, {}),
    "dangling": ("leak", {}),
    "dimensions": (2, {}),
    "encoding": ("cp500", {"features": "ebcdic.csv", "query_file": "ebcdic.txt", "pairs": "ebcdic-pairs.txt"}),
    "epsilon": (0.01, {}),
    "exclude_query": (True, {}),
    "extend": (True, {"previous": "previous.csv"}),
    "feature_columns": ("id,share", {"features": {"vertex": [0], "id": [1], "other": [9], "share": [2]}}),
    "feature_id": ("other", {"features": {"vertex": [7], "other": [1], "share": [2]}}),
    "features": ("previous.csv", {}),
    "having": ("other > 30", {}),
    "hop_weights": ("1,2", {}),
    "iterations": (1, {}),
    "length": (3, {}),
    "lengths": (True, {}),
    "max_distance": (3, {}),
    "max_hops": (1, {}),
    "max_shared": (2, {}),
    "max_supersteps": (1, {}),
    "maximum": (True, {}),
    "method": ("propagate", {}),
    "metric": ("common", {}),
    "neighbors": (1, {}),
    "p": (4, {}),
    "pair_columns": ("other,source", {"pairs": {"source": [0], "target": [1], "other": [7]}}),
    "pairs": ({"source": [0], "target": [7]}, {}),
    "paths": (True, {}),
    "previous": ("previous.csv", {}),
    "q": (4, {}),
    "queries": ("queries.csv", {"query": None}),
    "query": (1, {}),
    "query_columns": ("other,id", {"query": None, "queries": "queries.csv"}),
    "query_file": ("query.csv", {}),
    "query_weight": ("share", {"query_file": "query.csv"}),
    "resolution": (3, {}),
    "restart": (0.5, {}),
    "resume": (True, {"checkpoint": "used"}),
    "samples": (5, {}),
    "seed": (1, {"samples": 5, "sketches": 1}),
    "self_weight": (1, {}),
    "side": ("target", {}),
    "sketches": (1, {}),
    "skip_missing": (True, {"query": [0, 999]}),
    "source": (1, {}),
    "source_column": ("other", {"sources": {"id": [7], "other": [1]}}),
    "sources": ({"id": [7]}, {}),
    "start": ({"vertex": [0], "pagerank": [1.0], "eigenvector": [1.0], "katz": [1.0]}, {}),
    "strong": (True, {}),
    "target": (7, {}),
    "thresholds": ("2,4", {}),
    "top": (3, {}),
}
SAME_RESULT = {"interpreted", "progress"}  # They promise to change none of it, and have tests of their own.
LEAST_SUPERSTEPS = {"max_supersteps": 3, "checkpoint_every": 4}  # They have nothing to do in a shorter run.
CASES = [
    (name, keyword)
    for name, algorithm in catalog().items()
    for keyword in sorted({*algorithm.keywords, *RunKeywords.__annotations__} - SAME_RESULT)
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    rows = np.c_[np.r_[[[0, 1], [1, 7]], random.integers(0, 60, (130, 2))], random.integers(1, 6, 132)]
    np.savetxt("g.txt", rows, "%d")
    Path("queries.csv").write_text("query,other,id\na,x,0\na,y,1\n")
    Path("previous.csv").write_text("vertex,component,community\n1,7,7\n7,7,7\n99,7,7\n")
    Path("query.csv").write_text("id,share\n0,1\n1,9\n")
    Path("ebcdic.csv").write_bytes("id,a,b\n0,5,6\n".encode("cp500"))
    Path("ebcdic.txt").write_bytes("0\n1\n".encode("cp500"))
    Path("ebcdic-pairs.txt").write_bytes("0 7\n".encode("cp500"))


def outcome(name, keywords, monkeypatch):
    """All that a user can see of a call: its error, or its result and the files that it wrote, even for a while."""
    graph = bulkstep.read_graph("g.txt", weighted=True)
    before = set(Path().iterdir())
    with monkeypatch.context() as patch:
        patch.setattr("bulkstep.bsp.checkpoints.files.prune", lambda *_, **__: None)
        try:
            result = getattr(bulkstep, name)(graph, **keywords)
        except bulkstep.BulkstepError as error:
            return type(error)
    written = {file for path in set(Path().iterdir()) - before for file in (path, *path.rglob("*"))}
    return result.to_arrow(), result.summary, result.supersteps, sorted(file.name for file in written)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "keyword"), CASES)
def test_each_option_changes_something(name, keyword, monkeypatch):
    value, company = OTHER[keyword]
    takes = {*catalog()[name].keywords, *RunKeywords.__annotations__}
    usual = NEEDED.get(name, {}) | {other: company[other] for other in company.keys() & takes}
    if keyword == "resume":
        outcome(name, usual, monkeypatch)
    without = outcome(name, usual, monkeypatch)
    if keyword in LEAST_SUPERSTEPS and without[2] < LEAST_SUPERSTEPS[keyword]:
        pytest.skip("the run is too short")
    if Path("saved").exists():
        Path("saved").rename("earlier")
    found = outcome(name, usual | {keyword: value}, monkeypatch)
    assert found != without
    assert (found is bulkstep.UnfinishedError) if keyword == "max_supersteps" else isinstance(found, tuple)


@pytest.mark.parametrize("name", [*(name for name in catalog() if "start" not in catalog()[name].keywords), "link"])
def test_start_is_refused_where_it_is_no_warm_start(name):
    takers = ", ".join(other for other in catalog() if "start" in catalog()[other].keywords)
    with pytest.raises(bulkstep.InputError, match=f"{name} cannot use start, which is for {takers} and run:"):
        getattr(bulkstep, name)(bulkstep.read_graph("g.txt"), start=OTHER["start"][0])


def command(words):
    """Returns the table that it wrote, or its refusal."""
    try:
        command_line()([*words.split(), "-q", "-o", "out.csv"], standalone_mode=False)
    except bulkstep.InputError as error:
        return f"refused: {error}"
    return Path("out.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        *(name + "".join(f" --{key} {value}" for key, value in NEEDED.get(name, {}).items()) for name in catalog()),
        "communities --iterations 2",
        "components --thresholds 3",
        "betweenness --lengths",
        "harmonic --lengths",
        "table --of cores,clustering",
        "table --of cores,pagerank",
    ],
)
def test_a_command_uses_the_weights_or_refuses_them(words):
    np.savetxt("two.txt", np.c_[(rows := np.loadtxt("g.txt")), rows[::-1, 2]], "%d")
    third, fourth = command(f"{words} two.txt --weighted"), command(f"{words} two.txt --weight 4")
    if third.startswith("refused"):
        assert "would ignore the weights. Leave out --weighted" in third and "ignore the weights" in fourth
        assert ("--lengths" in third) == (words in ("betweenness", "closeness", "harmonic"))
    else:
        assert third != fourth and fourth.startswith(("vertex,", "source,"))


def test_pairing_rows_is_a_use_for_edge_columns():
    Path("calls.csv").write_text("from,to,time\n1,2,10\n2,1,20\n")
    assert command("degree calls.csv --undirected").splitlines()[1] == "1,1,1,1"
    assert command("degree calls.csv --undirected --edge-columns time").splitlines()[1] == "1,2,2,1"


def test_the_table_of_clusters_is_a_use_for_the_weights():
    Path("pairs.csv").write_text("from,to,weight\na,b,2\nb,c,0.5\n")
    assert command("components pairs.csv --weighted --clusters clusters.csv").startswith("vertex,")
    assert Path("clusters.csv").read_text().endswith(",0.5\n")


def test_a_threshold_is_a_use_for_the_weights():
    assert command("cores g.txt --weight 3 --min-weight 4") not in (command("cores g.txt"), "")
    assert command("cores g.txt --weight 3 --min-weight 4") == command("cores g.txt --min-weight 4")


@pytest.mark.parametrize(
    ("words", "refusal"),
    [
        ("pagerank g.txt --iterations 3 --epsilon 0.1", "--epsilon is only for a run without --iterations"),
        ("communities g.txt --iterations 3 --seed 1", "--seed is only for Leiden"),
        ("communities g.txt --method propagate --resolution 2", "--resolution is only for Leiden"),
        ("communities g.txt --method leiden --iterations 3", "--iterations is only for --method propagate"),
        ("rwr g.txt --query 0 --query-weight share", "--query-weight is only for"),
        ("rwr g.txt --query-file query.csv --query-columns a,b", "--query-columns is only for"),
        ("table g.txt --of pagerank,cores --iterations 3 --epsilon 0.1", "--epsilon is only for"),
        ("pagerank g.txt --undirected --mirror sum", "--mirror is only for weights"),
        ("pagerank g.txt --weighted --mirror sum", "--mirror is only for --undirected"),
        ("cores g.txt --join-column id", "--join-column is only for --join"),
        ("cores g.txt --vertex-column id", "--vertex-column is only for --vertices"),
        ("plot degree g.txt --weighted", "a plot of degree would ignore the weights"),
        ("recommend g.txt --edge-columns time=3", "recommend would ignore --edge-columns"),
        ("forest g.txt --edge-columns time=3", "forest would ignore --edge-columns"),
        ("table g.txt --of cores,degree --edge-columns time=3", "cores and degree would ignore --edge-columns"),
        ("plot degree g.txt --edge-columns time=3", "a plot of degree would ignore --edge-columns"),
        ("report g.txt --edge-columns time=3", "report would ignore --edge-columns"),
        ("run count.py g.txt --weighted", "Count would ignore the weights"),
    ],
)
def test_an_option_that_others_leave_nothing_to_do_is_refused(words, refusal):
    program = "class Count(bulkstep.VertexProgram):\n def compute(self, vertex, inbox, step): vertex.vote_to_halt()"
    Path("count.py").write_text(f"import bulkstep\n{program}")
    assert command(words).startswith(f"refused: {refusal}")


def test_in_a_table_an_option_need_do_something_in_only_one_algorithm():
    graph = bulkstep.read_graph("g.txt")
    summary = bulkstep.table(graph, "pagerank,rwr", query=0, iterations=30, epsilon=0.1).summary
    assert summary["pagerank_iterations"] == 30
    assert summary["rwr_iterations"] == bulkstep.rwr(graph, 0, epsilon=0.1).summary["iterations"] < 30


@pytest.mark.parametrize("dangling", ["spread", "leak"])
def test_a_warm_start_reaches_the_same_ranks_sooner(dangling):
    graph = bulkstep.read_graph("g.txt")
    cold = bulkstep.pagerank(graph, dangling=dangling)
    assert bulkstep.pagerank(graph, dangling=dangling, start=cold).summary["iterations"] == 1
    ranks = cold.to_arrow().to_pydict()
    changed = {"vertex": [*ranks["vertex"][1:], 999], "pagerank": [*(1000 * np.array(ranks["pagerank"][1:])), 7]}
    warm = bulkstep.table(graph, "cores,pagerank", dangling=dangling, start=changed)
    assert warm.to_arrow()["pagerank"].to_pylist() == pytest.approx(ranks["pagerank"], abs=1e-7)


def test_a_command_starts_from_an_earlier_result():
    Path("earlier.csv").write_text(command("pagerank g.txt --iterations 4"))
    later, unbroken = (
        command("pagerank g.txt --iterations 3 --start earlier.csv"),
        command("pagerank g.txt --iterations 7"),
    )
    later, unbroken = (np.loadtxt(text.splitlines()[1:], delimiter=",") for text in (later, unbroken))
    assert later == pytest.approx(unbroken, abs=1e-14)


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ({"vertex": [0], "score": [1.0]}, "no column 'pagerank'"),
        ({"vertex": [0, 1], "pagerank": [2.0, -1.0]}, "not negative"),
        ({"vertex": [0], "pagerank": [np.nan]}, "finite"),
        ({"vertex": [0], "pagerank": ["high"]}, "must be numbers"),
        ({"vertex": [999], "pagerank": [1.0]}, "add up to 0"),
    ],
)
def test_a_start_that_is_no_scores_is_refused(start, words):
    with pytest.raises(bulkstep.InputError, match=words):
        bulkstep.pagerank(bulkstep.read_graph("g.txt"), start=start)


def test_weights_in_memory_are_used_or_missed():
    peer = networkx.DiGraph([(1, 2, {"weight": 3, "km": 5}), (3, 2.0, {"weight": 1, "km": 7})])

    def edges(**options):
        return [tuple(row.values()) for row in bulkstep.Graph.from_networkx(peer, **options).edges().head().to_pylist()]

    assert edges() == [(1, 2), (3, 2)]
    assert edges(weighted=True) == [(1, 2, 3), (3, 2, 1)]
    assert edges(weight="km") == edges(weight="km", weighted=True) == [(1, 2, 5), (3, 2, 7)]
    assert edges(min_weight=2) == [(1, 2)]
    with pytest.raises(bulkstep.InputError, match="no attribute 'weight'"):
        bulkstep.Graph.from_networkx(networkx.path_graph(2), weighted=True)
    with pytest.raises(bulkstep.InputError, match="need weights"):
        bulkstep.Graph.from_edges([1], [2], weighted=True)


def test_a_result_that_is_shown_says_which_columns_are_estimates(capsys):
    graph = bulkstep.read_graph("g.txt")
    exact, rough = bulkstep.harmonic(graph), bulkstep.table(graph, "cores,harmonic,radius", samples=5, sketches=1)
    caveat = "(harmonic is an estimate, and radius is a lower bound, and effective_radius is an estimate)"
    for shown in (repr, lambda result: result._repr_html_()):
        assert caveat in shown(rough) and caveat in shown(rough.sort("core")) and "estimate" not in shown(exact)
    assert list(exact.join(rough).estimates) == ["harmonic_2", "radius", "effective_radius"]
    command_line()(["betweenness", "g.txt", "--samples", "5", "-q"], standalone_mode=False)
    assert capsys.readouterr().out.endswith("\n(betweenness is an estimate)\n")
