"""The vertices that sleep until a priority is reached, as a tournament tree.

Each slot's priority is a leaf, and is infinite unless the vertex waits for one. Every other node holds the lowest of
its children. Unlike a heap, the tree never grows, and a vertex that wakes early leaves nothing stale behind.
"""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp.frontier import AWAKE, Flags, Frontier, mark
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow

NO_PRIORITY = np.inf
PRIORITY_IS_NAN = "a priority must be a number, not nan"
_CHILDREN = 8  # of node i, from 8i + 1 on
_MOST_PENDING = _CHILDREN * 13  # in a search of the deepest tree that slots allow


class Tree(NamedTuple):
    nodes: np.ndarray
    first_leaf: int


class Priorities:
    def __init__(self, count: int) -> None:
        inner_count = count // (_CHILDREN - 1) + 1
        self.tree = Tree(np.full(_CHILDREN * inner_count + 1, NO_PRIORITY), inner_count)
        self.by_slot = self.tree.nodes[inner_count : inner_count + count]  # Only `assign` may change them.

    @property
    def lowest(self) -> float:
        return self.tree.nodes.item(0)

    def assign(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        _assign(self.tree, slots.astype(np.uint32, copy=False), priorities)

    def wake_up_to(self, priority: float, frontier: Frontier) -> None:
        """Each vertex keeps its priority until it runs, which gives it a new one or none."""
        if self.lowest <= priority:
            _wake_up_to(*self.tree, priority, *frontier.flags)


@inline
def set_priority(tree: Tree, slot: np.uint32, priority: float) -> None:
    nodes = tree.nodes
    node = np.uint64(tree.first_leaf) + np.uint64(slot)
    while nodes[node] != priority:
        before = nodes[node]
        nodes[node] = priority
        if node == 0:
            break
        node = (node - np.uint64(1)) // np.uint64(_CHILDREN)
        if priority >= nodes[node]:
            if before != nodes[node]:  # Another child is the lowest, as it was.
                break
            for child in range(1, _CHILDREN + 1):
                priority = min(priority, nodes[node * np.uint64(_CHILDREN) + np.uint64(child)])


@kernel
def _assign(tree: Tree, slots: np.ndarray, priorities: np.ndarray) -> None:
    tree = borrow(tree)
    for i in range(len(slots)):
        set_priority(tree, slots[i], priorities[i])


@kernel
def _wake_up_to(nodes: np.ndarray, first_leaf: int, priority: float, words: np.ndarray, summary: np.ndarray) -> None:
    flags = borrow(Flags(words, summary))
    pending = np.zeros(_MOST_PENDING, np.int64)
    count = 1
    while count:
        count -= 1
        node = pending[count]
        if node >= first_leaf:
            mark(flags, AWAKE, node - first_leaf)
            continue
        for child in range(node * _CHILDREN + _CHILDREN, node * _CHILDREN, -1):
            pending[count] = child
            count += (nodes[child] <= priority) & (nodes[child] != NO_PRIORITY)
