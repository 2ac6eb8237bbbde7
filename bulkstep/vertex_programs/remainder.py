"""What remains of one rank's part of a graph while `cores` removes its vertices, laid out to make that fast."""

import numpy as np

from bulkstep.bsp import Part, kernel, prefetch
from bulkstep.vertex_programs.hooking import connected_groups
from bulkstep.vertex_programs.neighbors import Neighbors

NO_DEGREE = np.iinfo(np.int64).max
IN_EVERY_ROW = np.uint32(2**32 - 1)

u64 = np.uint64


class Remainder:
    """Each own vertex's degree counts its standing neighbours. It falls when that degree is down to the level."""

    def __init__(self, part: Part, is_standing: np.ndarray) -> None:
        """Collective."""
        self.part = part
        own, ghosts = split_neighbors(part.starts, part.targets, part.with_ghosts(is_standing))
        self.degrees = np.diff(own.starts + ghosts.starts).astype(np.int32 if len(part.ids) < 1 << 31 else np.int64)
        self.rows = with_rows_of_ghosts(own, ghosts, len(part.ids))  # the own slots that each slot's fall affects
        self.standing = np.flatnonzero(is_standing).astype(np.uint32)  # It is sifted only as each level starts.
        self.standing_count = len(self.standing)
        self.queue = np.empty(len(part.ids), np.uint32)
        self.level = -1
        self.least_degree = NO_DEGREE  # as the level started

    def start_level(self, level: int) -> np.ndarray:
        """Return the own slots that have at most `level` neighbours left."""
        self.standing, falling, self.least_degree = sift(self.standing, self.degrees, self.level, level)
        self.level = level
        return falling

    def remove(self, falling: np.ndarray) -> np.ndarray:
        """Remove some slots, own or ghost, and each own slot that then falls too. Return all the own slots removed."""
        fallen = cascade(self.rows, falling, self.level, self.degrees, self.queue)
        self.standing_count -= len(fallen)
        return fallen

    def next_level(self, any_have_fallen: bool) -> int:
        """Return a level below which no own vertex falls. Levels are skipped only after one where none fell."""
        if not self.standing_count:
            return NO_DEGREE
        return self.level + 1 if any_have_fallen else self.least_degree

    def topple_chains(self, fallen_ghosts: np.ndarray) -> np.ndarray:
        """Collective. Return own slots that are sure to fall after those ghosts, however far away they are.

        A chain that crosses the ranks would lose only its ends in each round. But a vertex with one neighbour more than
        the level is *fragile*: it falls as soon as any neighbour does. So a connected fragile group falls whole.
        """
        part = self.part
        is_fragile = self.degrees == self.level + 1
        groups = connected_groups(part, is_fragile)
        has_fallen = np.zeros(len(part.ids), bool)
        has_fallen[fallen_ghosts] = True
        hit = self.rows.slots[has_fallen.repeat(np.diff(self.rows.starts))]
        is_falling = np.zeros(len(part), bool)
        part.scatter(np.maximum, is_falling, groups[hit[is_fragile[hit]]], True)
        falling = np.flatnonzero(part.gather(is_falling, groups)).astype(np.uint32)
        self.degrees[falling] = self.level
        return falling


@kernel
def split_neighbors(starts: np.ndarray, targets: np.ndarray, is_standing: np.ndarray) -> tuple[Neighbors, Neighbors]:
    """List each standing own slot's distinct standing neighbours: the own ones, and apart from those the ghosts.

    Splitting what `distinct_neighbors` gives would take another pass, and so up to a quarter more time for the cores.
    """
    own_count = len(starts) - 1
    own = Neighbors(np.zeros_like(starts), np.empty(len(targets) + 1, np.uint32))  # Untouched pages take no memory.
    ghosts = Neighbors(np.zeros_like(starts), np.empty(len(targets) + 1, np.uint32))
    seen_in = np.empty(len(is_standing), np.uint32)  # one more than the last row that had each slot
    for slot in range(len(seen_in)):
        seen_in[slot] = 0 if is_standing[slot] else IN_EVERY_ROW
    own_end = ghost_end = u64(0)
    for slot in range(own_count):
        if is_standing[slot]:
            row = seen_in[slot] = np.uint32(slot + 1)
            for edge in range(u64(starts[slot]), u64(starts[slot + 1])):
                target = own.slots[own_end] = ghosts.slots[ghost_end] = targets[edge]  # Writing both spares a branch.
                is_new = seen_in[target] < row
                seen_in[target] = max(seen_in[target], row)
                own_end += u64(is_new & (target < own_count))
                ghost_end += u64(is_new & (target >= own_count))
        own.starts[slot + 1], ghosts.starts[slot + 1] = own_end, ghost_end
    return own, ghosts


@kernel
def with_rows_of_ghosts(own: Neighbors, ghosts: Neighbors, slot_count: int) -> Neighbors:
    """In the room that follows the own rows, list for each ghost the own slots that have it as a neighbour."""
    own_count = len(own.starts) - 1
    cursors = np.zeros(slot_count + 2, np.int64)  # A row's cursor stands where its end will be.
    for ghost in ghosts.slots[: ghosts.starts[-1]]:
        cursors[ghost + u64(2)] += 1
    for slot in range(own_count + 1):
        cursors[slot] = cursors[slot + 1] = own.starts[slot]
    for slot in range(own_count + 2, len(cursors)):
        cursors[slot] += cursors[slot - 1]
    for slot in range(own_count):
        for i in range(u64(ghosts.starts[slot]), u64(ghosts.starts[slot + 1])):
            place = cursors[ghosts.slots[i] + u64(1)]
            cursors[ghosts.slots[i] + u64(1)] = place + 1
            own.slots[u64(place)] = slot
    return Neighbors(cursors[:-1], own.slots[: cursors[-1]])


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
def cascade(rows: Neighbors, falling: np.ndarray, level: int, degrees: np.ndarray, queue: np.ndarray) -> np.ndarray:
    """Take the falling slots, own or ghost, from their neighbours' degrees. Return all the own slots that fall."""
    starts, neighbors = rows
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
            neighbor = neighbors[edge]
            degree = degrees[neighbor] = degrees[neighbor] - 1
            if degree == level:
                queue[tail] = neighbor
                tail += 1
    return queue[:own_count]
