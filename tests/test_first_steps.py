"""What a new user meets first: the help, completion in the shell, and compiling."""

import shlex

import pytest
import typer
from harness import command

from bulkstep import monitor
from bulkstep.cli import command_line
from bulkstep.commands import rehearsal, warming
from bulkstep.jit import kernel


def leaves(group, path=()):
    for name, each in group.commands.items():
        yield from leaves(each, (*path, name)) if hasattr(each, "commands") else [((*path, name), each)]


def test_every_command_has_plain_help_and_an_example_that_parses(capsys):
    root = typer.main.get_command(command_line())
    for path, leaf in leaves(root):
        root.main([*path, "--help"], "bulkstep", standalone_mode=False)
        text = capsys.readouterr().out
        assert not any(
            noise in text for noise in ("<bool>", "<int", "<str>", "<list", "x>=1]", "INTEGER", "\\[", "{", "\b")
        ), text
        example = shlex.split(text.split("Example:\n")[1].partition("\n")[0])
        assert example[: len(path) + 1] == ["bulkstep", *path]
        leaf.make_context(path[-1], example[len(path) + 1 :])


@pytest.mark.parametrize(
    ("line", "offered"),
    [("bulkstep page", "pagerank"), ("bulkstep pagerank g.csv --top 1 --top 2 --damp", "--damping")],
)
def test_the_shell_is_offered_completions(line, offered):
    asked = {"_BULKSTEP_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": line.count(" ")}
    assert command(env=asked).stdout.split() == [offered]


@pytest.mark.slow
def test_after_warming_a_job_compiles_nothing(tmp_path, monkeypatch, capfd):
    """Only one algorithm is warmed, since all of them take minutes."""
    monkeypatch.setattr(warming, "catalog", lambda: ["pagerank"])
    command_line()(["doctor", "--warm", "--ranks", "1"], standalone_mode=False)
    assert "warmed:" in capfd.readouterr().out
    (tmp_path / "g.csv").write_text("from,to,weight\nhome,docs,2\ndocs,home,1\ndocs,blog,1\n")
    assert "Compiling" not in command("pagerank", tmp_path / "g.csv", "--weighted").stderr
    assert "Compiling" not in command("link", tmp_path / "g.csv", "--id", "from", "--on", "to").stderr


def test_progress_says_compiling_only_while_it_is(tmp_path, monkeypatch):
    class Tasks(list):
        def note(self, text):
            pass

        def progress(self, task, detail, fraction):
            self.append(task)

    monkeypatch.setenv("BULKSTEP_CACHE", str(tmp_path))
    with monitor.listening(tasks := Tasks()):
        monitor.progress("Reading")
        assert [kernel(lambda: 7)() for _ in range(2)] == [7, 7]  # The second is found in the cache.
    assert tasks == ["Reading", "Compiling", "Reading"]


@pytest.mark.slow
def test_an_algorithm_is_rehearsed_once_and_the_command_finds_its_kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("BULKSTEP_CACHE", str(cache := tmp_path / "cache"))
    monkeypatch.setattr(rehearsal, "core_count", lambda: 2)
    monkeypatch.setattr(rehearsal, "running", [])
    (file := tmp_path / "g.txt").write_text("1 2\n2 3\n")
    runs = {"bfs": {"source": ["2"], "paths": True}}
    for reading, ranks in [({}, 1), ({"memory": "1G"}, None)]:
        rehearsal.rehearse(runs, [file], reading, ranks)
    assert not rehearsal.running
    for _ in range(2):
        rehearsal.rehearse(runs, [file], {}, None)
    [process] = rehearsal.running
    with process:
        assert process.wait() == 0

    def programs_kernels():
        return [*cache.glob("vertex_loop-*"), *cache.glob("push-*")]

    rehearsed = programs_kernels()
    command("bfs", file, "--source", 2, "--paths", env={"BULKSTEP_CACHE": cache})
    assert len(rehearsed) == 2 and programs_kernels() == rehearsed
