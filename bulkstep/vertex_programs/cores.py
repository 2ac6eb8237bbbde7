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
FALLEN = np.uint32(2**32 - 1)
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
        is_standing = part.with_ghosts(part.state.core == STANDING)
        self.standing = np.flatnonzero(is_standing[: len(part)])  # Those that have fallen leave it at the next level.
        self.standing_count = len(self.standing)
        self.rows = distinct_neighbors(part.starts, part.targets, is_standing, np.empty(len(part.targets), np.uint32))
        # An own vertex's entry counts its standing neighbours. A ghost's counts down the losses not yet reported.
        self.degrees: np.ndarray = np.zeros(len(part.ids), np.int32 if len(part.ids) < 1 << 31 else np.int64)
        self.degrees[: len(part)] = np.diff(self.rows[0])
        self.queue = np.empty(len(part.ids) + 1, np.uint32)
        self.level: int | None = None  # the one for which `falling` is known
        self.falling = self.standing[:0]
        self.least_degree = 0  # No vertex that stands after this level has fewer neighbours left.

    def peel(self, level: int) -> int:
        """Peel for one superstep. Return the next level at which a vertex of this rank may fall."""
        cores = self.part.state.core
        if level != self.level:
            self.level = level
            self.standing, self.falling, self.least_degree = sift(self.standing, cores, self.degrees, level)
        fallen, ghosts, losses = cascade(*self.rows, self.falling, level, self.degrees, cores, self.queue)
        slots, losses = self.part.to_owners(ghosts, losses)
        self.falling = take_losses(slots, losses, level, self.degrees)
        self.standing_count -= fallen
        if fallen or len(slots):
            self.least_degree = level + 1
        if not self.standing_count:
            return NO_DEGREE
        return level if len(self.falling) else self.least_degree

    def topple_groups(self, level: int) -> None:
        part, degrees = self.part, self.degrees[: len(self.part)]
        is_fragile = (part.state.core == STANDING) & (degrees <= level + 1)
        groups = connected_groups(part, is_fragile)
        is_falling = np.zeros(len(part), bool)
        part.scatter(np.maximum, is_falling, groups[is_fragile & (degrees <= level)], True)
        self.falling = np.flatnonzero(part.gather(is_falling, groups))
        self.level = level
        self.least_degree = level + 1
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
def distinct_neighbors(
    starts: np.ndarray, targets: np.ndarray, is_standing: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the edges between standing vertices, without repeats or loops. It fills `kept`."""
    kept_starts = np.zeros(len(starts), np.int64)
    seen_in = np.empty(len(is_standing), np.uint32)  # the last row that had each slot, or FALLEN
    for slot in range(len(seen_in)):
        seen_in[slot] = 0 if is_standing[slot] else FALLEN
    count = np.uint64(0)
    for slot in range(len(starts) - 1):
        if is_standing[slot]:
            row = seen_in[slot] = np.uint32(slot + 1)
            for edge in range(np.uint64(starts[slot]), np.uint64(starts[slot + 1])):
                target = kept[count] = targets[edge]
                count += np.uint64(seen_in[target] < row)
                seen_in[target] = max(seen_in[target], row)
        kept_starts[slot + 1] = count
    return kept_starts, kept


@kernel
def sift(slots: np.ndarray, cores: np.ndarray, degrees: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the slots that still stand, those of them that fall at this level, and their least degree."""
    falling = np.empty(len(slots), np.int64)
    standing_count = falling_count = 0
    least = NO_DEGREE
    for slot in slots:
        if cores[slot] == STANDING:
            slots[standing_count] = falling[falling_count] = slot
            standing_count += 1
            falling_count += degrees[slot] <= level
            least = min(least, degrees[slot])
    return slots[:standing_count], falling[:falling_count], least


@kernel
def cascade(
    starts: np.ndarray,
    targets: np.ndarray,
    falling: np.ndarray,
    level: int,
    degrees: np.ndarray,
    cores: np.ndarray,
    queue: np.ndarray,
) -> tuple[int, np.ndarray, np.ndarray]:
    """Peel the falling vertices, and the own ones that fall with them.

    Return their number, the ghosts that have lost neighbours, and those losses, which are negative.
    """
    head = ghost_count = 0
    tail = len(falling)
    for i in range(tail):
        queue[i] = falling[i]
    while head < tail:
        slot = queue[head]
        head += 1
        if slot >= len(cores):
            queue[ghost_count] = slot
            ghost_count += 1
            continue
        cores[slot] = level
        for edge in range(np.uint64(starts[slot]), np.uint64(starts[slot + 1])):
            target = queue[np.uint64(tail)] = targets[edge]
            degrees[target] -= 1
            tail += degrees[target] == (level if target < len(cores) else -1)
    ghosts = queue[:ghost_count]
    losses = np.empty(ghost_count, degrees.dtype)
    for i, ghost in enumerate(ghosts):
        losses[i], degrees[ghost] = degrees[ghost], 0
    return tail - ghost_count, ghosts, losses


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
