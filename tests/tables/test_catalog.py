"""What the description of an algorithm promises, for every algorithm that has one."""

import shlex

import pytest
from harness import command, failure
from typer.main import get_command

import bulkstep
from bulkstep import monitor
from bulkstep.api.catalog import catalog
from bulkstep.cli import command_line

COMMANDS = get_command(command_line()).commands


@pytest.fixture(scope="module")
def graph():
    return bulkstep.Graph.from_edges(list("ppqq"), list("qrrs"))


@pytest.mark.parametrize("name", [*catalog(), "table", "link", "run"])
def test_the_help_names_the_columns_and_has_an_example_that_parses(name):
    described = COMMANDS[name]
    columns, example = described.help.split("Columns:")[1].split("Example:")
    assert all(f"  {column} " in columns for column in (catalog()[name].columns if name in catalog() else ["vertex"]))
    assert shlex.split(example)[:2] == ["bulkstep", name]
    described.make_context(name, shlex.split(example)[2:])
    assert name in bulkstep.__all__


def test_algorithms_come_first_in_the_help(capsys):
    command_line()(["--help"], standalone_mode=False)
    text = capsys.readouterr().out
    assert text.index("Algorithms") < text.index("pagerank") < min(text.index("\n  import "), text.index("doctor"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda graph: bulkstep.pagerank(graph, damping="high"), "--damping must be at least 0"),
        (lambda graph: bulkstep.pagerank(graph, dangling="keep"), "spread or leak"),
        (lambda graph: bulkstep.rwr(graph, "p", damping=0.5, restart=0.5), "not both"),
        (lambda graph: bulkstep.table(graph, ["degree", "pagerenk"]), "no algorithm 'pagerenk'"),
        (lambda graph: bulkstep.table(graph, ["degree", "bfs"]), "bfs needs --source"),
        (lambda graph: bulkstep.table(graph, ["degree"], damping=0.5), "--damping has no meaning for degree"),
        (lambda graph: bulkstep.table(graph, []), "one or more"),
        (lambda graph: bulkstep.degree(graph).head(-1), "must not be negative"),
        (lambda graph: bulkstep.degree(graph).top("neighbors"), "must be a whole number"),
        (lambda graph: bulkstep.degree(graph).select("vertex", "vertex"), "each column once"),
    ],
)
def test_the_library_checks_options(graph, call, words):
    with pytest.raises(bulkstep.InputError, match=words):
        call(graph)


def test_a_table_has_each_algorithm_s_columns_figures_and_order(graph):
    table = bulkstep.table(graph, ["bfs", "pagerank", "rwr"], source="q", query="p", damping=0.5)
    alone = {
        "hops": bulkstep.bfs(graph, "q"),
        "pagerank": bulkstep.pagerank(graph, damping=0.5),
        "score": bulkstep.rwr(graph, "p", damping=0.5),
    }
    assert table.columns == ["vertex", *alone]
    assert all(table.to_arrow()[column] == result.to_arrow()[column] for column, result in alone.items())
    assert table.summary.keys() >= {"reached", "pagerank_iterations", "rwr_iterations"}
    assert table.top()["vertex"].to_pylist() == ["q", "r", "s", "p"]


def test_progress_names_what_was_asked_for(graph):
    class Tasks(set):
        def progress(self, task, detail, fraction):
            if "superstep" in detail:
                self.add(task)

    with monitor.listening(tasks := Tasks()):
        bulkstep.table(graph, ["components", "degree"])
    assert tasks == {"components", "degree"}


@pytest.mark.slow
def test_table_takes_the_choices_of_every_algorithm(tmp_path):
    (tmp_path / "g.txt").write_text("1 2\n3 4\n")
    words = "table", tmp_path / "g.txt", "--of", "components", "-o", "-", "--method"
    assert command(*words, "fast").stdout.split() == ["vertex,component,size", "1,1,2", "2,1,2", "3,3,2", "4,3,2"]
    assert "--method must be fast or propagate" in failure(*words, "leiden")


def test_a_search_takes_its_sources_from_any_iterable(graph):
    assert bulkstep.bfs(graph, iter("pq")).to_arrow()["hops"].to_pylist() == [0, 0, 1, 1]
