"""Trees in which each vertex points to its parent: their roots, and sums over their subtrees.

A rank's own vertices fall into *fragments*, which hang together without leaving the rank, and each is done in one pass.
Between the fragments' *tops*, pointers jump, so a tree that crosses the ranks n times takes about log n exchanges.
"""

import numpy as np

from bulkstep.bsp import Part, kernel
from bulkstep.vertex_programs.hooking import grandparents

NONE = -1


class RootedTrees:
    """The constructor and every method are exchanges. Arrays have an item for each own vertex."""

    def __init__(self, part: Part, parents: np.ndarray) -> None:
        """`parents` are ids, and a root has NONE."""
        self.part = part
        children = np.flatnonzero(parents != NONE)
        slots = part.slots_of(parents[children])
        is_own = (slots >= 0) & (slots < len(part))
        self.above = np.full(len(part), NONE)  # the parent's slot, within a fragment
        self.above[children[is_own]] = slots[is_own]
        self.tops, self.downwards = find_fragments(self.above)
        self.hanging = children[~is_own]  # the tops that are not roots
        self.their_parents = parents[self.hanging]
        self.next_tops = part.gather(part.ids[self.tops], self.their_parents)

    def roots(self) -> np.ndarray:
        roots, slots = self.part.ids[: len(self.part)].copy(), self.hanging
        roots[slots] = self.next_tops
        while self.part.total(len(slots)):
            before, roots[slots] = roots[slots], grandparents(self.part, roots, slots)
            slots = slots[roots[slots] != before]
        return roots[self.tops]

    def subtree_sums(self, values: np.ndarray) -> np.ndarray:
        """Return for each vertex the sum of its own value and those of all below it."""
        part, slots = self.part, self.hanging
        totals = add_upwards(values.copy(), self.above, self.downwards)
        ancestors = np.full(len(part), NONE)
        ancestors[slots] = self.next_tops
        while part.total(len(slots)):  # After k rounds, a top has the total of 2^k levels of fragments.
            part.scatter(np.add, totals, ancestors[slots], totals[slots])
            ancestors[slots] = grandparents(part, ancestors, slots)
            slots = slots[ancestors[slots] != NONE]
        sums = values.copy()
        part.scatter(np.add, sums, self.their_parents, totals[self.hanging])
        return add_upwards(sums, self.above, self.downwards)


@kernel
def find_fragments(above: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each slot's top, and the slots that are not tops, each after its parent."""
    tops = np.full(len(above), NONE)
    downwards, path = np.empty(len(above), np.uint32), np.empty(len(above), np.uint32)
    count = 0
    for start in range(len(above)):
        slot, length = start, 0
        while tops[slot] == NONE and above[slot] != NONE:
            path[length] = slot
            slot, length = above[slot], length + 1
        if tops[slot] == NONE:
            tops[slot] = slot
        for i in range(length - 1, -1, -1):
            tops[path[i]], downwards[count] = tops[slot], path[i]
            count += 1
    return tops, downwards[:count]


@kernel
def add_upwards(sums: np.ndarray, above: np.ndarray, downwards: np.ndarray) -> np.ndarray:
    for slot in downwards[::-1]:
        sums[above[slot]] += sums[slot]
    return sums
