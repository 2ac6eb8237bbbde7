"""The command as users run it."""

import json
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from harness import COMMAND, command, execute, failure, read_csv

import bulkstep

EXPECTED = {"p": 0.164982, "q": 0.235100, "r": 0.335018, "s": 0.264900}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.txt").write_text("p q\np r\nq r\nq s\n")
    return tmp_path


def scores(rows, column="pagerank"):
    return {row["vertex"]: float(row[column]) for row in rows}


@pytest.mark.ranks
@pytest.mark.every_version
@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_pagerank_on_ranks_that_the_command_starts(folder, ranks):
    finished = command("pagerank", "g.txt", "--ranks", ranks, "-o", "out.csv", "--stats", "stats.json")
    assert scores(read_csv("out.csv")) == pytest.approx(EXPECTED, abs=1e-6)
    assert finished.stderr.count("4 vertices with text ids") == 1 and not finished.stdout
    stats = json.loads((folder / "stats.json").read_text())
    assert (stats["vertices"], stats["edges"], stats["ranks"], len(stats["peak_memory_bytes"])) == (4, 4, ranks, ranks)
    assert stats["seconds"].keys() >= {"load", "compile", "compute", "write"}
    assert len(stats["per_superstep"]) == stats["supersteps"] and (stats["bytes_sent"] > 0) == (ranks > 1)


@pytest.mark.ranks
def test_under_mpiexec_the_size_of_a_round_changes_no_byte(folder):
    np.savetxt("big.tsv", np.random.default_rng(0).integers(0, 60, (400, 2)) * 1000, "%d", "\t")
    command("pagerank", "big.tsv", "-q", "-o", "usual.csv", ranks=3)
    command("pagerank", "big.tsv", "-q", "-o", "tiny.csv", ranks=3, env={"BULKSTEP_ROUND_BYTES": 9})
    command("pagerank", "big.tsv", "-q", "-o", "parts/", ranks=2)
    assert (folder / "usual.csv").read_bytes() == (folder / "tiny.csv").read_bytes()
    parts = {str(name): score for name, score in scores(pq.read_table("parts").to_pylist()).items()}
    assert list(parts) == list(scores(read_csv("usual.csv"))) and parts == pytest.approx(scores(read_csv("usual.csv")))


@pytest.mark.ranks
@pytest.mark.every_version
def test_top_rows_are_best_first_with_ties_in_id_order(folder):
    finished = command("degree", "g.txt", "--top", 3, "--by", "out_degree", "-o", "-", "--quiet", "--ranks", 2)
    assert finished.stdout.split() == ["vertex,in_degree,out_degree,neighbors", "p,0,2,2", "q,1,2,3", "r,2,0,2"]
    assert not finished.stderr


@pytest.mark.slow
@pytest.mark.every_version
def test_ids_on_a_terminal_are_only_text(folder):
    (folder / "odd.tsv").write_text("[bold]a\t\x1b[31mb\n")
    finished = command("bfs", "odd.tsv", "--source", "[bold]a", env={"BULKSTEP_TERMINAL_WIDTH": 100})
    assert finished.stdout.splitlines()[-2:] == ["[bold]a    0", r"\x1b[31mb  1"]
    assert "[bold]a" in finished.stderr and "\x1b[31mb" not in finished.stderr


@pytest.mark.slow
def test_several_query_files_give_a_column_each(folder):
    (folder / "near_p.txt").write_text("p\n")
    (folder / "near_s.txt").write_text("s 2\nunknown 1\n")
    command("rwr", "g.txt", "--query-file", "near_p.txt", "--query-file", "near_s.txt", "--skip-missing", "-o", "o.csv")
    assert scores(read_csv("o.csv"), "near_s") == {"p": 0, "q": 0, "r": 0, "s": 1}
    assert sum(scores(read_csv("o.csv"), "near_p").values()) == pytest.approx(1)


