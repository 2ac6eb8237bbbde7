"""The Python that compiles: helpers of every kind, parameters and inheritance. The interpreter is the oracle."""

from __future__ import annotations

import enum
import itertools
import math
from typing import NamedTuple

import numba
import numpy as np
import pytest
from programs import helpers
from programs.graphs import SAMPLES, both_ways

import bulkstep
from bulkstep import Sum, VertexId, VertexProgram
from bulkstep.jit.translation import Translator

pytestmark = pytest.mark.compiler

TABLE = np.array([2.0, 3.0, 5.0])


def scaled(x, factor=2, *, shift=1):
    return x * factor + shift


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def adder(amount):
    return lambda x: x + amount


@numba.njit("float32(float32)")
def single(x):
    return x


@numba.njit
def wrapped(x):
    return x * 6364136223846793005


add_one, add_two = adder(1), adder(2)


class Tools:
    RATE = 7

    @staticmethod
    def weight_in(vertex):
        return vertex.in_weights.sum()


class Base(VertexProgram):
    gain: float = 1

    state = {"found": (np.float64, 16), "base": np.float64}

    def compute(self, vertex, inbox, step):
        vertex.state.base = self.hook(vertex.id) * self.gain
        vertex.vote_to_halt()

    def hook(self, x):
        return -1


class Helped(Base):
    def __init__(self, **parameters):
        super().__init__(**parameters)
        self.chosen, self._hidden = add_two, 11

    def compute(self, vertex, inbox, step):
        def inner(x):
            return x + vertex.out_degree

        Base.compute(self, vertex, inbox, step)
        i, found = vertex.id, vertex.state.found
        found[0], found[1] = scaled(i), scaled(i, shift=5, factor=3)
        found[2], found[3] = fibonacci(i), add_one(i) * add_two(i)
        found[4], found[5] = single(0.1), wrapped(i) % 1000
        found[6], found[7] = helpers.offset_in_degree(vertex), Tools.RATE * Tools.weight_in(vertex)
        found[8], found[9] = self.hook(i, extra=2), self.static(i, by=4) + Helped.static(i)
        found[10], found[11] = self.chosen(i) + self._hidden, self.doubled_gain
        found[12], found[13] = inner(1), TABLE[i % 3] * math.pi
        found[14] = len({neighbor: 1 for neighbor in vertex.out_neighbors})  # noqa: C420
        found[15] = (np.uint64(i) - np.uint64(3)) >> np.uint64(60)
        vertex.state.found = found[::-1]

    def hook(self, x, extra=0):
        return x + extra

    @staticmethod
    def static(x, by=3):
        return x // by

    @property
    def doubled_gain(self):
        return 2 * self.gain


@pytest.mark.slow
def test_helpers_of_every_kind():
    sample = SAMPLES[2]
    found = both_ways(sample.graph(), Helped(gain=3))
    assert found["base"] == [3 * i for i in range(sample.n)]
    assert [row[-3] for row in found["found"]] == [0, 1, 1, 2, 3, 5, 8, 13, 21]
    assert [row[-7] for row in found["found"]] == (1000 + sample.matrix().sum(axis=0)).tolist()


class Phase(enum.Enum):
    COUNT = 0
    SCALE = 1


class Bounds(NamedTuple):
    low: int
    high: float


class Parameterised(VertexProgram):
    home: VertexId
    others: list[VertexId]
    table: np.ndarray
    bounds: Bounds
    limit: int | None = None

    state = {"home": VertexId, "value": np.float64, "small": (np.uint8, 2)}
    aggregators = {"marked": Sum(np.int64)}

    phase, scale = Phase.COUNT, 1

    def compute(self, vertex, inbox, step):
        if self.phase == Phase.COUNT:
            step.totals.marked += vertex.id in self.others
            vertex.state.small = 200
        else:
            vertex.state.home = self.home
            value = self.table[vertex.id, 1] * self.scale + vertex.state.small[0] + vertex.state.small[1]
            vertex.state.value = min(value, self.bounds.high) + (vertex.state.small[0] + vertex.state.small[1])
            if self.limit is not None:
                vertex.state.value = self.limit
        vertex.vote_to_halt()

    def after_step(self, step):
        if self.phase == Phase.COUNT:
            self.phase, self.scale = Phase.SCALE, 1 / step.totals.marked  # an integer until now
            step.wake_all()


@pytest.mark.slow
def test_parameters_and_what_the_master_sets():
    graph = bulkstep.Graph.from_edges(["c", "b"], ["b", "a"])
    program = Parameterised(home="c", others=["c", "a"], table=np.arange(6).reshape(3, 2), bounds=Bounds(0, 402.0))
    found = both_ways(graph, program)
    assert (found["home"], found["value"]) == (["c"] * 3, [800.5, 801.5, 802])
    assert (program.home, program.phase) == ("c", Phase.COUNT)
    program.limit = 7
    assert both_ways(graph, program)["value"] == [7] * 3
    program.home = "z"
    with pytest.raises(bulkstep.InputError, match="no vertex 'z'"):
        bulkstep.run(graph, program)


def test_a_parameter_is_named_and_needed():
    with pytest.raises(bulkstep.InputError, match="no parameter 'gane'; it has: gain"):
        Helped(gane=1)
    with pytest.raises(bulkstep.InputError, match="needs a value for its parameter 'home'"):
        Parameterised()


class OptionalSeeds(VertexProgram):
    seeds: list[VertexId] | None = None

    def compute(self, vertex, inbox, step):
        vertex.vote_to_halt()

    def summary(self):
        return {"seeds": self.seeds.tolist()}


@pytest.mark.parametrize("seeds", [[20, 30], {30, 20}])
def test_optional_names_become_ids(seeds):
    graph = bulkstep.Graph.from_edges([10, 20], [20, 30])
    assert bulkstep.run(graph, OptionalSeeds(seeds=seeds), interpreted=True).summary == {"seeds": [1, 2]}


def inverse(digit):
    return 1 / digit


def guarded(a, b, c, d):
    total = 0.0
    for first in (a, b):
        try:
            try:
                total += inverse(first)
            except Exception:
                total += 5 + inverse(c)
            try:
                total += 10 * inverse(b)
            except Exception:
                total += 60
        except Exception:
            total += 900
    return total + inverse(d)


def test_each_try_catches_only_what_is_raised_inside_it():
    compiled = Translator().function(guarded)
    compiled.targetoptions["no_cpython_wrapper"] = False
    for digits in itertools.product((0, 1), repeat=3):
        assert compiled(*digits, 1) == guarded(*digits, 1)
        with pytest.raises(ZeroDivisionError):
            compiled(*digits, 0)
