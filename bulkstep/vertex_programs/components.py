"""Connected components, ignoring direction. Each vertex is labelled with the smallest id in its component.

`PropagateLabels` is PEGASUS's HCC (Kang, Tsourakakis and Faloutsos 2009), and takes a superstep for each hop.
`HookAndJump` is FastSV (Zhang, Azad and Hu 2020), and takes about log n. In each superstep a vertex takes the lowest
label among its neighbours, hooks its old parent to that label, and jumps to its grandparent. examples/components.py is
that method in plain form. Here, all the vertices that one rank's edges connect act as a single vertex.
"""

import numpy as np

from bulkstep.bsp import Max, Min, Part, Step, Sum, Vertex, VertexId, VertexProgram
from bulkstep.vertex_programs.hooking import hook_and_jump
from bulkstep.vertex_programs.local_components import LocalComponents

FEW_GROUPS = 1 / 32  # of the vertices
LAST_PLAIN_SUPERSTEP = 3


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
        if not part.memory:
            part.memory["groups"] = LocalComponents(part)
        groups = part.memory["groups"]

        groups.take_lowest(labels_heard(part) if step.number else part.ids)
        ghosts, news = groups.hand_out(part.state.component)
        part.send(part.ids[ghosts], news)  # An edge is known only at its source, so its target has to be told.
        step.totals.unsettled += np.count_nonzero(groups.has_fallen)

        if is_worth_jumping(step):
            hook_and_jump(part, part.state.component, *groups.jumpers())

    def after_step(self, step: Step) -> None:
        if step.totals.unsettled == 0:  # Both ends of every edge had one label.
            step.halt()


def labels_heard(part: Part) -> np.ndarray:
    """Return each slot's label, ghosts included. An own slot takes a lower label if one was sent to it."""
    own = part.shared[: len(part)]
    np.minimum(own, part.inbox, out=own)
    return part.shared


def is_worth_jumping(step: Step) -> bool:
    """Small components settle within a few supersteps anyway. While many are left, jumps would be wasted work."""
    return step.number > LAST_PLAIN_SUPERSTEP or 0 < step.previous.unsettled < FEW_GROUPS * step.num_vertices


class ComponentSizes(VertexProgram):
    """Given each vertex's label, this counts the vertices of each component."""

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
