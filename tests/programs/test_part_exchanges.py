"""What `compute_partition` can trade with other ranks within a superstep, against NumPy on the whole graph."""

from collections import Counter

import numpy as np
import pytest

import bulkstep
from bulkstep.comm.world import world

VERTICES = 60
SOURCES, TARGETS = (VERTICES * np.random.default_rng(0).random((2, 400)) ** 2).astype(int)
VALUES = np.random.default_rng(1).integers(1, 100, VERTICES)
LABELS = np.random.default_rng(2).integers(0, 9, VERTICES) * 7


def on_parts(function, **options):
    class Once(bulkstep.VertexProgram):
        def compute_partition(self, part, step):
            function(part)
            part.vote_to_halt()

    bulkstep.run(bulkstep.Graph.from_edges(SOURCES, TARGETS, vertices=np.arange(VERTICES), **options), Once())


def trade_values(part):
    own = part.ids[: len(part)]
    assert part.total(len(part)) == VERTICES
    assert part.most(world().rank / 2) == (world().size - 1) / 2
    assert part.total([len(part), 0.5])[0] == VERTICES
    assert part.with_ghosts(VALUES[own]).tolist() == VALUES[part.ids].tolist()
    assert part.gather(VALUES[own], LABELS[own]).tolist() == VALUES[LABELS[own]].tolist()
    slots = {vertex: slot for slot, vertex in enumerate(part.ids)}
    assert part.slots_of(np.arange(VERTICES)).tolist() == [slots.get(vertex, -1) for vertex in range(VERTICES)]

    for operation in (np.add, np.minimum, np.bitwise_or):
        expected, into = np.full(VERTICES, 50), np.full(len(part), 50)
        operation.at(expected, LABELS, VALUES)
        part.scatter(operation, into, LABELS[own], VALUES[own])
        assert into.tolist() == expected[own].tolist()

    def answer(slots, factors):
        return np.outer(VALUES[own[slots]] * factors, [1, part.total(len(slots))])

    answers = part.ask(LABELS[own], answer, own)
    assert answers.tolist() == np.outer(VALUES[LABELS[own]] * own, [1, VERTICES]).tolist()
    starts, ids, weights = part.sorted_rows()
    assert ids.tolist() == [target for vertex in own for target in sorted(TARGETS[vertex == SOURCES])]
    assert starts.tolist() == part.starts.tolist() and weights is None

    odd = np.flatnonzero(own % 2)
    slots, values = part.to_ghosts(odd, VALUES[own[odd]])
    expected = [(ghost, VALUES[ghost]) for ghost in sorted(part.ids[len(part) :]) if ghost % 2]
    assert sorted(zip(part.ids[slots], values, strict=True)) == expected

    groups = part.group(LABELS[own], VALUES[own])
    assert groups.labels[groups.numbers].tolist() == LABELS[part.ids].tolist()
    assert groups.totals.tolist() == np.bincount(LABELS, VALUES)[groups.labels].tolist()


def move_between_groups(part):
    """Each round, some vertices take the label of their largest target, so labels travel to ranks that lack them."""
    own, labels = part.ids[: len(part)], np.arange(VERTICES)
    guides = np.full(VERTICES, -1)
    np.maximum.at(guides, SOURCES, TARGETS)
    groups = part.group(own, VALUES[own])
    for turn in range(9):
        moves = (guides >= 0) & (np.arange(VERTICES) % 3 == turn % 3)
        slots = np.flatnonzero(moves[own])
        groups.move(slots, groups.numbers[part.slots_of(guides[own[slots]])])
        labels = np.where(moves, labels[guides], labels)
        assert groups.labels[groups.numbers].tolist() == labels[part.ids].tolist()
        assert len(set(groups.labels)) == len(groups.labels)
        assert groups.totals.tolist() == np.bincount(labels, VALUES, VERTICES)[groups.labels].tolist()


def fetch_rows(part):
    wanted, rows = part.ids % 3 > 0, {}
    for slots, starts, (ids,) in part.ghost_rows(part.starts, part.ids[part.targets], wanted=wanted):
        rows |= {part.ids[slot]: sorted(row) for slot, row in zip(slots, np.split(ids, starts[1:]), strict=False)}
        assert len(slots) < world().size, "a round of 24 bytes is filled by one row from each other rank"
    ghosts = set(part.ids[len(part) :][wanted[len(part) :]]) & set(SOURCES)
    assert rows == {ghost: sorted(TARGETS[ghost == SOURCES]) for ghost in ghosts}


def fetch_any_rows(part):
    asked = np.random.default_rng(world().rank).integers(VERTICES, size=9 * (world().rank != 1))
    rows = {}
    for places, starts, (ids,) in part.rows_of(asked, part.starts, part.ids[part.targets]):
        rows |= {place: sorted(row) for place, row in zip(places, np.split(ids, starts[1:]), strict=False)}
    assert rows == {place: sorted(TARGETS[id == SOURCES]) for place, id in enumerate(asked) if id in SOURCES}


def contract(part):
    own = part.ids[: len(part)]
    coarse, ids = part.contract(LABELS[own] - 20, np.full(len(part.targets), 0.5))
    new_ids = np.unique(LABELS, return_inverse=True)[1]
    assert ids.tolist() == new_ids[own].tolist()
    edges = zip(coarse.ids[: len(coarse)].repeat(np.diff(coarse.starts)), coarse.ids[coarse.targets], strict=True)
    expected = Counter(zip(new_ids[SOURCES], new_ids[TARGETS], strict=True))
    assert [expected[edge] / 2 for edge in edges] == coarse.weights.tolist()
    assert coarse.total(len(coarse.targets)) == len(expected)


def fail_between_exchanges(part):
    part.total(1)
    if 0 in part.ids[: len(part)]:
        raise ValueError("only here")
    part.total(2)


def skip_an_exchange(part):
    if 0 in part.ids[: len(part)]:
        part.total(1)


def check_exchanges(ranks):
    for function in (trade_values, move_between_groups, fetch_rows, fetch_any_rows, contract):
        on_parts(function)
        on_parts(function, partitioner=lambda vertices: vertices.ids * 0)
    mistakes = {
        "only here": fail_between_exchanges,
        "one for each": lambda part: part.with_ghosts(np.zeros(VERTICES + 1)),
        str(VERTICES): lambda part: part.gather(np.zeros(len(part)), [VERTICES]),
        "own slots": lambda part: part.to_ghosts(np.array([-1]), np.ones(1)),
        "group's number": lambda part: part.group(part.ids[: len(part)], np.ones(len(part))).move(
            np.zeros(1, int), np.full(1, VERTICES)
        ),
        "item for each id": lambda part: part.ask([0], np.add, np.ones(2)),
        "one for each slot": lambda part: part.ask([0], lambda slots: slots[1:]),
        "rising starts": lambda part: list(part.ghost_rows(part.starts + 1, part.targets)),
    }
    for message, function in (mistakes | ({"the same exchanges": skip_an_exchange} if ranks > 1 else {})).items():
        with pytest.raises(bulkstep.ProgramError, match=message):
            on_parts(function)


def test_exchanges_agree_with_numpy_and_a_mistake_never_hangs(on_ranks):
    check_exchanges(1)
    on_ranks(3, check_exchanges, 3, round_bytes=24, timeout=120)
