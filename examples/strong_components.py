"""Strongly connected components: phases that the master sets, and `send` against the edges' direction.

Each round spreads the smallest id forward. A vertex that keeps its own is a root, and those with its label that can
reach it are its component. They drop out, and the rest go round again (Orzan 2004).

bulkstep run examples/strong_components.py links.csv
"""

import numpy as np

from bulkstep import Min, Sum, VertexId, VertexProgram

RESET, FORWARD, ROOTS, BACKWARD = range(4)


class StrongComponents(VertexProgram):
    state = {"component": VertexId, "is_done": bool}
    message = Min(np.int64)
    aggregators = {"open": Sum(np.int64), "sent": Sum(np.int64)}

    phase = RESET

    def compute(self, vertex, inbox, step):
        vertex.vote_to_halt()
        if vertex.state.is_done:
            return
        step.totals.open += 1
        label = vertex.state.component
        if self.phase == RESET or (self.phase == FORWARD and inbox < label):
            vertex.state.component = min(inbox, vertex.id)
            vertex.broadcast(vertex.state.component)
            step.totals.sent += vertex.out_degree
        elif (self.phase == ROOTS and label == vertex.id) or (self.phase == BACKWARD and inbox == -label):
            vertex.state.is_done = True
            for neighbor in vertex.in_neighbors:
                vertex.send(neighbor, -label)  # its label is this one or larger, and Min must keep the largest
            step.totals.sent += vertex.in_degree

    def after_step(self, step):
        if self.phase == RESET and not step.totals.open:
            step.halt()
        elif self.phase in (RESET, ROOTS) or not step.totals.sent:
            self.phase = (self.phase + 1) % 4
            step.wake_all()

    def columns(self, state):
        return {"component": state.component}
