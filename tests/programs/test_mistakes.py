"""A mistake is told in a few lines that name the user's file and line, or the vertex and the superstep."""

import collections
import math
import runpy
import textwrap
import traceback
from typing import NamedTuple

import numpy as np
import pytest
from harness import COMMAND, execute, failure
from programs import helpers

import bulkstep
from bulkstep import BitOr, Combiner, ProgramError, Sum, VertexProgram

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.compiler]

PROGRAM = """
import numpy as np
import rich.text as text
from typing import NamedTuple
from bulkstep import Sum, VertexProgram

LIST, TABLE, ARRAY = [1, 2], {{"a": 1}}, np.zeros(2)

class Pair(NamedTuple):
    a: int
    b: float

def helper(x):
    return x.nope

def either(choice, first, second):
    if choice:
        return first
    return second

class Mine(VertexProgram):
    state = {{"x": float, "v": (float, 3)}}
    message = {message}
    aggregators = {{"total": Sum(float)}}
    count, table = 0, TABLE

    def compute(self, vertex, inbox, step):
        vertex.vote_to_halt()
{body}

    def again(self, n):
        return n and self.again(n - 1)
"""

# The body of compute, whose last line is at fault, and what the message must say.
UNCOMPILABLE = {
    "vertex.state.x = TABLE['a']": "`TABLE` cannot be used",
    "vertex.state.x = self.table['a']": "Mine has no `table`",
    "vertex.state.x = LIST[0]": "a global list cannot be used",
    "vertex.state.v.flat[9] = 1": "`flat` cannot be indexed",
    "vertex.state.x = ~vertex.has_messages": "write `not`",
    "ARRAY[0] = 1": "read-only",
    "print(f'{vertex.state.x:.2f}')": "an f-string cannot have a format",
    "vertex.state.x = len(text.Text('a'))": "`Text` cannot be used",
    "vertex.state.y = 1": "no field `y` is declared",
    "vertex.state.x = vertex.state.y": "no field `y` is declared",
    "vertex.state.x = step.previous.totl": "no field `totl` is declared",
    "counts = {}\nvertex.state.x = sum(counts.values())": "this function puts nothing in it",
    "vertex.state.x = vertex.degree": "Vertex has no `degree`",
    "vertex.state.x = step.superstep": "Step has no `superstep`",
    "vertex.state.x = vertex.out_degree()": "cannot be called",
    "vertex.state.x = nope": "name 'nope' is not defined",
    "vertex.state.x = 'a'": "`x` must be one number, not str",
    "vertex.state.v = np.zeros((3, 3))": "`v` must be a vector",
    "vertex.broadcast(0.5)": "would cut this float short",
    "vertex.send('a', 1)": "a vertex id is an integer, not str",
    "vertex.send(1)": "missing a required argument: 'message'",
    "vertex.request(1)": "shared = 'field'",
    "for message in inbox: pass": "cannot be looped over",
    "self.count += 1": "`count` cannot be set here",
    "vertex.x = 1": "`x` cannot be set here",
    "step.previous.total = 1": "step.previous cannot be changed",
    "step.halt()": "only after_step can call step.halt()",
    "import math": "move it to the top of the file",
    "global LIST\nLIST = 3": "a global cannot be changed",
    "super().after_step(step)": "Base.compute(self, ...)",
    "vertex.state.x = sum(w for w in vertex.out_weights)": "a generator expression",
    "vertex.state.x = len({w for w in vertex.out_weights})": "write set([x for x in ...])",
    "x = 1\nif vertex.id: x = 'a'\nvertex.state.x = x": "`x` is int in one place and str in another",
}


def graph():
    return bulkstep.Graph.from_edges(list("aabcd"), list("bccad"))


def written(folder, body, message="Sum(np.int64)"):
    path = folder / "mine.py"
    path.write_text(PROGRAM.format(body=textwrap.indent(body, " " * 8), message=message))
    return path


def refusal(program, **options):
    with pytest.raises(ProgramError) as caught:
        bulkstep.run(graph(), program, max_supersteps=5, **options)
    assert "numba" not in "".join(traceback.format_exception(caught.value)).replace("site-packages/numba", "")
    assert len(str(caught.value).splitlines()) <= 3
    return str(caught.value)


def assert_quotes(text, path, code):
    line = [line.strip() for line in path.read_text().splitlines()].index(code) + 1
    assert f"{path.name}, line {line}: {code}" in text


