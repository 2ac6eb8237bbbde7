"""The blocked layout, and both ways of delivering broadcasts, against plain indexing."""

from collections import Counter
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest

import bulkstep
from bulkstep.comm.world import world
from bulkstep.graph.blocks import build_blocks
from bulkstep.graph.distinct import encode

RNG = np.random.default_rng(0)
SOURCES, TARGETS = (300 * RNG.random((2, 6000)) ** 3).astype(np.int64)
WEIGHTS = RNG.integers(0, 4, 6000).astype(float)


@pytest.mark.parametrize("spread", [1, 3, 2**50])
def test_encode_is_unique_with_inverse(spread):
    values = RNG.integers(-500, 500, 3000) * spread
    columns = [values[:1000].copy(), values[:0].copy(), values[1000:].copy()]
    distinct, inverse = np.unique(values, return_inverse=True)
    assert np.array_equal(encode(columns), distinct) and np.array_equal(np.concatenate(columns), inverse)


@pytest.mark.parametrize(("block", "piece"), [(1, 1), (8, 32), (1 << 16, 1 << 20)])
def test_blocks_hold_exactly_the_edges(block, piece):
    adjacency = bulkstep.Graph.from_edges(SOURCES, TARGETS, WEIGHTS).partition.out
    runs, targets, sources, weights = build_blocks(adjacency, block, piece, weighted=True)
    found = Counter(
        (
            run["block_start"] + sources[edge],
            run["tile_start"] + targets[run["bundle"] + i // run["length"]],
            weights[edge],
        )
        for run in runs
        for i, edge in enumerate(range(run["edge"], run["edge"] + run["bundles"] * run["length"]))
    )
    assert found == Counter(zip(*adjacency.rows.edges_from(range(adjacency.own_count)), strict=True))


class Shout(bulkstep.VertexProgram):
    """Every `stride`th vertex broadcasts once. Vertex 0's message is the combiner's identity."""

    stride: int
    state = {"heard": (np.float64, 3), "woke": np.bool_}
    message = bulkstep.Sum(np.float64, 3)

    def compute(self, vertex, inbox, step):
        if step.number == 0 and vertex.id % self.stride == 0:
            vertex.broadcast(np.arange(3.0) * vertex.id)
        if step.number == 1:
            vertex.state.heard, vertex.state.woke = inbox, vertex.has_messages
        vertex.vote_to_halt()

    def along_edge(self, message, weight):
        return message + weight - 1


def deliver_every_way():
    for weights in (np.ones(len(WEIGHTS)), WEIGHTS):
        graph = bulkstep.Graph.from_edges(
            SOURCES, TARGETS, WEIGHTS if weights is WEIGHTS else None, vertices=range(300)
        )
        ways = {"out": (SOURCES, TARGETS, weights), "in": (TARGETS, SOURCES, weights)}
        ways["both"] = [np.concatenate(pair) for pair in zip(*ways.values(), strict=True)]
        for direction, (senders, receivers, lengths) in ways.items():
            for stride, push_cost in product([1, 7, 1000], [0, 1e9]):
                program, used, heard = Shout(stride=stride), senders % stride == 0, np.zeros((300, 3))
                program.direction = direction
                np.add.at(heard, receivers[used], np.outer(senders[used], np.arange(3)) + lengths[used, None] - 1)
                with (
                    patch("bulkstep.bsp.messages.broadcasts.PUSH_COST", push_cost),
                    patch.multiple("bulkstep.graph.blocks", BLOCK_BYTES=512, PIECE_BYTES=1024),
                ):
                    found = bulkstep.run(graph, program).to_arrow().to_pydict()
                assert found["heard"] == heard.tolist()
                assert found["woke"] == np.isin(np.arange(300), receivers[used]).tolist()


def test_sweeping_and_pushing_deliver_the_same(on_ranks):
    deliver_every_way()
    on_ranks(3, deliver_every_way, round_bytes=2048)


class Listen(bulkstep.VertexProgram):
    """Below `silent_from`, whole words of vertices broadcast. From there on, every third one does not."""

    silent_from: int
    state = {"heard": np.int64}

    def compute(self, vertex, inbox, step):
        vertex.state.heard = inbox
        if vertex.id < self.silent_from or vertex.id % 3:
            vertex.broadcast(vertex.id)

    def after_step(self, step):
        if step.number == 1:
            step.halt()


def sweep_bundles_of_every_length():
    count = 30_000
    in_degrees = np.where(np.arange(count) < 24_000, np.arange(count) % 40, np.arange(count) % 50 == 0)
    targets = np.arange(count).repeat(in_degrees)
    sources = np.random.default_rng(0).integers(count, size=len(targets))
    graph = bulkstep.Graph.from_edges(sources, targets, vertices=range(count))
    used = (sources < count // 2) | (sources % 3 > 0)
    for combiner, function in [(bulkstep.Sum(np.int64), np.add), (bulkstep.BitOr(np.uint16), np.bitwise_or)]:
        program, heard = Listen(silent_from=count // 2), np.zeros(count, np.int64)
        program.message = combiner
        function.at(heard, targets[used], sources[used])
        assert bulkstep.run(graph, program).to_arrow()["heard"].to_pylist() == heard.tolist()
    assert set(graph.partition.blocks("out", 8, False).runs["length"]) == set(range(1, 17))


def test_bundles_of_every_length_are_combined_exactly(on_ranks):
    sweep_bundles_of_every_length()
    on_ranks(2, sweep_bundles_of_every_length)


class Greet(bulkstep.VertexProgram):
    state = {"count": np.int64}
    message = bulkstep.Sum(np.int64)

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            vertex.send(0, 1)
            vertex.broadcast(1)
        vertex.state.count = inbox
        vertex.vote_to_halt()


def greet_a_hub():
    result = bulkstep.run(bulkstep.Graph.from_edges(np.arange(1, 20_000), np.zeros(19_999, int)), Greet())
    assert result.top(1).to_pylist() == [{"vertex": 0, "count": 39_999}]
    assert sum(superstep.bytes_sent for superstep in result.history) < 2000  # three packets, and the barriers


def test_a_hub_gets_one_combined_message_from_each_rank(on_ranks):
    on_ranks(2, greet_a_hub)


class Scribble(bulkstep.VertexProgram):
    state = {"seen": np.float64}
    message = bulkstep.Sum(np.float64)

    def compute_partition(self, part, step):
        part.state.seen = part.inbox
        part.inbox += 1
        if step.number == 2:
            part.vote_to_halt()


def test_nothing_in_a_partition_s_inbox_carries_over():
    assert bulkstep.run(bulkstep.Graph.from_edges([1], [2]), Scribble()).to_arrow()["seen"].to_pylist() == [0, 0]


class Talk(bulkstep.VertexProgram):
    """Its supersteps sweep, push and send in turn. The master notes the rounds that have passed."""

    state = {"heard": np.float64}
    message = bulkstep.Sum(np.float64)

    def __init__(self):
        self.rounds = []

    def compute(self, vertex, inbox, step):
        vertex.state.heard += inbox
        if step.number % 3 == 0 or (step.number % 3 == 1 and vertex.id % 100 == 0):
            vertex.broadcast(1.0)
        elif step.number % 3 == 2 and vertex.id % 100 == 0:
            vertex.send(vertex.id // 2, 1.0)

    def after_step(self, step):
        self.rounds.append(world().rounds)
        if step.number == 6:
            step.halt()

    def summary(self):
        return {"rounds": np.diff(self.rounds)[3:].tolist()}  # the first sweep also lays the edges out


def count_rounds():
    sources, targets = np.random.default_rng(0).integers(0, 1000, (2, 8000))
    result = bulkstep.run(bulkstep.Graph.from_edges(sources, targets), Talk())
    assert result.summary["rounds"] == [3, 3, 4]
    assert sum(result.to_arrow()["heard"].to_pylist()) == 2 * (8000 + np.count_nonzero(sources % 100 == 0) + 10)


@pytest.mark.parametrize("ranks", [4, 16])
def test_the_rounds_of_a_superstep_do_not_depend_on_the_rank_count(ranks, on_ranks):
    on_ranks(ranks, count_rounds)
