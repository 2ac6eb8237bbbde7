"""`compute` can only fold a value into a total. Any other mention is refused before the run, in both modes."""

import runpy
import textwrap

import pytest
from programs.test_mistakes import assert_quotes, graph, refusal

import bulkstep

pytestmark = pytest.mark.compiler

PROGRAM = """
import math
import numpy as np
from bulkstep import Combiner, Max, Sum, VertexProgram

def bumped(total):
    return total + 1

def peek(now):
    return now.totals.n

def counted(now):
    now.totals.n += 1
    return 1

def counted_further_in(now):
    return counted(now)

class Mine(VertexProgram):
    state = {{"x": float, "n": int, "totals": (float, 2)}}
    aggregators = {{"n": Sum(int), "most": Max(int), "v": Sum(float, 2), "divisor": Combiner(int, math.gcd, 0)}}
    totals = np.ones(2)

    def compute(self, vertex, inbox, step):
        vertex.vote_to_halt()
        i = vertex.id
{body}

    def after_step(self, step):
        self.found = [step.totals.n, step.totals.most, *step.totals.v, step.totals.divisor]

    def summary(self):
        return {{"found": self.found}}
"""
FOLD = "can only fold a value in"
OTHER = "only into the elements of step.totals.v that it was read from"
PASSED = "hand a helper `step` itself"
REFUSED = {
    "step.totals.n = 1": "`step.totals.n += x`",
    "vertex.state.x = step.totals.n": FOLD,
    "step.totals.n = max(step.totals.n, 1)": FOLD,
    "step.totals.n = 1 - step.totals.n": FOLD,
    "step.totals.n = -step.totals.n": FOLD,
    "step.totals.n += step.totals.n": FOLD,
    "step.totals.n = step.totals.n or 1": FOLD,
    "step.totals.n = step.totals.n + 1 if i else 0": FOLD,
    "step.totals.n = bumped(step.totals.n)": FOLD,
    "x = step.totals.n = step.totals.n + 1": FOLD,
    "before = step.totals.n": FOLD,
    "step.totals.most += 1": "`step.totals.most = max(step.totals.most, x)`",
    "step.totals.most = step.totals.n + 1": FOLD,
    "step.totals.most = max(step.totals.most, i, key=abs)": FOLD,
    "step.totals.divisor = 6": "`step.totals.divisor = gcd(step.totals.divisor, x)`",
    "if step.totals.n: pass": FOLD,
    "if i < 0: return step.totals.n": FOLD,
    "vertex.state.x = sum([step.totals.n for _ in range(2)])": FOLD,
    "totals = step.totals\nvertex.state.x = totals.n": FOLD,
    "totals = step.totals\nvertex.state.x = (lambda: totals.n)()": FOLD,
    "try: 1 / i\nexcept Exception: step.totals.n = 1": FOLD,
    "step.totals.v[0] = 1": FOLD,
    "vertex.state.x = step.totals.v.sum()": FOLD,
    "vertex.state.totals[step.totals.n] += 1": FOLD,
    "for x in step.totals.v: pass": FOLD,
    "mine = np.ones(2)\nmine += step.totals.v": FOLD,
    "step.totals.v = np.add(np.ones(2), 1.0, step.totals.v)": FOLD,
    "step.totals.v[0] = step.totals.v[i % 2] + 1": OTHER,
    "step.totals.v[0 if i else 1] = step.totals.v[0 if inbox else 1] + 1": OTHER,
    "step.totals.v[1:] = step.totals.v[:-1] + 1": OTHER,
    "step.totals.v = step.totals.v[::-1] + 1": OTHER,
    "step.totals.v = step.totals.v[0] + np.ones(2)": OTHER,
    "step.totals.n += counted_further_in(step)": "`counted_further_in` folds into step.totals.n too",
    "step.totals.totl += 1": "no field `totl` is declared",
    "bumped(step.totals)": PASSED,
    "step.totals['n'] = 1": PASSED,
    "vertex.state.x = getattr(step.totals, 'n')": PASSED,
}
FOLDS = """
step.totals.n += 1 if i % 2 else 100
step.totals.n = 1000 + step.totals.n - sum([k for k in range(i) if k > 1]) + (i > 1 and i < 3)
state, totals = vertex.state, step.totals
state.totals[0] += self.totals.size + state.totals.max()
state.n = state.n * 2
totals.most = max(totals.most, counted(step), i) if i < 3 else totals.most
for k in range(len(step.totals.v)):
    step.totals.v[k] += (half := k / 2) * half
step.totals.v[i % 2 if i else 1] = step.totals.v[i % 2 if i else 1] + 1
step.totals.v[1:] -= step.totals.v.size
totals.divisor = math.gcd(12 + 18 * i, totals.divisor)
step.totals.n += 0 if i else 10_000
"""


def program(folder, body):
    (path := folder / "mine.py").write_text(PROGRAM.format(body=textwrap.indent(body, " " * 8)))
    return runpy.run_path(path)["Mine"]()


@pytest.mark.parametrize("body", REFUSED)
def test_any_other_mention_of_a_total_names_its_line(body, tmp_path):
    for interpreted in (False, True):
        text = refusal(program(tmp_path, body), interpreted=interpreted)
        assert REFUSED[body] in text
        assert_quotes(text, tmp_path / "mine.py", body.splitlines()[-1])


def test_a_helper_cannot_read_a_total_under_another_name(tmp_path):
    text = refusal(program(tmp_path, "peek(step)"))
    assert FOLD in text
    assert_quotes(text, tmp_path / "mine.py", "return now.totals.n")


@pytest.mark.slow
def test_a_fold_may_hold_any_expression_and_other_things_may_be_called_totals(tmp_path):
    for interpreted in (False, True):
        result = bulkstep.run(graph(), program(tmp_path, FOLDS), interpreted=interpreted)
        assert result.summary["found"] == [202 + 3999 + 3 + 10_000, 2, 1, 1 + 3 - 8, 6]
