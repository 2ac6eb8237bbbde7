"""What a checkpoint belongs to, what damage does, and which files are kept."""

import hashlib
import shutil
import signal
from types import SimpleNamespace

import numpy as np
import pytest
from cluster.jobs import saved_supersteps
from harness import failure

import bulkstep
from bulkstep import Graph, InputError, OutputError, ProgramError, UnfinishedError, monitor
from bulkstep.bsp.checkpoints import checkpointer, files, memory
from bulkstep.bsp.checkpoints.values import from_bytes, to_bytes
from bulkstep.comm.group import Comm

EDGES = [1, 2, 3, 3], [2, 3, 1, 4]

COUNTER = """
import numpy as np
from bulkstep import VertexProgram

STEP = [1]

def bumped(count):
    return count + STEP[0]

class Counter(VertexProgram):
    iterations: int = 3
    state = {"count": np.int64}

    def __init__(self, offset=0, **parameters):
        super().__init__(**parameters)
        self.offset, self.rule = offset, lambda count: count

    def compute(self, vertex, inbox, step):
        vertex.state.count = bumped(vertex.state.count)

    def after_step(self, step):
        if step.number >= self.iterations:
            step.halt()
"""


def pagerank(folder, graph=None, **options):
    options = {"iterations": 5, "checkpoint": folder, "resume": True} | options
    return bulkstep.pagerank(graph or Graph.from_edges(*EDGES), **options)


def count(folder, source=COUNTER, start=None, **parameters):
    exec(source, scope := {"__name__": "counting"})
    options = {"start": start, "interpreted": True, "checkpoint": folder, "resume": True}
    return (
        bulkstep.run(Graph.from_edges(*EDGES), scope["Counter"](**parameters), **options).to_arrow()["count"][0].as_py()
    )


@pytest.fixture
def notes():
    heard = []
    with monitor.listening(SimpleNamespace(note=heard.append, progress=lambda *_: None)):
        yield heard


@pytest.mark.parametrize(
    ("edges", "options", "named"),
    [
        (([1, 2, 3, 3], [2, 3, 2, 4]), {}, "digest of edges"),
        (EDGES[::-1], {}, "digest of edges"),
        (([1, 2, 3, 3], [2, 3, 1, 5]), {}, "digest of ids"),
        (([*"abcc"], [*"bcad"]), {}, "digest of ids"),
        (([1, 2, 3], [2, 3, 4]), {}, "edges: 4 there, 3 here"),
        (EDGES, {"undirected": True}, "undirected"),
        ((*EDGES, [1.0] * 4), {}, "weighted"),
    ],
)
def test_another_graph_is_refused(tmp_path, edges, options, named):
    pagerank(tmp_path, interpreted=True)
    with pytest.raises(InputError, match=f"another graph.*{named}"):
        pagerank(tmp_path, Graph.from_edges(*edges, **options), interpreted=True)


def test_weights_count_and_the_order_of_rows_does_not(tmp_path):
    pagerank(tmp_path, Graph.from_edges(*EDGES, [1, 2, 3, 4]), interpreted=True)
    pagerank(tmp_path, Graph.from_edges(EDGES[0][::-1], EDGES[1][::-1], [4, 3, 2, 1]), interpreted=True)
    with pytest.raises(InputError, match="digest of edges"):
        pagerank(tmp_path, Graph.from_edges(*EDGES, [1, 2, 4, 3]), interpreted=True)


def test_another_program_or_parameter_is_refused(tmp_path):
    pagerank(tmp_path)
    with pytest.raises(InputError, match=r"other parameters \(damping: 0.85 there, 0.9 here\)"):
        pagerank(tmp_path, damping=0.9)
    with pytest.raises(InputError, match=r"another program \(name: PageRank there, Counter here\)"):
        count(tmp_path)
    assert saved_supersteps(tmp_path) == [5]


