"""Whose turn it is to move, and when moving ends. This is the tuning of `local_moves`.

A *sweep* deals the vertices out into a few turns. A vertex moves in the turn that its id draws, and sees the groups as
they stood when that turn began. So the answer is the same on any number of ranks.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from bulkstep.bsp import Groups, hash64, kernel
from bulkstep.vertex_programs.modularity import Edges, Level, Moves

TURNS = 8  # The more there are, the less often two neighbours move at once, each unaware of the other.
MOST_SWEEPS = 20
SWEEP_GAIN = 1e-4  # A sweep that adds less than this to the modularity is the last.
GAIN_UNITS = 2.0**40  # Gains are added up as whole numbers, as weights are.
MANY_MOVES = 1 / 8  # of the vertices, in one sweep

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


def turns(level: Level, slots: np.ndarray, sweep: int) -> list[np.ndarray]:
    """Deal the slots out at random. A turn that is empty on every rank is left out."""
    dealt, ends = deal(slots, level.own_ids, np.uint64(level.seed), sweep)
    return list(compress(np.split(dealt, ends[:-1]), level.part.total(np.diff(ends, prepend=0))))


class Queue:
    """The queue holds the vertices that have seen a neighbour move since their last turn. At first it holds all."""

    def __init__(self, level: Level) -> None:
        self.level = level
        self.waiting = level.linked_slots

    def turns(self, sweep: int) -> Iterator[np.ndarray]:
        part = self.level.part
        self.gain = self.move_count = 0.0
        self.own_turns = np.full(len(part), 1, np.uint8)  # counted from 1
        self.last_moves = np.zeros(len(part.ids), np.uint8)  # the last turn in which a neighbour moved
        for turn, slots in enumerate(turns(self.level, self.waiting, sweep), 1):
            self.own_turns[slots] = self.turn = turn
            yield slots

    def add_neighbors(self, moves: Moves) -> None:
        mark_neighbors(self.level.edges, moves.slots, self.last_moves, self.turn)
        self.gain += np.round(moves.gains / self.level.total_strength * GAIN_UNITS).sum()
        self.move_count += len(moves.slots)

    def end_sweep(self) -> bool:
        """Tell whether this sweep gained enough for another to follow. If so, queue the vertices for the next sweep."""
        part = self.level.part
        self.gain, self.move_count = part.total([self.gain, self.move_count])
        if self.gain < SWEEP_GAIN * GAIN_UNITS / 2:
            return False
        own, ghosts = self.last_moves[: len(part)], len(part) + np.flatnonzero(self.last_moves[len(part) :])
        part.scatter(np.maximum, own, part.ids[ghosts], self.last_moves[ghosts])
        self.waiting = np.flatnonzero(own >= self.own_turns)
        return True

    def compacted(self, groups: Groups) -> Groups:
        """Drop the groups that many moves have emptied, so that the rest fit the cache."""
        if self.move_count > MANY_MOVES * self.level.part.num_vertices:
            return self.level.group(self.level.own_labels(groups))
        return groups


class Refinement:
    """These are groups that start as single vertices, of which most then move.

    Grouping them afresh for each turn is quicker than `Groups.move`. But it sends several times the bytes, and so is
    only done on one host.
    """

    def __init__(self, level: Level) -> None:
        self.level = level
        self.labels = level.own_ids.copy()
        self._groups: Groups | None = None

    @property
    def groups(self) -> Groups:
        self._groups = self._groups or self.level.group(self.labels)
        return self._groups

    def move(self, moves: Moves) -> None:
        self.labels[moves.slots] = self.groups.labels[moves.groups]
        if self.level.part.hosts == 1:
            self._groups = None
        else:
            self.groups.move(moves.slots, moves.groups)


@kernel
def deal(slots: np.ndarray, ids: np.ndarray, seed: np.uint64, sweep: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the slots in the order of the turns that their ids draw, and where each turn ends."""
    drawn, places = np.empty(len(slots), np.uint8), np.zeros(TURNS + 1, np.int64)
    for i in range(len(slots)):
        drawn[i] = hash64(seed, sweep, ids[slots[i]]) % u64(TURNS)
        places[drawn[i] + 1] += 1
    for turn in range(TURNS):
        places[turn + 1] += places[turn]
    dealt = np.empty(len(slots), np.int64)
    for i in range(len(slots)):
        dealt[places[drawn[i]]] = slots[i]
        places[drawn[i]] += 1
    return dealt, places[:TURNS]


@kernel
def mark_neighbors(edges: Edges, slots: np.ndarray, marks: np.ndarray, mark: int) -> None:
    for slot in slots:
        for edge in range(u64(edges.starts[slot]), u64(edges.starts[slot + 1])):
            marks[edges.targets[edge]] = mark
