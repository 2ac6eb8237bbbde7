"""Core numbers: the largest k for which a vertex lies in a subgraph whose degrees are all k or more.

Vertices are peeled in order of the neighbours that they have left (Batagelj and Zaversnik 2003). At level k, each rank
peels all that it can of its vertices with at most k, and then tells the other ranks what theirs have lost.

A chain that crosses the ranks would lose only its ends in each superstep. But a vertex with k + 1 neighbours left falls
as soon as one of them does. So when a level drags on, the connected groups of such vertices are found by pointer
jumping, and a group that has begun to fall falls whole.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Min, Part, Step, VertexProgram, kernel

STANDING = -1
NO_DEGREE = np.iinfo(np.int64).max
PATIENCE = 64  # A level's groups are found after this many supersteps, and again each time that their number doubles.


class Cores(VertexProgram):
    revision = 1

    state = {"core": np.int64}
    aggregators = {"least_degree": Min(np.int64)}
    direction = "both"

    level = 0
    supersteps_at_level = 0

    def compute_partition(self, part: Part, step: Step) -> None:
        if step.number == 0:
            part.state.core = STANDING
        if not part.memory:
            part.memory["peeling"] = Peeling(part)
        peeling = part.memory["peeling"]
        if self.supersteps_at_level >= PATIENCE and self.supersteps_at_level.bit_count() == 1:
            peeling.topple_groups(self.level)
        step.totals.least_degree = min(step.totals.least_degree, peeling.peel(self.level))

    def after_step(self, step: Step) -> None:
        self.supersteps_at_level += 1
        if step.totals.least_degree == NO_DEGREE:
            step.halt()
        elif step.totals.least_degree > self.level:
            self.level = int(step.totals.least_degree)
            self.supersteps_at_level = 0

    def summary(self) -> dict[str, Any]:
        return {"degeneracy": self.level}


class Peeling:
    """One rank's vertices that still stand. All of it follows from the cores found so far."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.rows = part.starts, part.targets
        is_standing = part.with_ghosts(part.state.core == STANDING)
        self.standing = np.flatnonzero(is_standing[: len(part)])
        # An own vertex's entry counts its standing neighbours. A ghost's counts down the losses not yet reported.
        self.degrees: np.ndarray = np.zeros(len(part.ids), np.int32 if len(part.ids) < 1 << 31 else np.int64)
        # It holds the last row in which each slot was seen, so that a repeated edge counts once and a loop not at all.
        self.seen_in = np.arange(len(part.ids), dtype=np.uint32)
        count_neighbors(self.rows, self.standing, is_standing, self.seen_in.copy(), self.degrees)
        self.queue = np.empty(len(part.ids), np.uint32)
        self.level: int | None = None  # the one for which `falling` is known
        self.falling = self.standing[:0]

    def peel(self, level: int) -> int:
        """Peel for one superstep. Return the level if more fall at it, and otherwise the least degree of those left."""
        part, degrees = self.part, self.degrees
        if level != self.level:
            self.level = level
            self.falling = self.standing[degrees[self.standing] <= level]
        count = cascade(self.rows, self.falling, level, self.seen_in, degrees, part.state.core, self.queue)
        ghosts = self.queue[:count][self.queue[:count] >= len(part)]
        slots, losses = part.to_owners(ghosts, degrees[ghosts])
        degrees[ghosts] = 0
        self.falling = take_losses(slots, losses, level, degrees)
        if len(self.falling):
            return level
        count, least = keep_standing(self.standing, part.state.core, degrees)
        self.standing = self.standing[:count]
        return least

    def topple_groups(self, level: int) -> None:
        part, degrees = self.part, self.degrees[: len(self.part)]
        is_fragile = (part.state.core == STANDING) & (degrees <= level + 1)
        groups = connected_groups(part, is_fragile)
        is_falling = np.zeros(len(part), bool)
        part.scatter(np.maximum, is_falling, groups[is_fragile & (degrees <= level)], True)
        self.falling = np.flatnonzero(part.gather(is_falling, groups))
        self.level = level
        degrees[self.falling] = level


def connected_groups(part: Part, is_member: np.ndarray) -> np.ndarray:
    """Label each member with the smallest id that it can reach through members, and each other vertex with its own."""
    lengths = np.diff(part.starts)
    sources = np.flatnonzero(is_member).repeat(lengths[is_member])
    targets = part.targets[is_member.repeat(lengths)]
    is_inside = part.with_ghosts(is_member)[targets]
    sources, targets = sources[is_inside], targets[is_inside]
    labels = part.ids[: len(part)]
    while True:
        lowest = labels.copy()
        np.minimum.at(lowest, sources, part.with_ghosts(labels)[targets])
        lowered = lowest < labels
        if part.total(lowered.sum()) == 0:
            return labels
        part.scatter(np.minimum, lowest, labels[lowered], lowest[lowered])  # hook
        labels = part.gather(lowest, lowest)  # jump


@kernel
def count_neighbors(
    rows: tuple[np.ndarray, np.ndarray],
    slots: np.ndarray,
    is_standing: np.ndarray,
    seen_in: np.ndarray,
    degrees: np.ndarray,
) -> None:
    starts, targets = rows
    for slot in slots:
        seen_in[slot], count = slot, 0
        for edge in range(np.uint64(starts[slot]), np.uint64(starts[slot + 1])):
            count += is_standing[targets[edge]] & (seen_in[targets[edge]] != slot)
            seen_in[targets[edge]] = slot
        degrees[slot] = count


@kernel
def cascade(
    rows: tuple[np.ndarray, np.ndarray],
    falling: np.ndarray,
    level: int,
    seen_in: np.ndarray,
    degrees: np.ndarray,
    cores: np.ndarray,
    queue: np.ndarray,
) -> int:
    """Peel the falling vertices, and the own ones that fall with them. Return the length of `queue`.

    The queue then lists those vertices, and the ghosts that have lost a neighbour.
    """
    starts, targets = rows
    head, tail = 0, len(falling)
    for i in range(tail):
        queue[i] = falling[i]
    while head < tail:
        slot = queue[head]
        head += 1
        if slot >= len(cores):
            continue
        cores[slot], seen_in[slot] = level, slot
        for edge in range(np.uint64(starts[slot]), np.uint64(starts[slot + 1])):
            target = targets[edge]
            is_new = seen_in[target] != slot
            seen_in[target] = slot
            degrees[target] -= is_new
            if is_new & (degrees[target] == (level if target < len(cores) else -1)):
                queue[tail] = target
                tail += 1
    return tail


@kernel
def take_losses(slots: np.ndarray, losses: np.ndarray, level: int, degrees: np.ndarray) -> np.ndarray:
    """Add the losses, which are negative, and return the slots that they bring down to the level."""
    falling = np.empty(len(slots), np.int64)
    count = 0
    for i, slot in enumerate(slots):
        falling[count] = slot
        count += degrees[slot] > level >= degrees[slot] + losses[i]
        degrees[slot] += losses[i]
    return falling[:count]


@kernel
def keep_standing(slots: np.ndarray, cores: np.ndarray, degrees: np.ndarray) -> tuple[int, int]:
    """Move the slots that still stand to the front, and return their count and their least degree."""
    count, least = 0, NO_DEGREE
    for slot in slots:
        if cores[slot] == STANDING:
            slots[count] = slot
            count += 1
            least = min(least, degrees[slot])
    return count, least