@pytest.mark.slow
@pytest.mark.parametrize("body", UNCOMPILABLE)
def test_what_cannot_compile(body, tmp_path):
    path = written(tmp_path, body)
    text = refusal(runpy.run_path(path)["Mine"]())
    assert UNCOMPILABLE[body] in text and "interpreted=True" in text
    assert_quotes(text, path, body.splitlines()[-1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "message", "said", "line"),
    [
        ("helper(1)", "int", "int has no `nope`", "return x.nope"),
        ("self.again(3)", "int", "a method cannot call itself", "return n and self.again(n - 1)"),
        ("vertex.broadcast(1)", "None", "declare their type", None),
        ("vertex.broadcast((1, 2.0))", "Pair", "a message must be a Pair", None),
        ("vertex.broadcast(1.0)", "Sum(float, 3)", "a message must be a vector", None),
    ],
)
def test_the_line_is_in_the_function_at_fault(body, message, said, line, tmp_path):
    path = written(tmp_path, body, message)
    text = refusal(runpy.run_path(path)["Mine"]())
    assert said in text
    assert_quotes(text, path, line or body)


NARROW = "narrow = np.ones(2, np.float32)\n"


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("for _ in range(2):\n    narrow = narrow * 0.5\n    vertex.state.x += 1", "narrow = narrow * 0.5"),
        ("total = np.zeros(2)\nif vertex.id:\n    total = narrow\nvertex.state.x = total[0]", "total = np.zeros(2)"),
        ("half = narrow / 2.0\nsame = half.copy()\nvertex.state.x = np.dot(narrow, same)", "half = narrow / 2.0"),
        ("half = narrow / 2.0\nvertex.state.x = either(vertex.id, narrow, half)[0]", "half = narrow / 2.0"),
    ],
)
def test_a_clash_of_floats_names_the_line_that_made_the_wider(body, line, tmp_path):
    path = written(tmp_path, NARROW + body)
    text = refusal(runpy.run_path(path)["Mine"]())
    assert "this line makes an array of float64" in text
    assert_quotes(text, path, line)


class Packet(NamedTuple):
    size: np.uint8
    count: int


class Failing(VertexProgram):
    """Vertex c makes one mistake in superstep 1. One program holds them all, so that it is compiled once."""

    case: int

    state = {"x": float, "n": np.int64, "byte": np.int8, "v": (float, 3), "bytes": (np.uint8, 2)}
    message = Packet

    def compute(self, vertex, inbox, step):
        case, state, zero = self.case if (step.number, vertex.id) == (1, 2) else -1, vertex.state, step.number - 1
        if step.number == 0:
            early = 1.0
        if case == 0:
            state.x = 1 / zero
        elif case == 1:
            state.x = vertex.out_weights[0] / (vertex.out_weights[0] - 1)
        elif case == 2:
            state.v[3 + zero] = 1
        elif case == 3:
            state.x = helpers.applied(lambda ids: ids[-2], vertex.out_neighbors)
        elif case == 4:
            state.v = np.ones(5)
        elif case == 5:
            raise KeyError("my words")
        elif case == 6:
            helpers.claim(zero)
        elif case == 7:
            state.n = 2.5 + zero
        elif case == 8:
            state.n = int(np.inf + zero)
        elif case == 9:
            state.byte = 128 + zero
        elif case == 10:
            state.bytes[0] = 256 + zero
        elif case == 11:
            state.x = math.log(zero)
        elif case == 12:
            state.x = early
        elif case == 13:
            vertex.send(4, Packet(0, 0))
        elif case == 14:
            vertex.send(-1, Packet(0, 0))
        elif case == 15:
            vertex.broadcast(Packet(256, 0))
        elif case == 16:
            vertex.broadcast(Packet(0, 0.5))
        elif case == 17:
            state.x = np.iinfo(np.int64).max + step.number
        elif case == 18:
            state.x = (3 + zero) ** 40
        elif case == 19:
            state.x = (2 + zero) ** -step.number
        elif case == 20:
            state.x = (3 + zero) << 62
        elif case == 21:
            state.x = np.uint64(2**63) % (10 + zero)
        elif case == 22:
            state.x = (zero - 8.0) ** 0.5


RAISED = [
    *["ZeroDivisionError"] * 2,
    *["IndexError"] * 2,
    "`v` must have length 3",
    "KeyError: 'my words'",
    "AssertionError: my claim",
    "`n` is int64, which cannot hold this value",
    "OverflowError",
    "`byte` is int8",
    "uint8",
    "ValueError",
    "UnboundLocalError",
    "no vertex with id 4",
    "no vertex with id -1",
    "`size` is uint8",
    "`count` is int64",
]
COMPILED_ONLY = ["does not fit in 64 bits"] * 2 + ["no negative power", "does not fit", "make both np.uint64", "domain"]


def check_exceptions():
    for case, said in enumerate(RAISED + COMPILED_ONLY):
        for interpreted in (False, True) if case < len(RAISED) else (False,):
            text = refusal(Failing(case=case), interpreted=interpreted)
            assert text.startswith("Failing failed in superstep 1, at vertex 'c': ") and said in text, text
            assert ".py, line" in text, text


class BadMaster(Failing):
    def after_step(self, step):
        if bulkstep.comm.world.world().rank == self.last_rank:
            step.totals.nope += 1