@pytest.mark.every_version
def test_a_users_code_and_start_values_count(tmp_path):
    start = {"vertex": [1], "count": [100]}
    assert count(tmp_path, start=start) == 104
    assert count(tmp_path, "# a comment\n" + COUNTER.replace("int = 3", "int = 6"), start) == 107
    for old, new in [("count + STEP", "count - STEP"), ("[1]", "[2]"), (">=", ">")]:
        with pytest.raises(InputError, match="digest of code"):
            count(tmp_path, COUNTER.replace(old, new), start, iterations=9)
    with pytest.raises(InputError, match="offset: 0 there, 1 here"):
        count(tmp_path, start=start, iterations=9, offset=1)
    for other in (None, {"vertex": [2], "count": [100]}):
        with pytest.raises(InputError, match="other start values"):
            count(tmp_path, start=other, iterations=9)


@pytest.mark.every_version
def test_a_comment_does_not_count_even_above_a_class_inside_a_method(tmp_path):
    source = COUNTER.replace(
        "        if step.number", "        class Note:\n            text: str = 'a'\n        if step.number"
    )
    assert count(tmp_path, source) == count(tmp_path, "# a comment\n" * 300 + source) == 4
    with pytest.raises(InputError, match="digest of code"):
        count(tmp_path, source.replace("'a'", "'b'"))


class Diarist(bulkstep.VertexProgram):
    iterations: int = 400
    state = {"count": np.int64}
    diary = []

    def compute(self, vertex, inbox, step):
        vertex.state.count += 1

    def after_step(self, step):
        self.diary = [*self.diary, f"{step.number:1000}"]
        if step.number >= self.iterations:
            step.halt()

    def summary(self):
        return {"steps": [int(entry) for entry in self.diary]}


@pytest.mark.slow
def test_a_growing_attribute_is_not_encoded_in_every_superstep(tmp_path, monkeypatch, notes):
    def steps(iterations=400, **options):
        options |= {"interpreted": True, "checkpoint": tmp_path, "resume": True}
        return bulkstep.run(Graph.from_edges(*EDGES), Diarist(iterations=iterations), **options).summary["steps"]

    encoded = []
    monkeypatch.setattr(memory, "to_bytes", lambda value: encoded.append(packed := to_bytes(value)) or packed)
    with pytest.raises(UnfinishedError):
        steps(max_supersteps=101, checkpoint_every=70)
    assert saved_supersteps(tmp_path) == [70, 100]

    def terminate_midway(task, detail, fraction):
        if detail.startswith("superstep 200,"):
            signal.raise_signal(signal.SIGTERM)

    listener = SimpleNamespace(note=len, progress=terminate_midway)
    with monitor.listening(listener), pytest.raises(UnfinishedError, match="Superstep 201 is saved"):
        steps()
    assert steps() == steps() == list(range(401)) and notes[-1].startswith("Resuming after superstep 400")
    assert sum(map(len, encoded)) < 10 * 400_000  # Every superstep's would add up to 200 times the last one's.
    assert steps(450) == list(range(451)) and "starting from the beginning" in notes[-1]


def test_two_runs_do_not_share_a_folder(tmp_path):
    with files.locked(tmp_path, Comm()):
        for _ in range(2):
            with pytest.raises(OutputError, match="another run is keeping its checkpoints"):
                pagerank(tmp_path, interpreted=True)
    (tmp_path / ".lock").touch()  # as a killed run leaves it
    pagerank(tmp_path, interpreted=True)
    assert [path.name for path in tmp_path.iterdir()] == ["superstep-000005"]


def test_a_limit_that_compute_reads_cannot_change(tmp_path):
    source = COUNTER.replace("bumped(vertex.state.count)", "self.iterations")
    count(tmp_path, source)
    with pytest.raises(InputError, match="iterations: 3 there, 4 here"):
        count(tmp_path, source, iterations=4)


def test_an_attribute_that_cannot_be_saved_is_named_at_once(tmp_path):
    with pytest.raises(ProgramError, match=r"Counter.offset cannot be saved.*no Generator"):
        count(tmp_path, offset=np.random.default_rng(0))
    assert saved_supersteps(tmp_path) == []


