"""One rank's slots, ghosts included, in the groups that its own edges connect. A group has one label."""

import numpy as np

from bulkstep.bsp import Part, kernel


class LocalComponents:
    def __init__(self, part: Part) -> None:
        self.ids = part.ids
        self.numbers = join_locally(part)  # each slot's group
        self.first_slots = number_groups(self.numbers)  # an own slot, since every ghost has an edge from one
        label_type: type[np.integer] = np.uint32 if part.num_vertices < 1 << 32 else np.int64  # to fit the cache
        self.labels = np.full(len(self.first_slots), part.num_vertices, label_type)  # above all ids, so each will fall
        self.heard = np.full(len(part.ids), part.num_vertices, label_type)  # each slot's label, as it was last known
        self.is_jumping = np.zeros(len(self.labels), bool)

    def take_lowest(self, labels: np.ndarray) -> None:
        """Give each group the lowest of its slots' labels."""
        self.old_labels = self.labels.copy()
        lower(self.labels, self.numbers, self.heard, labels)
        self.has_fallen = self.labels < self.old_labels

    def hand_out(self, own_labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the own slots the labels that have fallen. Return the ghosts to be told, and their new labels."""
        return relabel(self.labels, self.numbers, self.heard, self.has_fallen, own_labels)

    def jumpers(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a slot and the old label of each group that has fallen since the jumping began."""
        self.is_jumping |= self.has_fallen
        groups = np.flatnonzero(self.is_jumping)
        slots = self.first_slots[groups]
        return slots, np.minimum(self.old_labels[groups], self.ids[slots])


def join_locally(part: Part) -> np.ndarray:
    """Run union-find over one rank's edges. Return each slot's parent, which is a smaller slot or itself.

    Slot 0 is a hub, so its group is usually the giant one. An edge that touches that group only marks its ends in
    a small array, and the marked slots are joined at the end (after Afforest: Sutton, Ben-Nun and Barak 2018).
    """
    parents = np.arange(len(part.ids), dtype=np.uint32)
    in_giant = np.zeros(len(parents) + 1, np.bool_)
    in_giant[0] = True
    for slots in part.slot_batches():
        join_rows(part.starts, part.targets, slots.start, slots.stop, parents, in_giant)
    return parents


@kernel
def join_rows(
    starts: np.ndarray, targets: np.ndarray, first: int, stop: int, parents: np.ndarray, in_giant: np.ndarray
) -> None:
    def root(slot: np.uint32) -> np.uint32:
        while parents[slot] != slot:
            parents[slot] = parents[parents[slot]]  # The path is halved on the way.
            slot = parents[slot]
        return slot

    def join(a: np.uint32, b: np.uint32) -> None:
        a, b = root(a), root(b)
        parents[max(a, b)] = min(a, b)

    for source in range(np.uint64(first), np.uint64(stop)):
        edges = range(np.uint64(starts[source]), np.uint64(starts[source + np.uint64(1)]))
        for edge in edges:
            if in_giant[source] or in_giant[targets[edge]]:
                in_giant[source] = True
                break
            join(np.uint32(source), targets[edge])
        if in_giant[source]:
            for edge in edges:
                in_giant[targets[edge]] = True
    if stop == len(starts) - 1:
        for slot in range(len(parents)):
            if in_giant[slot]:
                join(np.uint32(slot), np.uint32(0))


@kernel
def number_groups(parents: np.ndarray) -> np.ndarray:
    """Replace each slot's parent by the number of its group. Return the first slot of each group."""
    first_slots = np.empty(len(parents), np.uint32)
    count = 0
    for slot in range(len(parents)):
        is_first = parents[slot] == slot
        first_slots[count] = slot
        parents[slot] = count if is_first else parents[parents[slot]]
        count += is_first
    return first_slots[:count]


@kernel
def lower(lowest: np.ndarray, groups: np.ndarray, heard: np.ndarray, labels: np.ndarray) -> None:
    """The groups lie far apart in memory, so a slot visits its group only if its label has fallen."""
    for slot in range(len(labels)):
        if labels[slot] < heard[slot]:
            heard[slot] = labels[slot]
            lowest[groups[slot]] = min(lowest[groups[slot]], labels[slot])


@kernel
def relabel(
    lowest: np.ndarray, groups: np.ndarray, heard: np.ndarray, has_fallen: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    for slot in range(len(own)):
        if has_fallen[groups[slot]]:
            own[slot] = heard[slot] = lowest[groups[slot]]
    ghosts = np.empty(len(heard) - len(own), np.uint32)
    news = np.empty(len(ghosts), np.int64)
    count = 0
    for slot in range(np.uint64(len(own)), np.uint64(len(heard))):
        if has_fallen[groups[slot]]:
            ghosts[count], news[count] = slot, lowest[groups[slot]]
            count += news[count] < heard[slot]
            heard[slot] = lowest[groups[slot]]
    return ghosts[:count], news[:count]
