"""PageRank: a combiner, two aggregators, and a master that decides when to stop.

bulkstep run examples/pagerank.py examples/links.csv --set damping=0.9
"""

import numpy as np

from bulkstep import Sum, VertexProgram


class PageRank(VertexProgram):
    damping: float = 0.85
    epsilon: float = 1e-8

    state = {"rank": np.float64}  # starts at zero; becomes the result's columns
    message = Sum(np.float64)  # the message type and its combiner
    aggregators = {"dangling": Sum(np.float64), "change": Sum(np.float64)}

    def compute(self, vertex, inbox, step):  # inbox: the combined messages, or the combiner's identity
        rank = share = 1 / step.num_vertices
        if step.number > 0:
            received = inbox + step.previous.dangling * share
            rank = (1 - self.damping) * share + self.damping * received
        step.totals.change += abs(rank - vertex.state.rank)
        vertex.state.rank = rank
        if vertex.out_degree:
            vertex.broadcast(rank / vertex.out_degree)
        else:
            step.totals.dangling += rank

    def after_step(self, step):  # Pregel's master: plain Python, sees the finished totals
        if step.totals.change < self.epsilon:
            step.halt()
