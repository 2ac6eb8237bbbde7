"""The shell, from a pipe and at a terminal, and its workspace."""

import os
import pty
import select
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from harness import COMMAND, command, environment, execute

import bulkstep
from bulkstep.errors import BulkstepError
from bulkstep.pegasus.actions import Actions
from bulkstep.pegasus.shell import Shell
from bulkstep.pegasus.workspace import Workspace


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """With a graph named web, and a result."""
    monkeypatch.chdir(tmp_path)
    workspace = Workspace(tmp_path / "space")
    bulkstep.Graph.from_edges([1], [2]).save(workspace.make_room(workspace.store("web")))
    for path in (workspace.table("web", "degree"), workspace.stats("web", "degree")):
        workspace.make_room(path).touch()
    return Shell(Actions(workspace, "png"))


@pytest.mark.slow
def test_the_demo_in_a_new_home(tmp_path):
    home = {
        "HOME": tmp_path,
        "XDG_DATA_HOME": "",
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"),
    }
    assert command("shell", input="demo\nlist\n", cwd=tmp_path, env=home).stdout.endswith("demo  degree\n")
    assert (tmp_path / "demo_deg_inout.eps").read_bytes().startswith(b"%!PS")
    assert Workspace(tmp_path / ".local/share/bulkstep/workspace").names() == ["demo"]


@pytest.mark.slow
def test_a_script_goes_on_after_failures(tmp_path):
    (tmp_path / "my links.txt").write_text("a b\nb c\n")
    script = """\ufeff# saved on Windows
        add absent.txt
        add 'my links.txt' --undirected
        frobnicate
        plot rwr
        compute rwr --query a --damping 0.5
        plot corr my_links
        list
        exit
        del my_links
    """.replace("\n", "\r\n")
    finished = execute([*COMMAND, "shell", "--workspace", "w", "--plot-format", "png"], input=script, cwd=tmp_path)
    assert finished.returncode == 1
    assert finished.stderr.count("bulkstep: ") == 3 and "Traceback" not in finished.stderr, finished.stderr
    assert finished.stdout.endswith("my_links  degree, pagerank, rwr, radius\n")
    scores = pq.read_table(tmp_path / "w/results/my_links/rwr.parquet")["score"].to_pylist()
    assert scores == pytest.approx([7 / 12, 4 / 12, 1 / 12], abs=1e-7)
    assert (tmp_path / "my_links_corr.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add g.txt ../out", "cannot name a graph"),
        ("add g.txt /tmp/out", "cannot name a graph"),
        ("add g.txt ..", "cannot name a graph"),
        ("add g.txt 'w*'", "cannot name a graph"),
        ("add g.txt web", "already a graph named web"),
        ("add g.txt other -o elsewhere.bulk", "cannot be used here"),
        ("del ../graphs/web", "no graph named"),
        ("del", "the name of one graph"),
        ("compute pagerank web --top=3", "cannot be used here"),
        ("compute corr web", "one of deg, pagerank"),
        ("plot deg web sideways", "name one graph"),
        ("add 'g.txt", "no closing quotation"),
    ],
)
def test_refused_lines_change_nothing(shell, tmp_path, line, message):
    before = set(tmp_path.rglob("*"))
    with pytest.raises(BulkstepError, match=message):
        shell.execute(line)
    assert set(tmp_path.rglob("*")) == before


def test_del_removes_only_what_bulkstep_wrote(shell):
    in_store, in_results = Path("space/graphs/web.bulk/notes.txt"), Path("space/results/web/notes.txt")
    in_store.touch()
    with pytest.raises(BulkstepError, match=r"was not deleted.*notes\.txt"):
        shell.execute("del web")
    assert shell.workspace.computed("web") == ["degree"]
    in_store.rename(in_results)
    shell.execute("del web")
    assert {path for path in Path("space").rglob("*") if path.is_file()} == {in_results, Path("space/workspace.json")}


def test_del_follows_no_link(shell):
    for inside, outside in {"space/graphs/web.bulk": "mine.bulk", "space/results/web": "mine"}.items():
        Path(inside).symlink_to(Path(inside).rename(outside).absolute())
    with pytest.raises(BulkstepError, match="link"):
        shell.execute("del web")
    assert Path("mine/degree.parquet").exists()
    Path("space/results/web").unlink()
    shell.execute("del web")
    assert shell.workspace.names() == [] and bulkstep.read_graph("mine.bulk").num_edges == 1


def test_workspaces_by_their_version(tmp_path):
    (tmp_path / "graphs/old.bulk").mkdir(parents=True)
    with pytest.raises(BulkstepError, match="not empty"):
        Workspace(tmp_path)
    (tmp_path / "workspace.json").write_text('{"format": "bulkstep workspace", "version": 1}')
    assert Workspace(tmp_path).names() == ["old"]
    (tmp_path / "workspace.json").write_text('{"format": "bulkstep workspace", "version": 2}')
    with pytest.raises(BulkstepError, match="version 2"):
        Workspace(tmp_path)


def test_completions(shell):
    assert shell.completions("", "de") == ["del ", "demo "]
    assert shell.completions("plot ", "c") == ["cc ", "corr "]
    assert shell.completions("compute deg ", "") == ["web "]
    assert shell.completions("add ", "sp") == ["space/"]


@pytest.mark.slow
def test_a_terminal_completes_and_remembers(shell):
    def typed(keys):
        ours, theirs = pty.openpty()
        words, seen = [*COMMAND, "shell", "--workspace", "space"], b""
        with subprocess.Popen(words, stdin=theirs, stdout=theirs, env=environment(TERM="dumb")) as process:
            try:
                for prompts, line in enumerate([keys, b"\x04"], 1):
                    while seen.count(b"bulkstep> ") < prompts:
                        assert select.select([ours], [], [], 60)[0], seen
                        seen += os.read(ours, 4096)
                    os.write(ours, line)
                assert process.wait(60) == 0
            finally:
                process.kill()
                os.close(ours)
                os.close(theirs)
        return seen

    assert b"web  degree" in typed(b"li\t\n")
    assert b"web  degree" in typed(b"\x10\n")  # Ctrl-P recalls the line before