def check_a_failing_master():
    program = BadMaster(case=-1)
    program.last_rank = graph().comm.size - 1
    text = refusal(program, interpreted=True)
    assert text.startswith("BadMaster.after_step failed in superstep 0") and text.endswith("step.totals.nope += 1")


def check_at_run_time():
    check_exceptions()
    check_a_failing_master()


@pytest.mark.slow
def test_exceptions_name_the_vertex_and_the_superstep():
    check_at_run_time()


def test_exceptions_are_raised_on_every_rank(on_ranks):
    on_ranks(3, check_at_run_time)


@pytest.mark.parametrize("body", ["self.count += 1", "vertex.x = 1", "step.previous.total = 1", "step.halt()"])
def test_the_interpreter_refuses_what_would_depend_on_the_ranks(body, tmp_path):
    path = written(tmp_path, body)
    text = refusal(runpy.run_path(path)["Mine"](), interpreted=True)
    assert UNCOMPILABLE[body] in text
    assert_quotes(text, path, body)


@pytest.mark.ranks
def test_the_command_says_it_once_for_all_ranks(tmp_path):
    (edges := tmp_path / "edges.csv").write_text("from,to\na,b\nb,c\n")
    text = failure("run", written(tmp_path, "vertex.state.y = 1"), edges, "-o", tmp_path / "out.csv", ranks=2)
    assert_quotes(text, tmp_path / "mine.py", "vertex.state.y = 1")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.ranks
def test_a_failure_in_mid_delivery_ends_every_rank(tmp_path):
    (edges := tmp_path / "edges.csv").write_text("from,to,weight\na,b,1\nb,c,0\n")
    path = written(tmp_path, "vertex.broadcast(1.0)", "Sum(float)")
    path.write_text(path.read_text() + "    def along_edge(self, message, weight):\n        return message / weight\n")
    finished = execute([*COMMAND, "run", path, edges, "--weighted"], ranks=2)
    assert finished.returncode != 0 and "ZeroDivisionError" in finished.stderr
    assert "return message / weight" in finished.stderr


def compute(self, vertex, inbox, step):
    vertex.vote_to_halt()


def generator(self, vertex, inbox, step):
    yield 1


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"compute": lambda self, vertex, inbox: None}, "compute(self, vertex, inbox, step)\n  " + __file__),
        ({"compute": generator}, "a plain method compute"),
        ({"after_step": lambda self: None}, "after_step(self, step)"),
        ({"along_edge": lambda self, message: message}, "along_edge(self, message, weight)"),
        ({"compute_partition": compute}, "either compute"),
        ({"state": {"rank": 0.0}}, "0.0 is not a type"),
        ({"state": ["rank"]}, "must map names to types"),
        ({"state": {"vertex": int}}, "named vertex"),
        ({"state": {"packet": Packet}}, "only a message can be a NamedTuple"),
        ({"state": property(lambda self: self.nope)}, "declarations failed: AttributeError"),
        ({"message": Sum}, "Sum is not a type"),
        ({"message": (float, 0)}, "a length from 1"),
        ({"message": collections.namedtuple("Bare", "a")}, "Bare.a has no type"),
        ({"aggregators": {"total": float}}, "must map names to combiners"),
        ({"direction": "forward"}, "'out', 'in' or 'both'"),
        ({"shared": "nope"}, "must name a state field"),
    ],
)
def test_faulty_declarations(members, said):
    assert said in refusal(type("Mine", (VertexProgram,), {"compute": compute} | members)())


@pytest.mark.parametrize(("kind", "identity"), [(int, np.inf), (int, 0.5), (float, None), (Packet, (1, 2, 3))])
def test_an_identity_must_be_of_the_combiners_type(kind, identity):
    with pytest.raises(ProgramError, match="identity"):
        Combiner(kind, min, identity)


def test_built_in_combiners_take_numbers():
    for combiner in (Sum, BitOr):
        with pytest.raises(ProgramError, match="a function of your own"):
            combiner(Packet)


class BadKernel(VertexProgram):
    def compute_partition(self, part, step):
        bulkstep.kernel(lambda ids: ids.nope)(part.ids)


def test_a_kernel_that_cannot_compile():
    text = refusal(BadKernel())
    assert "has no `nope`" in text and "lambda ids: ids.nope" in text


class DividesAlongEdges(VertexProgram):
    message = Sum(np.int64)

    def compute(self, vertex, inbox, step):
        vertex.broadcast(1)

    def along_edge(self, message, weight):
        return message // int(weight - 1)


@pytest.mark.slow
def test_an_exception_in_delivery_is_explained():
    with pytest.raises(ProgramError, match="delivering the messages of superstep 0: ZeroDivisionError"):
        bulkstep.run(bulkstep.Graph.from_edges([1], [2], [1.0]), DividesAlongEdges())
