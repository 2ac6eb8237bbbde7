"""Communities by label propagation (Raghavan, Albert and Kumara 2007; LDBC Graphalytics' CDLP).

In each iteration, every vertex takes the commonest label among its neighbours, and the smallest if several tie.
"""

import numpy as np

from bulkstep.bsp import Step, Vertex, VertexId, VertexProgram


class Communities(VertexProgram):
    revision = 1

    iterations: int

    state = {"community": VertexId}
    message = np.int64
    direction = "both"

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        if step.number == 0:
            vertex.state.community = vertex.id
        elif vertex.has_messages:
            vertex.state.community = commonest(inbox)
        vertex.broadcast(vertex.state.community)

    def after_step(self, step: Step) -> None:
        if step.number >= self.iterations:
            step.halt()


def commonest(labels: np.ndarray) -> int:
    labels.sort()
    best = labels[0]
    most = 0
    start = 0
    for i in range(len(labels)):
        if labels[i] != labels[start]:
            start = i
        if i - start + 1 > most:
            best, most = labels[i], i - start + 1
    return best