@pytest.mark.slow
def test_the_report_names_a_query_s_weights(folder):
    (folder / "seeds.csv").write_text("gene,pvalue\nr,0.01\ns,0.03\n")
    finished = command("rwr", "g.txt", "--query-file", "seeds.csv", "-o", "o.csv")
    assert "'gene' ('pvalue' not used)" in finished.stderr
    assert scores(read_csv("o.csv"), "score") == pytest.approx({"p": 0, "q": 0, "r": 0.5, "s": 0.5})
    finished = command("rwr", "g.txt", "--query-file", "seeds.csv", "--query-weight", "pvalue", "-o", "o.csv")
    assert "Query from seeds.csv: comma-separated, a header, 'gene', weights from 'pvalue'" in finished.stderr
    assert scores(read_csv("o.csv"), "score") == pytest.approx({"p": 0, "q": 0, "r": 0.25, "s": 0.75})


@pytest.mark.slow
@pytest.mark.every_version
def test_a_seed_listed_twice_counts_once_unless_its_weights_differ(folder):
    (folder / "seeds.txt").write_text("r\ns\nr\n")
    command("rwr", "g.txt", "--query-file", "seeds.txt", "-o", "o.csv")
    assert scores(read_csv("o.csv"), "score") == pytest.approx({"p": 0, "q": 0, "r": 0.5, "s": 0.5})
    (folder / "seeds.txt").write_text("r 1\ns 1\nr 2\n")
    assert "'r' twice" in failure("rwr", "g.txt", "--query-file", "seeds.txt")


@pytest.mark.slow
def test_the_vertex_column_can_be_named(folder):
    (folder / "v.csv").write_text("kind,key\npage,z\n")
    command("pagerank", "g.txt", "--vertices", "v.csv", "--vertex-column", "key", "-o", "o.csv")
    assert list(scores(read_csv("o.csv"))) == ["p", "q", "r", "s", "z"]


@pytest.mark.slow
def test_sssp_keeps_the_lightest_of_repeats(folder):
    (folder / "roads.csv").write_text("a,b,9\na,b,2\nb,c,1\nd,a,1\n")
    finished = command("sssp", "roads.csv", "--source", "a", "--duplicates", "drop", "-o", "-")
    assert [row.split(",")[1] and float(row.split(",")[1]) for row in finished.stdout.split()[1:]] == [0, 2, 3, ""]


@pytest.mark.ranks
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("pagerank bad.txt", "bad.txt, line 2001"),
        ("pagerank nothing*.txt", "nothing"),
        ("pagerank g.txt --damping 85", "--damping"),
        ("pagerank g.txt --dampin 0.5", "--damping"),
        ("pagerank g.txt --by rank", "pagerank"),
        ("pagerank g.txt --stats g.txt", "replace the input"),
        ("pagerank .", "next run would read it"),
        ("pagerank g.txt --stats out.csv/s.json", "other output"),
        ("rwr g.txt --query zz", "zz"),
        ("bfs g.txt --source p --max-supersteps 1", "--max-supersteps"),
    ],
)
def test_a_failure_is_one_message_and_leaves_no_output(folder, arguments, words):
    (folder / "bad.txt").write_text("1 2\n" * 2000 + "3\n")
    assert words in failure(*arguments.split(), "-o", "out.csv", ranks=3)
    assert sorted(path.name for path in folder.iterdir()) == ["bad.txt", "g.txt"]


@pytest.mark.slow
def test_standard_input_and_a_program_are_inputs_too(folder):
    (folder / "g.csv").write_text("p,q\n")
    (folder / "mine.py").write_text("")
    with (folder / "g.csv").open() as graph:
        assert "standard input" in failure("pagerank", "-", "-o", "g.csv", stdin=graph)
    assert "replace the input" in failure("run", "mine.py:Mine", "g.txt", "--stats", "mine.py")


@pytest.mark.every_version
def test_help_loads_nothing_heavy():
    finished = execute([sys.executable, "-X", "importtime", *COMMAND[1:], "pagerank", "--help"])
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "--damping" in finished.stdout and "typer" in imported
    assert not imported & {"numba", "mpi4py", "numpy", "pyarrow"}


def test_version():
    assert command("--version").stdout == f"bulkstep {bulkstep.__version__}\n"


@pytest.mark.slow
def test_an_id_that_the_terminal_cannot_show_is_escaped(folder):
    (folder / "accents.txt").write_text("Björn Ann\n", "utf-8")
    assert "Bj\\xf6rn" in command("degree", "accents.txt", env={"PYTHONIOENCODING": "ascii"}).stdout
