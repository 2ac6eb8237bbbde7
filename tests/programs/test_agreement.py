"""A program gives Python's answer, the same on any number of ranks, or an error that says what to write."""

from typing import NamedTuple

import numpy as np
import pytest
from harness import checks_in
from numpy import where
from programs.graphs import SAMPLES, both_ways
from programs.test_mistakes import graph, refusal

import bulkstep
from bulkstep import Combiner, Max, Min, Sum, VertexProgram

pytestmark = pytest.mark.compiler


class Offer(NamedTuple):
    cost: float
    via: int


def replace_with_sum(state, other):
    state.a = state.a + other


class Everyday(VertexProgram):
    state = {"found": (float, 15), "a": (float, 2), "b": (float, 2), "ranks": (np.uint8, 3)}
    message = Offer

    def compute(self, vertex, inbox, step):
        state, found = vertex.state, vertex.state.found
        if step.number == 0:
            vertex.broadcast(Offer(3.0 - vertex.id, vertex.id))
            return
        state.a, state.b, state.ranks = (1, 2.5), np.array([3.0, 4.0]), [3, 1, 2]
        state.a, state.b = state.b, state.a
        old, view = state.a, state.b
        replace_with_sum(state, state.b)
        state.b += 1
        found[0], found[1] = np.abs(state.a - old).sum(), view[0]
        for rank in state.ranks:
            found[2] += 2.0**-rank
        state.ranks[1:] += state.ranks[:-1]
        found[3], found[4] = float(len(inbox) == 2), (state.a[0] > 0) + (state.a[1] > 0)
        found[5], found[6] = any(state.a > 5), all([offer.cost > 2 for offer in inbox])  # noqa: C419
        found[7] = max(range(3), key=lambda i: -state.ranks[i]) + min(4, -5, key=abs)
        if inbox:
            cost, via = min(inbox)._replace(cost=0.5)
            found[8], found[9], found[10] = cost, via, max(inbox[0], inbox[-1], Offer(0.0, 0)).via
            found[11] = min(inbox[::-1], key=lambda offer: offer.via).cost
        if (second := min(vertex.out_neighbors[1:], default=-1)) < step.number:
            found[12] = second
        found[13] = 0.5 in [0, 1] or -1 in {state.ranks[0], np.uint8(255)}
        found[14] = round(2.675, 2)
        vertex.vote_to_halt()


@pytest.mark.slow
def test_everyday_python():
    found = both_ways(graph(), Everyday())
    assert (found["a"][2], found["b"][2], found["ranks"][2]) == ([4, 6.5], [2, 3.5], [3, 4, 3])
    assert found["found"][2] == [3.5, 2, 0.875, 1, 2, 1, 0, 4, 0.5, 1, 0, 3, -1, 0, 2.67]


def in_order(items, key=None):
    return sorted(items, key=key)