@pytest.mark.parametrize("file", ["manifest", "part-00000"])
@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data[:-1] + bytes([data[-1] ^ 1]), None])
def test_damage_falls_back(tmp_path, notes, file, damage):
    sound = pagerank(tmp_path, checkpoint_every=2).to_arrow()
    victim = tmp_path / "superstep-000005" / file
    victim.write_bytes(damage(victim.read_bytes())) if damage else victim.unlink()
    assert pagerank(tmp_path).to_arrow() == sound
    assert any("superstep-000005 is damaged" in note and file in note for note in notes)
    assert notes[-1].startswith("Resuming after superstep 4")
    pagerank(tmp_path)
    assert notes[-1].startswith("Resuming after superstep 5")


def test_with_no_sound_checkpoint_nothing_is_overwritten(tmp_path):
    pagerank(tmp_path)
    (tmp_path / "superstep-000005" / "part-00000").write_bytes(b"")
    with pytest.raises(InputError, match="no sound checkpoint"):
        pagerank(tmp_path)


def test_a_later_format_is_refused(tmp_path):
    pagerank(tmp_path, checkpoint_every=1)
    body = to_bytes({"format": 99})
    (tmp_path / "superstep-000005" / "manifest").write_bytes(hashlib.sha256(body).digest() + body)
    with pytest.raises(InputError, match="format 99, from a later bulkstep"):
        pagerank(tmp_path)


def test_pruning_spares_what_bulkstep_did_not_write(tmp_path):
    pagerank(tmp_path, checkpoint_every=1)
    assert saved_supersteps(tmp_path) == [4, 5]
    shutil.copytree(tmp_path / "superstep-000005", tmp_path / ".superstep-000006.0123456789ab.draft")
    (tmp_path / "superstep-1").mkdir()
    own = [tmp_path / "notes", tmp_path / "superstep-000004" / "notes", tmp_path / "superstep-1" / "part-00000"]
    for file in own:
        file.write_text("mine")
    pagerank(tmp_path, iterations=9, checkpoint_every=2)
    kept = [tmp_path / f"superstep-00000{n}" / name for n in (8, 9) for name in ("manifest", "part-00000", "_BULKSTEP")]
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {*own, *kept}


def test_by_default_time_decides(tmp_path, monkeypatch):
    pagerank(tmp_path / "slow")
    monkeypatch.setattr(checkpointer, "PERIOD_SECONDS", 0)
    pagerank(tmp_path / "fast")
    assert (saved_supersteps(tmp_path / "slow"), saved_supersteps(tmp_path / "fast")) == ([5], [4, 5])


def test_starting_and_not_starting(tmp_path, notes):
    pagerank(tmp_path / "new" / "folder")
    assert any("starting from the beginning" in note for note in notes)
    with pytest.raises(OutputError, match="Add resume=True"):
        pagerank(tmp_path / "new" / "folder", resume=False)
    with pytest.raises(InputError, match="need checkpoint"):
        pagerank(None)
    with pytest.raises(InputError, match="at least 1"):
        pagerank(tmp_path, checkpoint_every=0)


@pytest.mark.slow
def test_the_command_checks_the_folder_before_it_reads(tmp_path):
    pagerank(tmp_path)
    assert "Add --resume" in failure("pagerank", "absent.tsv", "--checkpoint", tmp_path)
    assert "name a folder outside" in failure("pagerank", tmp_path, "--checkpoint", tmp_path / "inside")


def test_values_keep_their_types():
    record = np.array([(1, 2.5)], [("a", "i1"), ("b", "f8")])
    values = [(1, [2.0]), {(1, 2): {3}}, frozenset("a"), -(2**70), np.float32(1), np.dtype("u2"), record, "\ud800", b""]
    values += [np.eye(2, dtype=bool), np.array([None, "a", (1,)], object), float("inf")]
    assert repr(from_bytes(to_bytes(values))) == repr(values)
