"""What the compiler leaves out, to be quick, changes nothing that a kernel does."""

import sys
from typing import NamedTuple

import numba
import numpy as np
from numba.core import event

from bulkstep.jit import cache, inline, kernel


class Pair(NamedTuple):
    left: np.ndarray
    right: np.ndarray


@inline
def _either(pairs, takes_left):
    pair, other = pairs
    chosen = pair.right
    if takes_left:
        chosen = other.left
    return chosen, pairs[0]


def test_a_part_of_an_argument_outlives_the_call_and_is_not_leaked():
    choose = kernel(lambda pairs, takes_left: _either(pairs, takes_left))
    arrays = [np.full(3, float(i)) for i in range(4)]
    pairs = Pair(*arrays[:2]), Pair(*arrays[2:])
    choose(pairs, True)
    before = list(map(sys.getrefcount, arrays))
    for takes_left, expected in [(False, 1), (True, 2)] * 3:
        chosen, first = choose(pairs, takes_left)
        assert (chosen[0], first.left[0], first.right[0]) == (expected, 0, 1)
    del chosen, first
    assert list(map(sys.getrefcount, arrays)) == before


def test_a_helper_is_compiled_once_for_all_constants_unless_it_needs_them():
    double, item = inline(lambda x: 2 * x), inline(lambda items, i: items[i])
    with event.install_recorder("numba:compile") as compiled:
        twice = numba.njit(lambda: (double(1), double(2), item((1, "b"), 0), item((1, "b"), 1)))
        assert twice() == (2, 4, 1, "b")
    assert sum(each.is_start and each.data["dispatcher"] is double for _, each in compiled.buffer) == 1


@inline
def _say(number):
    print("number", number)


def test_a_helper_that_needs_python_has_it_in_a_loaded_kernel_and_in_its_callers(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BULKSTEP_CACHE", str(tmp_path))
    for _ in range(2):
        monkeypatch.setattr(cache, "_loaded", {})
        say = kernel(lambda number: _say(number))
        say(1)
    assert say.stats.cache_hits
    kernel(lambda number: say(number + 1))(1)
    assert capsys.readouterr().out == "number 1\nnumber 1\nnumber 2\n"
