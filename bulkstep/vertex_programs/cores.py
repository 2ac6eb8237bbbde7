"""Core numbers: the largest k for which a vertex lies in a subgraph whose degrees are all k or more.

Vertices are peeled in order of the neighbours that they have left (Batagelj and Zaversnik 2003). A superstep peels one
level, k, in *rounds*: each rank peels all that it can of its vertices with at most k, and then tells the other ranks
which have fallen.

A chain that crosses the ranks would lose only its ends in each round. But a vertex with k + 1 neighbours left falls
as soon as one of them does, and so is *fragile*. When a level drags on, the connected groups of such vertices are
found by pointer jumping, and a group that loses a neighbour falls whole.
"""

import numpy as np

from bulkstep.bsp import Min, Part, Step, VertexProgram, kernel, prefetch
from bulkstep.vertex_programs.hooking import connected_groups

STANDING = -1
NO_DEGREE = np.iinfo(np.int64).max
FALLEN = np.uint32(2**32 - 1)
PATIENCE = 64  # A level's groups are found after this many rounds, and again each time that their number doubles.

u64 = np.uint64


class Cores(VertexProgram):
    revision = 1

    state = {"core": np.int64}
    aggregators = {"least_degree": Min(np.int64)}
    direction = "both"

    level = 0

    def compute_partition(self, part: Part, step: Step) -> None:
        if step.number == 0:
            part.state.core = STANDING
        if not part.memory:
            part.memory["peeling"] = Peeling(part)
        step.totals.least_degree = part.memory["peeling"].peel(self.level)

    def after_step(self, step: Step) -> None:
        step.report(f"cores up to {self.level:,} are known")
        if step.totals.least_degree == NO_DEGREE:
            step.halt()
        else:
            self.level = step.totals.least_degree

    def summary(self) -> dict[str, object]:
        return {"degeneracy": self.level}


class Peeling:
    """This holds one rank's vertices that still stand. All of it follows from the cores found so far."""

    def __init__(self, part: Part) -> None:
        self.part = part
        is_standing = part.with_ghosts(part.state.core == STANDING)
        self.standing = np.flatnonzero(is_standing[: len(part)]).astype(np.uint32)  # It is sifted at each level.
        self.standing_count = len(self.standing)
        self.degrees: np.ndarray = np.zeros(len(part), np.int32 if len(part.ids) < 1 << 31 else np.int64)
        self.rows = own_neighbors(part.starts, part.targets, is_standing, self.degrees)
        self.queue = np.empty(len(part.ids), np.uint32)
        self.last_level = -1

    def peel(self, level: int) -> int:
        """Peel all that falls at this level, and return the next level at which a vertex of this rank may fall."""
        part = self.part
        cores = self.part.state.core
        self.standing, falling, least_degree = sift(self.standing, self.degrees, self.last_level, level)
        self.last_level = level
        rounds = 0
        while part.total(len(fallen := cascade(*self.rows, falling, level, self.degrees, self.queue))):
            rounds += 1
            cores[fallen] = level
            self.standing_count -= len(fallen)
            falling, _ = part.to_ghosts(fallen, np.ones(len(fallen), bool))
            if rounds >= PATIENCE and rounds.bit_count() == 1:
                falling = np.append(falling, self.topple_groups(level, falling))
        if not self.standing_count:
            return NO_DEGREE
        return level + 1 if rounds else least_degree

    def topple_groups(self, level: int, fallen_ghosts: np.ndarray) -> np.ndarray:
        """Return the own slots of every group of fragile vertices that is about to lose a neighbour."""
        part = self.part
        is_fragile = self.degrees == level + 1
        groups = connected_groups(part, is_fragile)
        starts, neighbors = self.rows
        has_fallen = np.zeros(len(part.ids), bool)
        has_fallen[fallen_ghosts] = True
        hit = neighbors[has_fallen.repeat(np.diff(starts))]
        is_falling = np.zeros(len(part), bool)
        part.scatter(np.maximum, is_falling, groups[hit[is_fragile[hit]]], True)
        falling = np.flatnonzero(part.gather(is_falling, groups)).astype(np.uint32)
        self.degrees[falling] = level
        return falling


