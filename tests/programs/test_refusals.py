"""What would be wrong in silence is refused: other uses of a running total, and near misses of our names."""

import runpy
import textwrap

import numpy as np
import pytest
from programs.test_mistakes import assert_quotes, graph, refusal

import bulkstep
from bulkstep import VertexProgram

PROGRAM = """
import numpy as np
from bulkstep import Max, Sum, VertexProgram

def bumped(total):
    return total + 1

class Mine(VertexProgram):
    state = {{"x": float}}
    aggregators = {{"n": Sum(int), "most": Max(int), "v": Sum(float, 2)}}
    shared = "x"

    def compute(self, vertex, inbox, step):
        vertex.vote_to_halt()
{body}
"""
FOLD = "can only fold a value in"
OTHER = "only into the elements of step.totals.v that it was read from"
REFUSED_BOTH_WAYS = {
    "step.totals.n = 1": "`step.totals.n += x`",
    "vertex.state.x = step.totals.n": FOLD,
    "step.totals.n = max(step.totals.n, 1)": FOLD,
    "step.totals.n = 1 - step.totals.n": FOLD,
    "step.totals.most += 1": "`step.totals.most = max(step.totals.most, x)`",
    "step.totals.most = step.totals.n + 1": FOLD,
    "if step.totals.n: pass": FOLD,
    "step.totals.v[0] = 1": FOLD,
    "vertex.state.x = step.totals.v.sum()": FOLD,
    "step.totals.v[0] = step.totals.v[vertex.id % 2] + 1": OTHER,
    "step.totals.v[1:] = step.totals.v[:-1] + 1": OTHER,
    "step.totals.v = step.totals.v[::-1] + 1": OTHER,
    "step.totals.v = step.totals.v[0] + np.ones(2)": OTHER,
    "mine = np.ones(2)\nmine += step.totals.v": FOLD,
    "np.add(np.ones(2), 1.0, step.totals.v)": FOLD,
    "vertex.state.x = np.uint8(500 + vertex.id)": "uint8",
    "vertex.state.x = np.int8(-200.5)": "int8",
    "vertex.state.x = np.array([1, 500], np.uint8)[1]": "uint8",
    "vertex.state.x = np.full(2, fill_value=-1, dtype=np.uint32)[1]": "uint32",
    "np.zeros(2, np.uint8).fill(500)": "uint8",
    "np.zeros(2, np.uint8)[:] = 1, 500": "uint8",
    "step.previous.v[0] = 1": "read-only",
    "vertex.state.x = vertex.response": "made no request",
}
STALE = "may have changed since this value was read"
REFUSED_COMPILED = {
    "a = step.totals.n\nstep.totals.n += 1\nstep.totals.n = a + 1": STALE,
    "a = step.totals.v[0]\nstep.totals.v += 1\nstep.totals.v[0] = a + 1": STALE,
    "a = step.totals.v + 1\nstep.totals.v[0] += 1\nstep.totals.v = a": STALE,
    "vertex.state.x = np.where(np.ones(1) > 0, [1], [2])[0]": "cannot choose from a list",
    "vertex.state.x = (np.arange(3) ** -1)[2]": "no negative power",
    "votes = [0] * 2\nvotes[0] += 0.75": "start it with floats",
    "counts = np.zeros(2, np.int64)\ncounts += 0.5": "would cut the floats short",
    "w = vertex.out_weights\nvertex.state.x = sorted([0], key=lambda i: w[i])[0]": "cannot use the variable `w`",
}


@pytest.mark.parametrize("body", REFUSED_BOTH_WAYS | REFUSED_COMPILED)
def test_what_would_be_wrong_in_silence_names_its_line(body, tmp_path):
    (path := tmp_path / "mine.py").write_text(PROGRAM.format(body=textwrap.indent(body, " " * 8)))
    for interpreted in (False, True) if body in REFUSED_BOTH_WAYS else (False,):
        text = refusal(runpy.run_path(path)["Mine"](), interpreted=interpreted)
        assert (REFUSED_BOTH_WAYS | REFUSED_COMPILED)[body] in text
        assert_quotes(text, path, body.splitlines()[-1])


def test_a_helper_cannot_return_a_running_total(tmp_path):
    (path := tmp_path / "mine.py").write_text(PROGRAM.format(body=" " * 8 + "step.totals.n = bumped(step.totals.n)"))
    assert FOLD in refusal(runpy.run_path(path)["Mine"]())


def counted_twice(step):
    step.totals.n += 1
    return 1


def test_a_fold_may_span_other_work_that_leaves_its_total_alone():
    class Spanning(bulkstep.VertexProgram):
        aggregators = {"n": bulkstep.Sum(np.int64), "other": bulkstep.Sum(np.int64)}

        def compute(self, vertex, inbox, step):
            step.totals.other += counted_twice(step)
            if self.undoes:
                step.totals.n += counted_twice(step)
            vertex.vote_to_halt()

        def after_step(self, step):
            assert step.totals.n == step.totals.other == 2

    program = Spanning()
    program.undoes = False
    bulkstep.run(bulkstep.Graph.from_edges([0], [1]), program)
    program.undoes = True
    assert STALE in refusal(program)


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
