"""Connected components, ignoring direction. Each vertex is labelled with the smallest id in its component.

`PropagateLabels` is PEGASUS's HCC (Kang, Tsourakakis and Faloutsos 2009), and takes a superstep for each hop.
`HookAndJump` joins what it can inside each rank by union-find, then joins those groups by hooking and pointer
jumping (after FastSV: Zhang, Azad and Hu 2020), and takes about log n supersteps.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Max, Min, Part, Step, Sum, Vertex, VertexId, VertexProgram, kernel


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
        lowest = np.minimum(labels[: len(part)], part.inbox)
        if part.memory:
            groups, roots = part.memory["groups"], part.memory["roots"]
            lowest[roots] = np.minimum(lowest[roots], part.responses[roots])  # jump
        else:
            groups = join_locally(part.starts, part.targets, np.arange(len(part.ids), dtype=np.uint32))
            roots = np.flatnonzero(groups[: len(part)] == np.arange(len(part), dtype=np.uint32))
            part.memory.update(groups=groups, roots=roots)

        hooks = np.empty((2, len(labels)), np.int64)
        count = lower_labels(groups, labels, lowest, part.state.component, hooks)
        step.totals.unsettled += count
        if step.number > 0:  # before that, no vertex points at another
            part.send(*hooks[:, :count])
        part.request(lowest[roots], roots)

    def after_step(self, step: Step) -> None:
        if step.totals.unsettled == 0:  # both ends of every edge had one label
            step.halt()


class ComponentSizes(VertexProgram):
    """Starts from the labels. Each vertex is counted by the vertex that labels it, then asks that for the total."""

    revision = 1

    state = {"component": VertexId, "size": np.int64}
    message = Sum(np.int64)
    aggregators = {"components": Sum(np.int64), "largest": Max(np.int64)}
    shared = "size"

    def compute_partition(self, part: Part, step: Step) -> None:
        if step.number == 0:
            part.send(part.state.component, 1)
        elif step.number == 1:
            part.state.size = part.inbox
            part.request(part.state.component)
            step.totals.components, step.totals.largest = np.count_nonzero(part.inbox), part.inbox.max(initial=0)
        else:
            part.state.size = part.responses
            part.vote_to_halt()

    def after_step(self, step: Step) -> None:
        self.figures = {"components": step.previous.components, "largest": step.previous.largest}

    def summary(self) -> dict[str, Any]:
        return self.figures


@kernel
def join_locally(starts: np.ndarray, targets: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Union-find over one rank's edges. Returns the smallest slot of each slot's group.

    Slot 0 is a hub, so its group is usually the giant one. An edge that touches that group only marks its ends in
    a small array, and the marked slots are joined at the end (after Afforest: Sutton, Ben-Nun and Barak 2018).
    """

    def root(slot: np.uint32) -> np.uint32:
        while parents[slot] != slot:
            parents[slot] = parents[parents[slot]]  # halve the path on the way
            slot = parents[slot]
        return slot

    def join(a: np.uint32, b: np.uint32) -> None:
        a, b = root(a), root(b)
        parents[max(a, b)] = min(a, b)

    in_giant = np.zeros(len(parents) + 1, np.bool_)
    in_giant[0] = True
    for source in range(len(starts) - 1):
        edges = range(np.uint64(starts[source]), np.uint64(starts[source + 1]))
        for edge in edges:
            if in_giant[source] or in_giant[targets[edge]]:
                in_giant[source] = True
                break
            join(np.uint32(source), targets[edge])
        if in_giant[source]:
            for edge in edges:
                in_giant[targets[edge]] = True
    for slot in range(len(parents)):
        if in_giant[slot]:
            join(np.uint32(slot), np.uint32(0))
    for slot in range(len(parents)):
        parents[slot] = parents[parents[slot]]
    return parents


@kernel
def lower_labels(groups: np.ndarray, labels: np.ndarray, lowest: np.ndarray, own: np.ndarray, hooks: np.ndarray) -> int:
    """Set `own` to each own slot's group's lowest label, and list each (higher label, that one) to be hooked.

    `labels` are every slot's from before this superstep. `lowest` is the best that each own slot has heard of.
    """
    for slot in range(len(labels)):
        label = lowest[slot] if slot < len(lowest) else labels[slot]
        if label < lowest[groups[slot]]:
            lowest[groups[slot]] = label
    count = 0
    for slot in range(len(labels)):
        label = lowest[groups[slot]]
        if slot < len(own):
            own[slot] = label
        if label < labels[slot]:
            hooks[0, count], hooks[1, count] = labels[slot], label
            count += not (count and hooks[0, count - 1] == labels[slot] and hooks[1, count - 1] == label)  # no repeats
    return count
