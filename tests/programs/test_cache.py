"""An edit always takes effect, in a new process or the same one, and nothing else is compiled twice."""

import gc
import json
import os
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from harness import command, execute
from numba.core import event

import bulkstep
from bulkstep.jit import cache, kernel
from bulkstep.jit.pickling import reduce_compiled
from bulkstep.jit.translation import Translator

PROGRAM = """
import enum
from typing import NamedTuple

import numpy as np
import other
from bulkstep import VertexProgram

CONSTANT, ARRAY = {constant}, np.array([0, {array}])

class Pair(NamedTuple):
    {fields[0]}: int
    {fields[1]}: int

class Range(NamedTuple):
    {parameter[0]}: int
    {parameter[1]}: int

class Level(enum.Enum):
    TOP = {member}

class Settings:
    RATE = {setting}

def helper(x={default}, *, y={keyword}):
    return x, y

def countdown(n):
    return countdown(n - 1) if n else {recursive}

def constant(value):
    return lambda: value

one, two = constant(1), constant(2)
chosen = {closure}

class Mine(VertexProgram):
    state = {{"seen": (np.int64, 15)}}
    attribute, limits = {attribute}, Range(1, 2)

    def compute(self, vertex, inbox, step):
        vertex.state.seen = [
            {program}, CONSTANT, ARRAY[1], Pair(1, 2).a, self.limits.a, Level.TOP.value, Settings.RATE, helper()[0],
            helper()[1], countdown(vertex.id), one() + two() - 3 + chosen(), self.attribute, self.method(),
            other.helper(), other.ATTRIBUTE,
        ]
        vertex.vote_to_halt()

    def method(self):
        return {method}
"""
OTHER = "ATTRIBUTE = {module_attribute}\ndef helper():\n    return {module_helper}\n"

# Each of these makes one element of `seen` 1 at first, and 2 when edited.
KNOBS = dict.fromkeys(["program", "constant", "array"], (1, 2)) | dict.fromkeys(["fields", "parameter"], ("ab", "ba"))
KNOBS |= dict.fromkeys(["member", "setting", "default", "keyword", "recursive"], (1, 2)) | {"closure": ("one", "two")}
KNOBS |= dict.fromkeys(["attribute", "method", "module_helper", "module_attribute"], (1, 2))

# It runs each version as a notebook would: by exec, with no file, in one namespace.
NOTEBOOK = """
import json, sys, types
from numba.core import event
import bulkstep

graph, scope = bulkstep.Graph.from_edges([1], [2]), {}
other = sys.modules["other"] = types.ModuleType("other")
for program, module in json.load(sys.stdin):
    exec(module, vars(other))
    exec(program, scope)
    with event.install_recorder("numba:compile") as compiled:
        seen = bulkstep.run(graph, scope["Mine"]()).to_arrow()["seen"][1].as_py()
    print(json.dumps([seen, bool(compiled.buffer)]))
"""


def version(edits):
    """The two sources, after the first so many edits."""
    values = {name: choices[i < edits] for i, (name, choices) in enumerate(KNOBS.items())}
    return PROGRAM.format(**values), OTHER.format(**values)


def expected(edits):
    return [2] * edits + [1] * (len(KNOBS) - edits)


def notebook(versions):
    finished = execute([sys.executable, "-c", NOTEBOOK], input=json.dumps(versions))
    assert finished.returncode == 0, finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines()]


@pytest.mark.slow
def test_every_edit_takes_effect_and_no_version_is_compiled_twice():
    order = [*range(len(KNOBS) + 1), 0]
    runs = notebook([version(edits) for edits in order])
    assert [seen for seen, _ in runs] == [expected(edits) for edits in order]
    assert runs[-1] == [expected(0), False]

    # A new process finds every version on the disk, and must pick the right one each time.
    assert notebook([version(edits) for edits in reversed(order)]) == [[expected(e), False] for e in reversed(order)]


