"""Vertices that finish, or sleep until a priority is reached: compiled and interpreted, and across checkpoints."""

from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
from harness import checks_in
from programs.graphs import SAMPLES, both_ways, sample

import bulkstep
from bulkstep.bsp.frontier import Frontier
from bulkstep.bsp.messages.pull import Pull
from bulkstep.bsp.priorities import Priorities


class Alarms(bulkstep.VertexProgram):
    """Vertex v sleeps until v % 5. Vertex 0 then wakes vertex 4 early, and vertex 3 finishes instead of sleeping."""

    lookahead: float = -1.0
    state = {"woke_in": np.int64, "runs": np.int64}
    message = bulkstep.Max(np.int64)

    def compute(self, vertex, inbox, step):
        vertex.state.woke_in = step.number
        vertex.state.runs += 1
        vertex.vote_to_halt()
        if step.number == 0:
            vertex.sleep_until(vertex.id % 5)
        elif vertex.id == 0:
            vertex.send(4, 1)
            vertex.send(3, 1)
        if vertex.id == 3:
            vertex.finish()

    def after_step(self, step):
        self.counts = [*getattr(self, "counts", []), step.active]
        step.wake_up_to(step.lowest_priority + self.lookahead)

    def summary(self):
        return dict(enumerate(self.counts))


def check_priorities_are_reached_in_order():
    graph = bulkstep.Graph.from_edges([0], [1], vertices=range(10))
    found = both_ways(graph, Alarms())
    assert found["woke_in"] == [1, 3, 4, 0, 2, 1, 3, 4, 5, 6]
    assert found["runs"] == [2, 2, 2, 1, 2, 2, 2, 2, 2, 2]
    assert both_ways(graph, Alarms(lookahead=1))["woke_in"] == [1, 1, 2, 0, 2, 1, 1, 2, 2, 3]
    assert both_ways(graph, Alarms(lookahead=np.inf))["woke_in"] == [1, 1, 1, 0, 2, 1, 1, 1, 1, 1]


class FirstNews(bulkstep.VertexProgram):
    """Each vertex keeps the least of the first messages that it gets, passes a number on, and finishes."""

    modulus: int
    offset: int = 0
    state = {"heard": np.int64, "hops": np.int64}
    message = bulkstep.Min(np.uint8)

    def compute(self, vertex, inbox, step):
        if vertex.has_messages or vertex.id % 40 == 0:
            vertex.state.heard, vertex.state.hops = inbox, step.number
            vertex.broadcast(self.offset + vertex.id % self.modulus)
            vertex.finish()
        vertex.vote_to_halt()


def check_every_strategy_serves_finished_vertices():
    """With the offset, some messages equal the identity, and so leave no trace in an inbox."""
    costs = {
        "push": {"PUSH_COST": 0, "HEAVY_PUSH": 1e9},
        "heavy push": {"PUSH_COST": 0, "HEAVY_PUSH": 0},
        "sweep": {"PUSH_COST": 1e9, "PULL_COST": 1e18},
        "pull": {"PUSH_COST": 1e9},
    }
    for undirected, (modulus, offset) in product([True, False], [(1, 0), (9, 0), (2, 254)]):
        graph = bulkstep.Graph.from_edges(*sample(7, 300, 600)[1:3], undirected=undirected)
        program = FirstNews(modulus=modulus, offset=offset)
        expected = bulkstep.run(graph, program, interpreted=True).to_arrow()  # which also reverses the edges
        for strategy, cost in costs.items():
            with (
                patch.multiple("bulkstep.bsp.messages.broadcasts", **cost),
                patch.object(Pull, "deliver", autospec=True, side_effect=Pull.deliver) as pull,
            ):
                assert bulkstep.run(graph, program).to_arrow() == expected
            assert pull.called == (strategy == "pull") or offset


class Offer(NamedTuple):
    price: np.float64
    seller: np.int64


class Cheapest(bulkstep.VertexProgram):
    state = {"seller": np.int64}
    message = bulkstep.Min(Offer)

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            vertex.broadcast(Offer(vertex.id % 3 * 1.0, vertex.id))
        vertex.state.seller = inbox.seller if vertex.has_messages else -1
        vertex.vote_to_halt()


def check_records_are_compared_field_by_field():
    edges = SAMPLES[4]
    sellers = [[source for source, target, _ in edges.edges() if target == v] for v in range(edges.n)]
    expected = [min(some, key=lambda seller: (seller % 3, seller), default=-1) for some in sellers]
    assert both_ways(edges.graph(), Cheapest())["seller"] == expected


def stop_and_resume(folder):
    graph = bulkstep.Graph.from_edges([0], [1], vertices=range(10))
    for supersteps in range(1, 7):
        options = {"checkpoint": Path(folder), "resume": True, "interpreted": supersteps % 2 == 0}
        with pytest.raises(bulkstep.UnfinishedError):
            bulkstep.run(graph, Alarms(), max_supersteps=supersteps, **options)
    resumed, unbroken = bulkstep.run(graph, Alarms(), **options), bulkstep.run(graph, Alarms())
    assert resumed.to_arrow() == unbroken.to_arrow()
    assert resumed.summary == unbroken.summary == dict(enumerate([10, 2, 1, 2, 2, 1, 1]))


def every_check(folder):
    for check in checks_in(globals()).values():
        check()
    stop_and_resume(folder)


@pytest.mark.slow
def test_on_one_rank(tmp_path):
    every_check(tmp_path)


def test_on_three_ranks(tmp_path, on_ranks):
    on_ranks(3, every_check, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("interpreted", [False, True])
def test_a_priority_is_a_number(interpreted):
    class Confused(bulkstep.VertexProgram):
        def compute(self, vertex, inbox, step):
            vertex.sleep_until(np.nan)

    with pytest.raises(bulkstep.ProgramError, match="not nan"):
        bulkstep.run(bulkstep.Graph.from_edges([0], [1]), Confused(), interpreted=interpreted)


@pytest.mark.parametrize("count", [1, 7, 8, 500, 5000])
def test_the_tree_of_priorities_against_a_plain_array(count):
    random = np.random.default_rng(count)
    priorities, plain = Priorities(count), np.full(count, np.inf)
    for _ in range(30):
        slots = random.permutation(count)[: random.integers(count + 1)]
        plain[slots] = random.choice([*range(20), np.inf, np.inf], len(slots))
        priorities.assign(slots, plain[slots])
        assert priorities.lowest == plain.min()
        frontier = Frontier(count)
        frontier.slots = slots[:0]
        priorities.wake_up_to(reached := random.choice([3.0, 9.0, np.inf]), frontier)
        assert np.array_equal(frontier.slots, np.flatnonzero((plain <= reached) & np.isfinite(plain)))
        plain[frontier.slots] = np.inf
        assert priorities.lowest == plain.min() and np.array_equal(priorities.by_slot, plain)