@kernel
def own_neighbors(
    starts: np.ndarray, targets: np.ndarray, is_standing: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a row for each slot, ghosts included, of its neighbours among the own slots. Fill in the `degrees`.

    Only edges between standing vertices count, and no repeat or loop.
    """
    own_count = len(degrees)
    row_starts = np.zeros(len(is_standing) + 1, np.int64)
    neighbors = np.empty(len(targets) + 1, np.uint32)
    ghosts = np.empty(len(targets) + 1, np.uint32)  # It lists each row's in turn. Untouched pages take no memory.
    seen_in = np.empty(len(is_standing), np.uint32)  # one more than the last row that had each slot
    for slot in range(len(seen_in)):
        seen_in[slot] = 0 if is_standing[slot] else FALLEN
    count = ghost_count = u64(0)
    for slot in range(own_count):
        if is_standing[slot]:
            row = seen_in[slot] = np.uint32(slot + 1)
            before = count + ghost_count
            for edge in range(u64(starts[slot]), u64(starts[slot + 1])):
                target = neighbors[count] = ghosts[ghost_count] = targets[edge]
                is_new = seen_in[target] < row
                seen_in[target] = max(seen_in[target], row)
                count += u64(is_new & (target < own_count))
                ghost_count += u64(is_new & (target >= own_count))
            degrees[slot] = count + ghost_count - before
        row_starts[slot + 1] = count

    cursors = np.zeros(len(is_standing), np.int64)
    for ghost in ghosts[:ghost_count]:
        cursors[ghost] += 1
    for ghost in range(own_count, len(is_standing)):
        row_starts[ghost + 1] = row_starts[ghost] + cursors[ghost]
        cursors[ghost] = row_starts[ghost]
    first = 0
    for slot in range(own_count):
        stop = first + degrees[slot] - (row_starts[slot + 1] - row_starts[slot])
        for i in range(u64(first), u64(stop)):
            prefetch(neighbors, cursors[ghosts[min(i + u64(32), ghost_count - u64(1))]])
            neighbors[u64(cursors[ghosts[i]])] = slot
            cursors[ghosts[i]] += 1
        first = stop
    return row_starts, neighbors[: row_starts[-1]]


@kernel
def sift(slots: np.ndarray, degrees: np.ndarray, last_level: int, level: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the slots that stand after the last level, those of them that fall at this one, and their least degree."""
    falling = np.empty_like(slots)
    standing_count = falling_count = 0
    least = NO_DEGREE
    for slot in slots:
        degree = degrees[slot]
        if degree > last_level:
            slots[u64(standing_count)] = slot
            standing_count += 1
            least = min(least, degree)
            if degree <= level:
                falling[falling_count] = slot
                falling_count += 1
    return slots[:standing_count], falling[:falling_count], least


@kernel
def cascade(
    starts: np.ndarray, neighbors: np.ndarray, falling: np.ndarray, level: int, degrees: np.ndarray, queue: np.ndarray
) -> np.ndarray:
    """Take the falling slots, own or ghost, from their neighbours' degrees. Return all the own slots that fall."""
    head = own_count = 0
    tail = len(falling)
    for i in range(tail):
        queue[i] = falling[i]
    while head < tail:
        slot = queue[own_count] = queue[head]
        own_count += slot < len(degrees)
        head += 1
        if head + 3 < tail:
            prefetch(starts, queue[head + 3])
            prefetch(neighbors, starts[queue[head + 1]])
        for edge in range(u64(starts[slot]), u64(starts[slot + 1])):
            degrees[neighbors[edge]] -= 1
            if degrees[neighbors[edge]] == level:
                queue[tail] = neighbors[edge]
                tail += 1
    return queue[:own_count]