@pytest.mark.slow
def test_the_command_sees_an_edit_that_keeps_a_files_size_and_time(tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n")
    (tmp_path / "mine.py").write_text(
        "import other\nfrom bulkstep import VertexProgram\n"
        "class Mine(VertexProgram):\n    state = {'x': int}\n    def compute(self, vertex, inbox, step):\n"
        "        vertex.state.x = other.helper()\n        vertex.vote_to_halt()\n"
    )
    for value in (1, 2):
        (tmp_path / "other.py").write_text(OTHER.format(module_attribute=0, module_helper=value))
        os.utime(tmp_path / "other.py", (1e9, 1e9))
        assert (
            command("run", "mine.py", "edges.txt", "-o", "-", cwd=tmp_path).stdout
            == f"vertex,x\n1,{value}\n2,{value}\n"
        )


@pytest.mark.slow
def test_built_in_programs_are_compiled_once():
    script = (
        "import bulkstep\nfrom numba.core import event\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        "    graph = bulkstep.Graph.from_edges([1, 2, 3], [2, 3, 1])\n"
        "    for algorithm in bulkstep.pagerank, bulkstep.degree:\n"
        "        algorithm(graph).to_arrow()\n"
        "print(len(compiled.buffer))"
    )
    assert [execute([sys.executable, "-c", script]).stdout for _ in range(2)][1] == "0\n"


SMALL = """
import math, sys
import numpy as np
from numba.core import event
from numba.extending import overload
import bulkstep

@overload(math.cbrt)
def cube_root(x):
    return lambda x: {root}

class Mine(bulkstep.VertexProgram):
    index: int
    state = {{"x": float, "v": (float, 2)}}

    def compute(self, vertex, inbox, step):
        vertex.state.x = math.cbrt(8.0) + vertex.state.v[self.index]
        vertex.vote_to_halt()

graph = bulkstep.Graph.from_edges([1], [2])
with event.install_recorder("numba:compile") as compiled:
    print(bulkstep.run(graph, Mine(index=0)).to_arrow()["x"][0], bool(compiled.buffer))
try:
    bulkstep.run(graph, Mine(index=2))
except bulkstep.ProgramError as error:
    print("IndexError" in str(error))
"""


@pytest.mark.slow
def test_an_edited_overload_takes_effect_and_numba_cannot_switch_off_the_index_checks():
    for root, variables in [("2.0", {"NUMBA_BOUNDSCHECK": 0}), ("3.0", {})]:
        finished = execute([sys.executable, "-c", SMALL.format(root=root)], env=variables)
        assert finished.stdout.split()[::2] == [root, "True"], finished.stderr


def test_a_signature_that_cannot_be_cached_does_not_get_anothers_code():
    class Tagged(NamedTuple):
        x: float
        tag: int = object()  # A digest cannot describe this default.

    first = kernel(lambda pair: pair[0])
    assert (first((1, 2)), first(Tagged(2.5, 0))) == (1, 2.5)


LETTERS = """
import bulkstep

class Mine(bulkstep.VertexProgram):
    state = {"heard": int}
    message = bulkstep.Sum(int)

    def compute(self, vertex, inbox, step):
        vertex.state.heard = inbox
        for _ in range(0 if step.number else 50):
            vertex.send(0, 1)
        vertex.vote_to_halt()

print(bulkstep.run(bulkstep.Graph.from_edges([1], [2]), Mine()).to_arrow()["heard"][0])
"""


@pytest.mark.slow
def test_numbas_debugging_switches():
    checked, disabled = (
        execute([sys.executable, "-c", LETTERS], env={name: 1}) for name in ("NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT")
    )
    assert checked.stdout == "100\n", checked.stderr
    assert "cannot run while NUMBA_DISABLE_JIT is set" in disabled.stderr


@pytest.mark.parametrize("opened", ["nothing", "folder", "entry", "owner", "name"])
def test_code_that_another_user_could_have_written_is_not_loaded(opened, tmp_path, monkeypatch):
    def is_compiled(amount):
        monkeypatch.setattr(cache, "_loaded", {})
        with event.install_recorder("numba:compile") as compiled:
            assert kernel(lambda x: x + amount)(1) == 1 + amount
        return bool(compiled.buffer)

    monkeypatch.setenv("BULKSTEP_CACHE", str(tmp_path))
    assert is_compiled(1)
    [entry] = tmp_path.iterdir()
    if opened == "folder":
        tmp_path.chmod(0o777)
    elif opened == "entry":
        entry.chmod(0o664)
    elif opened == "owner":
        if os.geteuid():
            pytest.skip("only root can give a folder away")
        os.chown(tmp_path, 12345, -1)
    elif opened == "name":
        is_compiled(2)
        next(path for path in tmp_path.iterdir() if path != entry).replace(entry)
    assert is_compiled(1) == (opened != "nothing")


def test_a_quick_next_run_is_promised_only_where_the_cache_can_be_written(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(cache, "_announce", said.append)
    (tmp_path / "file").touch()
    for folder in "new", "file/below":
        monkeypatch.setenv("BULKSTEP_CACHE", str(tmp_path / folder))
        assert kernel(lambda x: x + 1)(1) == 2
    assert "start at once" in said[0] and f"{tmp_path}/file/below cannot be written" in said[1]


def test_a_users_kernel_is_stored_anew_by_another_release_and_alike_by_a_pickled_copy(tmp_path, monkeypatch):
    def entries_after(compiled):
        monkeypatch.setattr(cache, "_loaded", {})
        assert compiled(1) == 2
        return len(list(tmp_path.iterdir()))

    def increment(x):
        return x + 1

    monkeypatch.setenv("BULKSTEP_CACHE", str(tmp_path))
    cls, arguments = reduce_compiled(kernel(increment), is_users=lambda module: True)
    assert entries_after(cls(*arguments)) == entries_after(kernel(increment)) == 1
    monkeypatch.setattr(cache, "engine_digest", lambda module: b"another release")
    assert entries_after(kernel(increment)) == 2


@pytest.mark.slow
def test_cached_code_that_calls_searchsorted_does_not_import_scipy(tmp_path):
    (graph := tmp_path / "g.txt").write_text("1 2\n2 3\n")
    first = command("bfs", graph, "--source", 2, "-q", "-o", "-")
    again = command("bfs", graph, "--source", 2, "-q", "-o", "-", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert first.stdout.split() == again.stdout.split() == ["vertex,hops", "1,", "2,0", "3,1"]
    assert "numba" in again.stderr and "scipy.linalg" not in again.stderr


@numba.njit("float64(float64)")
def doubled(x):
    return 2 * x


class Offer(NamedTuple):
    cost: float
    via: int


def defined_anew(table):
    class Mine(bulkstep.VertexProgram):
        state = {"cost": float}
        message = bulkstep.Min(Offer)

        def compute(self, vertex, inbox, step):
            if step.number == 0:
                vertex.broadcast(Offer(self.price(), vertex.id))
            vertex.state.cost = inbox.cost
            vertex.vote_to_halt()

        def price(self):
            return doubled(table[0])

    return Mine()


cost = ["It shares its name with a field, and has no fingerprint."]


@pytest.mark.slow
def test_repeated_calls_leave_nothing_behind():
    graph = bulkstep.Graph.from_edges([0, 1, 2], [1, 2, 0], [1.0, 2.0, 3.0])

    def objects_after(rounds):
        for _ in range(rounds):
            bulkstep.pagerank(graph), bulkstep.bfs(graph, 0), bulkstep.sssp(graph, 0), bulkstep.rwr(graph, [0])
            for interpreted in (False, True):
                bulkstep.run(graph, defined_anew(np.ones(1)), interpreted=interpreted)
        for _ in range(3):  # numba lets go of a type only once its dispatcher has gone.
            gc.collect()
        return len(gc.get_objects())

    before = objects_after(3)
    assert objects_after(10) - before < 100  # One dispatcher alone is more than ten.


def test_a_function_is_translated_again_only_when_what_it_reaches_has_changed(monkeypatch):
    source = "def helper(x=1): return x + RATE + TABLE[0]\ndef compute(): return helper()"
    exec(source, scope := {"RATE": 1, "TABLE": np.ones(1)})
    changes = [
        lambda: None,
        lambda: scope.update(RATE=2),
        lambda: scope["TABLE"].fill(2),
        lambda: setattr(scope["helper"], "__defaults__", (2,)),
        lambda: setattr(scope["helper"], "__code__", (lambda x: x).__code__),  # as IPython's autoreload does
    ]
    copies = []
    for change in changes:
        change()
        copies.append(Translator().function(scope["compute"]))
        with monkeypatch.context() as patched:
            patched.delattr(Translator, "_translate")
            assert Translator().function(scope["compute"]) is copies[-1]
    assert len(set(copies)) == len(changes)


CELL = """
import enum, typing, bulkstep

class Bid(typing.NamedTuple):
    price: float

class Phase(enum.Enum):
    FIRST = 1

class Mine(bulkstep.VertexProgram):
    state = {"x": float}
    message, phase, price = bulkstep.Min(Bid), Phase.FIRST, PRICE

    def compute(self, vertex, inbox, step):
        best = Bid(float(self.price)) if self.phase == Phase.FIRST else inbox
        vertex.state.x = best.price
        vertex.vote_to_halt()
"""


@pytest.mark.slow
def test_a_cell_that_is_run_again_does_not_mix_its_classes_with_the_earlier_ones():
    for price in (1, 2.5):  # The second needs other machine code.
        exec(CELL, scope := {"PRICE": price})
        assert bulkstep.run(bulkstep.Graph.from_edges([0], [1]), scope["Mine"]()).to_arrow()["x"][0].as_py() == price


@pytest.mark.slow
def test_a_reused_program_does_not_read_an_array_that_has_changed_since():
    first = np.full(1, 5.0)
    bulkstep.run(bulkstep.Graph.from_edges([0], [1]), defined_anew(first))
    first[0] = 7
    undirected = bulkstep.Graph.from_edges([0], [1], undirected=True)
    for table in (np.full(1, 5.0), first):
        assert bulkstep.run(undirected, defined_anew(table)).to_arrow()["cost"][1].as_py() == 2 * table[0]
