"""What would be wrong in silence is refused: values that do not fit, and near misses of our names."""

import runpy
import textwrap

import pytest
from programs.test_mistakes import assert_quotes, graph, refusal

import bulkstep
from bulkstep import VertexProgram

pytestmark = pytest.mark.compiler

PROGRAM = """
import numpy as np
from bulkstep import Sum, VertexProgram

class Mine(VertexProgram):
    state = {{"x": float}}
    aggregators = {{"v": Sum(float, 2)}}
    shared = "x"

    def compute(self, vertex, inbox, step):
        vertex.vote_to_halt()
{body}
"""
REFUSED_BOTH_WAYS = {
    "vertex.state.x = np.uint8(500 + vertex.id)": "uint8",
    "vertex.state.x = np.int8(-200.5)": "int8",
    "vertex.state.x = np.array([1, 500], np.uint8)[1]": "uint8",
    "vertex.state.x = np.full(2, fill_value=-1, dtype=np.uint32)[1]": "uint32",
    "np.zeros(2, np.uint8).fill(500)": "uint8",
    "np.zeros(2, np.uint8)[:] = 1, 500": "uint8",
    "step.previous.v[0] = 1": "read-only",
    "vertex.state.x = vertex.response": "made no request",
}
REFUSED_COMPILED = {
    "vertex.state.x = np.where(np.ones(1) > 0, [1], [2])[0]": "cannot choose from a list",
    "vertex.state.x = (np.arange(3) ** -1)[2]": "no negative power",
    "votes = [0] * 2\nvotes[0] += 0.75": "start it with floats",
    "counts = np.zeros(2, np.int64)\ncounts += 0.5": "would cut the floats short",
}


@pytest.mark.slow
@pytest.mark.parametrize("body", REFUSED_BOTH_WAYS | REFUSED_COMPILED)
def test_what_would_be_wrong_in_silence_names_its_line(body, tmp_path):
    (path := tmp_path / "mine.py").write_text(PROGRAM.format(body=textwrap.indent(body, " " * 8)))
    for interpreted in (False, True) if body in REFUSED_BOTH_WAYS else (False,):
        text = refusal(runpy.run_path(path)["Mine"](), interpreted=interpreted)
        assert (REFUSED_BOTH_WAYS | REFUSED_COMPILED)[body] in text
        assert_quotes(text, path, body.splitlines()[-1])


def halts(self, vertex, inbox, step):
    vertex.vote_to_halt()


@pytest.mark.parametrize(
    ("name", "meant"),
    [("along_edges", "along_edge"), ("afterstep", "after_step"), ("directions", "direction"), ("Message", "message")],
)
def test_a_near_miss_of_our_names_is_refused(name, meant):
    assert f"Mine.{name}. Did you mean {meant}?" in refusal(
        type("Mine", (VertexProgram,), {"compute": halts, name: 1})()
    )


def test_a_name_that_the_program_reads_is_its_own():
    members = {"compute": halts, "states": 3, "stats": 4, "summary": lambda self: {"states": self.states}}
    assert bulkstep.run(graph(), type("Mine", (VertexProgram,), members)(), interpreted=True).summary == {"states": 3}