class Tallying(VertexProgram):
    state = {"found": (float, 10)}

    def compute(self, vertex, inbox, step):
        def middle(items):
            return sorted(items, key=lambda item: item % 2)[len(items) // 2]

        counts, weights = {}, dict()  # noqa: C408
        hops, seen = {}, {}
        for other in range(40):
            counts[other % 3] = counts.get(other % 3, 0) + 1
            weights[other % 3] = weights.get(other % 3, 0) + 0.25
            if other < hops.get(other % 7, np.inf):
                hops[other % 7] = other
            seen.setdefault(other // 9, other)
        pairs = [(other, other % 2) for other in range(40)]
        pairs.sort(key=lambda pair: (pair[1], "same"), reverse=True)
        fewest = sorted(counts, key=lambda label: weights.get(label))[0]
        found = vertex.state.found
        found[0], found[1], found[2], found[3] = counts[0], weights[1], sum(hops.values()), seen[4]
        found[4], found[5], found[6] = pairs[0][0], fewest, middle(np.arange(40))
        found[7] = sum([np.argsort(np.zeros(40 + k), kind="quicksort")[5] for k in range(2)])
        found[8], found[9] = in_order([3, 1, 2])[0], len(sorted(range(0), key=abs))
        vertex.vote_to_halt()


@pytest.mark.slow
def test_counting_in_dicts_and_sorting_ties():
    assert both_ways(graph(), Tallying())["found"][0] == [14, 3.25, 21, 36, 1, 1, 1, 10, 1, 0]


class ConvergingPart(VertexProgram):
    state = {"a": float, "b": float, "change": float}

    def compute_partition(self, part, step):
        old = part.state.a
        part.state.a = old + 1
        part.state.change = part.state.a - old
        part.state.a, part.state.b = part.state.b, part.state.a
        part.vote_to_halt()


def test_a_partitions_column_is_not_changed_by_replacing_it():
    assert bulkstep.run(graph(), ConvergingPart()).to_arrow().to_pylist()[0] == {
        "vertex": "a",
        "a": 0,
        "b": 1,
        "change": 1,
    }


def common_divisor(a, b):
    while b:
        a, b = b, a % b
    return a


def count_in(step, place):
    step.totals.histogram[1:][place] += 1


class Folding(VertexProgram):
    aggregators = {
        "large": Sum(np.int32),
        "histogram": Sum(np.uint8, 3),
        "picked": Sum(int, 3),
        "lowest": Min(float, 2),
        "most": Max(int),
        "product": Combiner(float, lambda a, b: a * b, 1.0),
        "divisor": Combiner(int, common_divisor, 0),
    }

    def compute(self, vertex, inbox, step):
        totals = step.totals
        totals.large = 500_000_001 + totals.large - 1
        totals.histogram += np.array([100, 0, 0])
        count_in(step, vertex.id % 2)
        totals.lowest = np.minimum(totals.lowest, np.array([5.0 - vertex.id, 9.0]))
        totals.picked[vertex.id % 2] = totals.picked[vertex.id % 2] + 1
        totals.picked[:] = totals.picked[:] + 1
        totals.picked[::-2] -= np.array([1, 2])
        totals.picked[np.array([False, True, False])] += 10
        totals.lowest[1] = min(vertex.id + 1.0, totals.lowest[1])
        totals.most = max(totals.most, vertex.id, 3)
        totals.product *= 2
        totals.divisor = common_divisor(totals.divisor, 12 + 18 * vertex.id)
        vertex.vote_to_halt()

    def after_step(self, step):
        self.figures = {name: np.asarray(getattr(step.totals, name)).tolist() for name in self.aggregators}

    def summary(self):
        return self.figures


def check_every_spelling_of_a_fold_and_no_total_wraps():
    expected = {
        "large": 4_500_000_000,
        "histogram": [900, 5, 4],
        "picked": [-4, 103, 0],
        "lowest": [-3, 1],
        "most": 8,
        "product": 512,
        "divisor": 6,
    }
    for interpreted in (False, True):
        assert bulkstep.run(SAMPLES[2].graph(), Folding(), interpreted=interpreted).summary == expected


class Overflowing(VertexProgram):
    aggregators = {"total": Sum(int)}

    def compute(self, vertex, inbox, step):
        step.totals.total += 2**60 + 2**58
        vertex.vote_to_halt()


def check_a_total_beyond_64_bits_raises():
    with pytest.raises(bulkstep.ProgramError, match="`total` is int64, which cannot hold"):
        bulkstep.run(SAMPLES[2].graph(), Overflowing(), interpreted=True)


class Drawing(VertexProgram):
    state = {"seen": (float, 3)}
    aggregators = {"total": Sum(float)}

    later, history = 0.0, []

    def __init__(self):
        self.generator = np.random.default_rng()
        self.drawn = self.generator.random()

    @property
    def first(self):
        return self.drawn

    def compute(self, vertex, inbox, step):
        vertex.state.seen = self.first, self.later, step.previous.total

    def after_step(self, step):
        self.later, step.totals.total, self.last = self.generator.random(3)
        self.history.append(step.number)
        if step.number == 1:
            step.halt()

    def columns(self, state):
        return {"seen": state.seen + self.last}

    def summary(self):
        return {"history": self.history}


def check_random_draws_are_shared_and_a_list_on_the_class_starts_afresh():
    for _ in range(2):
        result = bulkstep.run(SAMPLES[3].graph(), Drawing(), interpreted=True)
        assert len(set(map(tuple, result.to_arrow()["seen"].to_pylist()))) == 1
        assert result.summary == {"history": [0, 1]}


DRAWN = np.random.default_rng().random()


class ReadsAGlobal(VertexProgram):
    state = {"x": float}

    def compute(self, vertex, inbox, step):
        vertex.state.x = DRAWN
        vertex.vote_to_halt()


x = DRAWN  # It differs between the ranks, but is only the name of a field below.


class Unrelated(VertexProgram):
    state = {"x": float}

    def compute(self, vertex, inbox, step):
        vertex.state.x = 1
        vertex.vote_to_halt()

    def summary(self):
        return {"x": self.x}


def check_what_compute_does_not_read_may_differ():
    program = Unrelated()
    program.x = DRAWN
    assert bulkstep.run(graph(), program, interpreted=True).summary == {"x": DRAWN}


def everything():
    for check in checks_in(globals()).values():
        check()
    assert "the global DRAWN differs between ranks" in refusal(ReadsAGlobal(), interpreted=True)


def test_on_one_rank(each_check):
    each_check()


def test_on_three_ranks(on_ranks):
    on_ranks(3, everything)


@pytest.mark.slow
def test_a_float_widens_an_array_of_float32():
    class Widening(bulkstep.VertexProgram):
        state = dict.fromkeys(["product", "least", "above", "in_place", "narrow", "by_integer"], float)

        def compute(self, vertex, inbox, step):
            values = np.full(1, 0.1, np.float32)
            vertex.state.product = (values * 0.1)[0]
            vertex.state.least = np.minimum(values, 0.01)[0]
            vertex.state.above = 1.0 if (values > 0.1)[0] else 0.0
            vertex.state.narrow = (values * np.float32(0.1))[0]
            vertex.state.by_integer = (values * 3)[0]
            values *= 0.1
            vertex.state.in_place = values[0]
            vertex.vote_to_halt()

    graph = bulkstep.Graph.from_edges([0], [1])
    compiled, interpreted = (bulkstep.run(graph, Widening(), interpreted=each).to_arrow() for each in (False, True))
    assert compiled.to_pylist() == interpreted.to_pylist()
    assert compiled["product"][0].as_py() == float(np.float32(0.1)) * 0.1


class Conversions(VertexProgram):
    state = {"found": (np.int64, 9), "small": np.uint8}

    def compute(self, vertex, inbox, step):
        first, small, large = np.array([True, False]), np.full(2, 200, np.uint8), np.full(2, 2**62 + 1, np.uint64)
        found, chosen = vertex.state.found, np.where(first, small, vertex.state.small)
        found[0], found[1] = np.where(first, small, 500)[1], (chosen + chosen)[0]
        found[2], found[3] = where(first, large, 0)[0], where(first, np.ones(2, np.float32), 0.1)[1] == 0.1
        found[7], found[8] = np.add(small, 100)[0], np.multiply(small[0], small)[0]
        found[4], found[5], found[6] = np.uint8(255.9), np.uint8(large[0]), np.int64(np.uint64(2**63) + large[0])
        vertex.vote_to_halt()


@pytest.mark.slow
def test_conversions_that_lose_nothing_or_start_from_a_uint64():
    assert both_ways(graph(), Conversions())["found"][0] == [500, 400, 2**62 + 1, 1, 255, 1, 1 - 2**62, 300, 40_000]


class LargeComparisons(VertexProgram):
    whole: int
    real: float

    state = {"found": (np.int64, 3)}

    def compute(self, vertex, inbox, step):
        found = vertex.state.found
        found[0], found[1], found[2] = self.whole == self.real, self.whole > self.real, self.real > self.whole
        vertex.vote_to_halt()


@pytest.mark.slow
def test_an_integer_is_compared_with_a_float_exactly():
    one_edge = bulkstep.Graph.from_edges([0], [1])
    for whole in (3, 2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63)):
        for real in (float(whole), 2.5, np.nan, -np.inf):
            found = bulkstep.run(one_edge, LargeComparisons(whole=whole, real=real)).to_arrow()["found"][0].as_py()
            assert found == [whole == real, whole > real, real > whole]
