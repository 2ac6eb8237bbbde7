"""Guessing each vertex's class from a few known ones: vectors, an array parameter, and start values.

The start values give some vertices a `known` class, from 1 up. Each of the others takes the mean of its neighbours'
beliefs, again and again (Zhu and Ghahramani 2002).

bulkstep run examples/label_spreading.py friends.csv --start known.csv --set prior=0.7,0.2,0.1
"""

import numpy as np

from bulkstep import Sum, VertexProgram


class LabelSpreading(VertexProgram):
    prior: np.ndarray  # the chance of each class
    iterations: int = 20

    direction = "both"

    @property
    def state(self):
        return {"known": np.int64, "belief": (np.float64, len(self.prior))}

    @property
    def message(self):
        return Sum(np.float64, len(self.prior))

    def compute(self, vertex, inbox, step):
        if vertex.state.known:
            vertex.state.belief[vertex.state.known - 1] = 1
        elif vertex.has_messages:
            vertex.state.belief = inbox / inbox.sum()
        else:
            vertex.state.belief = self.prior
        vertex.broadcast(vertex.state.belief)

    def after_step(self, step):
        if step.number == self.iterations:
            step.halt()

    def columns(self, state):
        return {"confidence": state.belief.max(axis=1), "belief": state.belief}
