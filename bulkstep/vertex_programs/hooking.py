"""Hooking and jumping: how a label crosses a chain of n vertices in about log n rounds, and not in n.

A label is a *pointer* to a vertex, the *parent*, whose own label is a pointer too. A vertex whose label has fallen
*hooks* its old parent to the new label, and with it all the others that point there. It then *jumps* to its
grandparent, which halves the way to the end of the pointers (Shiloach and Vishkin 1982; FastSV: Zhang, Azad and Hu
2020).

These functions are exchanges, which all ranks call together. Their arrays have an item for each own vertex.
"""

import numpy as np

from bulkstep.bsp import Part

ID_BITS = 43  # A pointer ends in the id of a vertex. Any higher bits only change how pointers compare.
ID_MASK = (1 << ID_BITS) - 1


def grandparents(part: Part, pointers: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Return the pointers of the vertices that these slots point to."""
    return part.gather(pointers, pointers[slots] & ID_MASK)


def hook_and_jump(
    part: Part, labels: np.ndarray, slots: np.ndarray, old_labels: np.ndarray, parents: np.ndarray | None = None
) -> None:
    """Make one round for these slots. Their `parents` are their `old_labels`, unless others are given."""
    parents = old_labels if parents is None else parents
    has_fallen = labels[slots] < old_labels
    part.scatter(np.minimum, labels, parents[has_fallen], labels[slots[has_fallen]])
    labels[slots] = np.minimum(labels[slots], grandparents(part, labels, slots))


def connected_groups(part: Part, is_member: np.ndarray) -> np.ndarray:
    """Label each member with the smallest id that it can reach through members, and each other vertex with its own.

    The program's direction must be "both".
    """
    members, lengths = np.flatnonzero(is_member), np.diff(part.starts)
    sources, targets = members.repeat(lengths[members]), part.targets[is_member.repeat(lengths)]
    is_inside = part.with_ghosts(is_member)[targets]
    sources, targets = sources[is_inside], targets[is_inside]
    labels = part.ids[: len(part)].copy()
    while True:
        old_labels = labels[members]
        np.minimum.at(labels, sources, part.with_ghosts(labels)[targets])
        if not part.total(np.count_nonzero(labels[members] < old_labels)):
            return labels
        hook_and_jump(part, labels, members, old_labels)
