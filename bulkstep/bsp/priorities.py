"""The vertices that sleep until a priority is reached, as a tournament tree.

Each slot's priority is a leaf, and is infinite unless the vertex waits for one. Every other node holds the lowest of
its children. Unlike a heap, the tree never grows, and a vertex that wakes early leaves nothing stale behind.
"""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp.frontier import AWAKE, Flags, Frontier, mark
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, trailing_zeros

NO_PRIORITY = np.inf
PRIORITY_IS_NAN = "a priority must be a number, not nan"
_CHILDREN = 8  # of node i, from 8i + 1 on

u64 = np.uint64


class Tree(NamedTuple):
    nodes: np.ndarray
    first_leaf: int


class Priorities:
    def __init__(self, count: int) -> None:
        inner_count = count // (_CHILDREN - 1) + 1
        self.tree = Tree(np.full(_CHILDREN * inner_count + 1, NO_PRIORITY), inner_count)
        self.by_slot = self.tree.nodes[inner_count : inner_count + count]  # Only `assign` may change them.
        self._visited = np.empty(inner_count, np.uint32)

    @property
    def lowest(self) -> float:
        return self.tree.nodes.item(0)

    def assign(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        _assign(self.tree, slots.astype(np.uint32, copy=False), priorities)

    def wake_up_to(self, priority: float, frontier: Frontier) -> None:
        if self.lowest <= priority:
            _wake_up_to(*self.tree, priority, self._visited, *frontier.flags)


@inline
def set_priority(tree: Tree, slot: np.uint32, priority: float) -> None:
    nodes = tree.nodes
    if priority == nodes[0] == NO_PRIORITY:  # Nobody waits, so the leaf need not be fetched.
        return
    node = u64(tree.first_leaf) + u64(slot)
    while nodes[node] != priority:
        before = nodes[node]
        nodes[node] = priority
        if node == 0:
            break
        node = (node - u64(1)) // u64(_CHILDREN)
        if priority >= nodes[node]:
            if before != nodes[node]:  # Another child is the lowest, as it was.
                break
            priority = _lowest_child(nodes, node)


@inline
def _lowest_child(nodes: np.ndarray, node: np.uint64) -> float:
    lowest = NO_PRIORITY
    for child in range(u64(1), u64(_CHILDREN + 1)):
        lowest = min(lowest, nodes[node * u64(_CHILDREN) + child])
    return lowest


@kernel
def _assign(tree: Tree, slots: np.ndarray, priorities: np.ndarray) -> None:
    tree = borrow(tree)
    for i in range(len(slots)):
        set_priority(tree, slots[i], priorities[i])


@kernel
def _wake_up_to(
    nodes: np.ndarray, first_leaf: int, priority: float, visited: np.ndarray, words: np.ndarray, summary: np.ndarray
) -> None:
    """Go down to the leaves that are due and clear them. Then mend the nodes on the way, the lowest first."""
    flags = borrow(Flags(words, summary))
    visited[0] = 0
    done, count = 0, 1
    while done < count:
        first_child = u64(visited[done]) * u64(_CHILDREN) + u64(1)
        done += 1
        due = u64(0)
        for i in range(u64(_CHILDREN)):
            due |= u64((nodes[first_child + i] <= priority) & (nodes[first_child + i] != NO_PRIORITY)) << i
        while due:
            child: int = np.int64(first_child + trailing_zeros(due))  # type: ignore[assignment]
            due &= due - u64(1)
            if child < first_leaf:
                visited[count] = child
                count += 1
            else:
                nodes[child] = NO_PRIORITY
                mark(flags, AWAKE, child - first_leaf)
    for place in range(count - 1, -1, -1):
        nodes[visited[place]] = _lowest_child(nodes, u64(visited[place]))
