"""PEGASUS's command lines on the 16-vertex graph of its guide."""

from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from harness import command, failure

from bulkstep.comm.world import world
from bulkstep.errors import InputError, OutputError
from bulkstep.pegasus.script_runs import java_doubles, run_script
from bulkstep.pegasus.scripts import Call

EDGES = [(0, 1), (1, 2), (1, 3), (3, 4), (3, 6), (5, 6), (6, 7), (6, 8), (6, 9), *((10, n) for n in range(11, 16))]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"edge": "".join(f"{a}\t{b}\n" for a, b in EDGES), "query": "6\t1\n3\tv2\n"}.items():
        Path(name).mkdir()
        Path(name, "part").write_text(text)
    return tmp_path


def run(line):
    script, *words = line.split()
    return run_script(Call.of(script, words), world())


def lines(folder):
    rows = [line.split("\t") for part in sorted(Path(folder).glob("part-*")) for line in part.read_text().splitlines()]
    assert len(dict(rows)) == len(rows)
    return {int(key): value for key, value in rows}


def check_scores(stem, expected):
    vector = lines(f"{stem}_vector")
    assert all(value.startswith("v") for value in vector.values())
    scores = {vertex: float(value[1:]) for vertex, value in vector.items()}
    assert scores == pytest.approx({vertex: score for vertex, score in expected.items() if score > 1e-9}, abs=1e-7)
    low, high = min(scores.values()), max(scores.values())
    assert {key: float(value) for key, value in lines(f"{stem}_minmax").items()} == {0: low, 1: high}
    bins = Counter(min(int(1000 * (score - low) / (high - low)) + 1, 1000) for score in scores.values())
    assert lines(f"{stem}_distr") == {number: str(count) for number, count in bins.items()}


def check_every_script():
    run("run_dd.sh inout 16 edge")
    assert (lines("dd_node_deg")[1], lines("dd_deg_count")) == ("3", {1: "12", 3: "2", 5: "2"})
    run("run_dd out 16 edge")
    assert lines("dd_node_deg") == {0: "1", 1: "2", 3: "2", 5: "1", 6: "3", 10: "5"}

    run("run_pr 16 3 edge makesym")
    check_scores("pr", nx.pagerank(nx.Graph(EDGES), tol=1e-12, max_iter=500))
    assert lines("pr_vector")[1].startswith("v0.10213")
    with_isolated = nx.DiGraph(EDGES)
    with_isolated.add_nodes_from([16, 17])
    run("run_prblk 18 3 edge nosym 2")
    check_scores("pr", nx.pagerank(with_isolated, tol=1e-12))

    run("run_rwr edge query 16 3 makesym new 0.85")
    check_scores("rwr", nx.pagerank(nx.Graph(EDGES), personalization={6: 1, 3: 2}, tol=1e-12, max_iter=500))
    assert lines("rwr_vector")[3].startswith("v0.24511")
    run("run_rwrblk edge query 16 3 nosym 8 0.5")
    check_scores("rwr", nx.pagerank(nx.DiGraph(EDGES), 0.5, personalization={6: 1, 3: 2}, tol=1e-12))

    summary = run("run_hadi 16 3 edge makesym enc").summary
    assert lines("hadi_radius_summary") == {1: "1", 2: "6", 3: "3", 4: "6"}
    assert (lines("hadi_radius")[1], lines("hadi_radius")[10]) == ("bsf3:2.75", "bsf1:0.88")
    assert summary["pairs_within_hops"] == [16, 44, 96, 120, 136]
    run("run_hadiblk 17 3 edge makesym 2 noenc")
    assert lines("hadi_radius_block") == lines("hadi_radius") | {16: "bsf0:0"}
    assert lines("hadi_radius_block_summary") == lines("hadi_radius_summary") | {0: "1"}

    run("run_ccmpt 16 3 edge")
    assert lines("concmpt_curbm") == {vertex: f"msf{vertex // 10 * 10}" for vertex in range(16)}
    run("run_ccmptblk 17 3 edge 2")
    assert lines("concmpt_summaryout") == {0: "10", 10: "6", 16: "1"}

    with pytest.raises(InputError, match="edge holds the id '15', but 15 nodes have the ids 0 to 14"):
        run("run_pr 15 3 edge nosym")


def test_on_one_rank(folder):
    check_every_script()


def test_on_three_ranks(folder, on_ranks):
    on_ranks(3, check_every_script)


def test_equal_scores_share_the_first_bin_and_no_nodes_give_no_lines(folder):
    Path("none").touch()
    run("run_pr 2000 1 none nosym")
    assert lines("pr_distr") == {1: "2000"} and lines("pr_vector")[7].endswith("E-4")
    run("run_pr 0 1 none nosym")
    assert lines("pr_vector") == lines("pr_minmax") == lines("pr_distr") == {}


def test_numbers_are_spelled_as_java_does_and_keep_every_digit():
    spelled = ["1.0", "0.0625", "0.001", "9.5E-4", "1.0E-4", "1.25E-5", "3.0E-6", "1.0E-7", "2.5E-300"]
    assert java_doubles(np.array(spelled, float)).to_pylist() == spelled
    values = 10 ** -np.random.default_rng(0).uniform(0, 12, 2000)
    assert list(map(float, java_doubles(values).to_pylist())) == values.tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run_pr 16 3 edge", "NODES REDUCERS EDGES makesym|nosym: 4 arguments, not 3"),
        ("run_pr 16 3 edge makesim", "argument 4 must be makesym or nosym"),
        ("run_pr edge 3 16 nosym", "argument 1 must be a whole number"),
        ("run_rwr edge query 16 3 nosym new 85", "below 1"),
        ("run_mvprep a b", "the scripts are run_dd"),
        ("run_ccmpt 999999999999 3 edge", "the limit"),
        ("run_ccmpt 16 3 words", "holds the id 'b'"),
    ],
)
def test_bad_arguments(folder, line, message):
    Path("words").write_text("1\tb\n")
    with pytest.raises(InputError) as raised:
        run(line)
    assert message in str(raised.value)


def test_a_folder_of_the_users_is_kept_and_nothing_is_written(folder):
    Path("pr_distr").mkdir()
    Path("pr_distr/part-00000").write_text("1\t16\n")
    with pytest.raises(OutputError, match="will not replace pr_distr"):
        run("run_pr 16 3 edge makesym")
    assert sorted(path.name for path in folder.iterdir()) == ["edge", "pr_distr", "query"]


@pytest.mark.slow
def test_the_command_prints_the_diameter_and_spares_its_input(folder):
    assert "effective_diameter: 3.15\n" in command("pegasus", "run_hadi", 16, 3, "edge", "makesym", "enc").stdout
    arguments = "run_hadi", 16, 3, "hadi_radius_summary", "makesym", "enc"
    assert "replace the input" in failure("pegasus", *arguments)
