"""The functions whose compiled form is held against Python's and NumPy's own. docs/compiling.md lists the same.

Each has a function's body, in the terms of `generated`. `s.ties` and `s.reals` are long, and have many equal items.
"""

import heapq
import math
import re

import numpy as np
import pytest
from harness import PROJECT
from programs import generated

from bulkstep.bsp.fields import Fields
from bulkstep.bsp.interpreted.arithmetic import python_arithmetic
from bulkstep.jit.translation import Translator

pytestmark = pytest.mark.compiler

SAMPLES = 40
LONG = 24  # numba sorts up to 15 items by insertion, which is stable.

_EXPRESSIONS = {
    "abs": "abs({n})",
    "all": "all(s.ties[:2])",
    "any": "any(s.ties[:2])",
    "bool": "bool({n})",
    "divmod": "digest(divmod({i}, {i})) + digest(divmod({f}, {f}))",
    "enumerate": "digest([i * x for i, x in enumerate(s.ties, 3)])",
    "float": "float({n}) + float(s.float32_) / float(np.float32(3))",
    "int": "int({f})",
    "len": "len(s.ties[{i} % 30 :: 2])",
    "max": "max(range(24), key=lambda i: s.ties[i]) + max(s.reals) + max({f}, {n})",
    "min": "min(range(24), key=lambda i: s.ties[i]) + min(s.reals) + min({f}, {n})",
    "pow": "pow({i} % 9, {k}) + pow({f}, 3)",
    "range": "digest(range(s.ties[0], 9 * s.ties[1], s.ties[2]))",
    "round": "round({f}) + round({f} / 7, {k})",
    "sum": "sum(s.{t}s) + sum(s.reals, 0.5)",
    "zip": "digest([a * b for a, b in zip(s.ties, s.reals[5:])])",
    "sorted": "digest(sorted(s.reals)) + digest(sorted(range(24), key=lambda i: s.ties[i], reverse=bool({b})))",
    **{f"math.{name}": f"math.{name}(s.float32_)" for name in ["ceil", "floor", "trunc", "isfinite", "isinf", "isnan"]},
    **{
        f"math.{name}": f"math.{name}(s.float32_)" for name in ["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt"]
    },
    **{f"math.{name}": f"math.{name}(s.float32_)" for name in ["cos", "sin", "tan", "tanh", "erf", "lgamma"]},
    **{f"math.{name}": f"math.{name}(s.float32_, s.reals[0])" for name in ["atan2", "copysign", "hypot", "pow"]},
    "math.gcd": "math.gcd({i}, {i})",
    **{f"np.{name}": f"np.{name}(s.ties)" for name in ["all", "any", "argmax", "argmin", "count_nonzero"]},
    **{f"np.{name}": f"np.{name}(s.reals)" for name in ["max", "min", "sum", "mean", "std"]},
    **{f"np.{name}": f"digest(np.{name}(s.reals))" for name in ["abs", "cumsum", "exp", "sign", "sort", "unique"]},
    **{f"np.{name}": f"digest(np.{name}(np.abs(s.reals) + 1))" for name in ["log", "sqrt"]},
    **{f"np.{name}": f"digest(np.{name}(s.reals, {{f}}))" for name in ["maximum", "minimum"]},
    "np.arange": "digest(np.arange(s.ties[0], 7, 2))",
    "np.argsort": "digest(np.argsort(s.reals)) + digest((-s.reals).argsort())",
    "np.bincount": "digest(np.bincount(s.ties + 2))",
    "np.concatenate": "digest(np.concatenate((s.ties[3:], s.ties[:2])))",
    "np.flatnonzero": "digest(np.flatnonzero(s.ties))",
    "np.searchsorted": "np.searchsorted(np.sort(s.reals), {f}, side='right')",
    "np.where": "digest(np.where(s.ties > 0, s.reals, {f}))",
}
_LIST = "v = list(s.ties)\n"
_DICT = "d = {{}}\nfor k, x in zip(s.ties, s.reals):\n    d[k] = d.get(k, 0) + x\n"
_SET = "v = set(s.ties[:4])\n"
_STATEMENTS = {
    "list.sort": "v = list(range(24))\nv.sort(key=lambda i: s.ties[i], reverse=bool({b}))\nreturn digest(v)",
    **dict.fromkeys(
        ["list.append", "list.count", "list.extend", "list.index", "list.insert", "list.pop", "list.remove"],
        _LIST + "v.append(v.count(1))\nv.insert(s.ties[0], v.pop(s.ties[1]))\nv.extend(v[:2])\nv.remove(0)\n"
        "return digest(v) + v.index(1)",
    ),
    **dict.fromkeys(
        ["dict.get", "dict.items", "dict.keys", "dict.pop", "dict.setdefault", "dict.values"],
        _DICT + "first = d.pop(0, 9) + d.setdefault(7, 2) + max(d, key=d.get) + max(d.values()) + sum(d.values())\n"
        "return first + digest(d.keys()) + digest(d.values()) + digest([k * x for k, x in d.items()])",
    ),
    **dict.fromkeys(["set.add", "set.discard"], _SET + "v.add(2)\nv.discard(0)\nreturn len(v) + 9 * (1 in v)"),
    **dict.fromkeys(
        ["heapq.heapify", "heapq.heappop", "heapq.heappush"],
        _LIST + "heapq.heapify(v)\nheapq.heappush(v, heapq.heappop(v) + 3)\nreturn digest(v)",
    ),
}
CASES = {name: f"return {expression}" for name, expression in _EXPRESSIONS.items()} | _STATEMENTS
BODIES = {body: name for name, body in CASES.items()}


def digest(items):
    total = 0.0
    for place, item in enumerate(items, 1):
        total += place * place * float(item)
    return total


def samples():
    generator = np.random.default_rng(0)
    columns = generated.start_values(0, SAMPLES)
    columns["ties"] = generator.integers(-2, 3, (SAMPLES, LONG))
    columns["reals"] = generator.integers(-6, 7, (SAMPLES, LONG)) / 4
    fields = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    return np.array(list(zip(*columns.values(), strict=True)), np.dtype(fields, align=True))


def answer(function, sample):
    try:
        return float(function(sample))
    except (ArithmeticError, ValueError, IndexError):
        return None


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("body", BODIES, ids=BODIES.get)
def test_a_checked_function_gives_pythons_answer_or_raises(body):
    scope = {"digest": digest, "heapq": heapq, "math": math, "np": np}
    exec(generated.functions(list(BODIES).index(body), [body], depth=0)[0], scope)
    # Called directly, it compiles in a quarter of the time that it takes inside a vertex loop.
    compiled, records = Translator().function(scope["case_0"]), samples()
    compiled.targetoptions["no_cpython_wrapper"] = False
    found = {i: value for i, record in enumerate(records) if (value := answer(compiled, record)) is not None}
    with python_arithmetic([scope["case_0"]]):
        expected = {i: answer(scope["case_0"], Fields(records, i)) for i in found}
    assert found and found == pytest.approx(expected, rel=1e-13, nan_ok=True)


def test_the_docs_list_the_same_functions():
    table = (PROJECT / "docs" / "compiling.md").read_text().partition("| checked |")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| (?:`(\w+)`|\w[^|]*) \|(.*)", table, re.MULTILINE)
    listed = {f"{owner}.{name}".lstrip(".") for owner, names in rows for name in re.findall(r"`(\w+)`", names)}
    assert listed == {*CASES}
