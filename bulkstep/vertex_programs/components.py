"""Connected components, ignoring direction. Each vertex is labelled with the smallest id in its component.

`PropagateLabels` is PEGASUS's HCC (Kang, Tsourakakis and Faloutsos 2009), and takes a superstep for each hop.
`HookAndJump` joins what it can inside each rank by union-find, and then passes labels between those groups. That
settles small components cheaply. Groups that go on changing also hook and jump (after FastSV: Zhang, Azad and Hu
2020), so that it takes about log n supersteps.
"""

import numpy as np

from bulkstep.bsp import Max, Min, Part, Step, Sum, Vertex, VertexId, VertexProgram, kernel

FEW_GROUPS = 1 / 32  # While fewer groups change than this share of a rank's vertices, jumping costs next to nothing.
LAST_PLAIN_SUPERSTEP = 3  # After it, every group that changes hooks and jumps.


class PropagateLabels(VertexProgram):
    revision = 1

    state = {"component": VertexId}
    message = Min(np.int64)
    direction = "both"

    def compute(self, vertex: Vertex, inbox: int, step: Step) -> None:
        if step.number == 0 or inbox < vertex.state.component:
            vertex.state.component = min(inbox, vertex.id)
            vertex.broadcast(vertex.state.component)
        vertex.vote_to_halt()


class HookAndJump(VertexProgram):
    """A label is a pointer to a vertex of the same component with a smaller id, or to the vertex itself."""

    revision = 1

    state = {"component": VertexId}
    message = Min(np.int64)
    aggregators = {"unsettled": Sum(np.int64)}
    shared = "component"

    def compute_partition(self, part: Part, step: Step) -> None:
        labels = part.shared if step.number else part.ids
        if groups := part.memory.get("groups"):
            before = groups.labels.copy()
            groups.listen(part, labels)
            has_changed = groups.labels < before
        else:
            groups = part.memory["groups"] = LocalComponents(part, labels, is_resumed=step.number > 0)
            before = groups.labels
            has_changed = np.ones(len(before), bool)
        changes = np.count_nonzero(has_changed)
        step.totals.unsettled += changes

        ghosts, news = relabel(groups.numbers, has_changed, groups.labels, labels, part.state.component)
        part.send(part.ids[ghosts], news)
        if step.number > LAST_PLAIN_SUPERSTEP or changes + len(ghosts) < FEW_GROUPS * len(part):
            part.send(labels[ghosts], news)  # hook
            part.send(before[has_changed], groups.labels[has_changed])
            groups.is_jumping |= has_changed
        groups.ask(part)  # jump

    def after_step(self, step: Step) -> None:
        if step.totals.unsettled == 0:  # Both ends of every edge had one label.
            step.halt()


class LocalComponents:
    """These are one rank's slots, grouped by its own edges. All the slots of a group have one label."""

    def __init__(self, part: Part, labels: np.ndarray, is_resumed: bool) -> None:
        self.numbers = join_locally(part)
        self.first_slots = number_groups(self.numbers)  # an own slot, since every ghost has an edge from one
        self.labels = labels[self.first_slots].astype(np.uint32 if part.num_vertices <= 1 << 32 else np.int64)
        lower(self.labels, self.numbers, labels)
        self.ghost_labels = labels[len(part) :]  # as they were last heard
        self.is_jumping = np.full(len(self.labels), is_resumed)
        self.asking = np.empty(0, np.int64)
        self.read_inbox(part)

    def listen(self, part: Part, labels: np.ndarray) -> None:
        """Take any lower label that a ghost has, that the group's label points to, or that a member was sent."""
        ghosts = len(part) + np.flatnonzero(labels[len(part) :] < self.ghost_labels)
        self.ghost_labels = labels[len(part) :]
        lower(self.labels, self.numbers[ghosts], labels[ghosts])
        lower(self.labels, self.asking.astype(np.uint32), part.responses[self.first_slots[self.asking]])
        self.read_inbox(part)

    def read_inbox(self, part: Part) -> None:
        receivers = np.flatnonzero(part.has_messages)
        lower(self.labels, self.numbers[receivers], part.inbox[receivers])

    def ask(self, part: Part) -> None:
        self.asking = np.flatnonzero(self.is_jumping)
        part.request(self.labels[self.asking], self.first_slots[self.asking])


class ComponentSizes(VertexProgram):
    """It starts from the labels, and counts the vertices that have each."""

    revision = 2

    state = {"component": VertexId, "size": np.int64}
    aggregators = {"components": Sum(np.int64), "largest": Max(np.int64)}

    def compute_partition(self, part: Part, step: Step) -> None:
        groups = part.group(part.state.component, np.ones(len(part), np.int64))
        part.state.size = groups.totals.take(groups.numbers[: len(part)])
        step.totals.components = np.count_nonzero(part.state.component == part.ids[: len(part)])
        step.totals.largest = groups.totals.max(initial=0)
        part.vote_to_halt()

    def after_step(self, step: Step) -> None:
        self.figures: dict[str, object] = {"components": step.totals.components, "largest": step.totals.largest}

    def summary(self) -> dict[str, object]:
        return self.figures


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
def lower(lowest: np.ndarray, groups: np.ndarray, labels: np.ndarray) -> None:
    for i in range(len(groups)):
        lowest[groups[i]] = min(lowest[groups[i]], labels[i])


@kernel
def relabel(
    groups: np.ndarray, has_changed: np.ndarray, lowest: np.ndarray, labels: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give `own` the new labels of the groups that have changed. Return the ghosts that need theirs, and those."""
    for slot in range(len(own)):
        if has_changed[groups[slot]]:
            own[slot] = lowest[groups[slot]]
    ghosts = np.empty(len(labels) - len(own), np.uint32)
    news = np.empty(len(ghosts), np.int64)
    count = 0
    for slot in range(len(own), len(labels)):
        if has_changed[groups[slot]]:
            ghosts[count], news[count] = slot, lowest[groups[slot]]
            count += news[count] < labels[slot]
    return ghosts[:count], news[:count]
