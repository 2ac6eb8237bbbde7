"""Guilt by association, by belief propagation (Pearl 1988): a field on each edge.

Each vertex is one of two kinds, and the two ends of an edge are alike with the chance `agreement`. The start values
give some vertices `evidence`, as the log of the odds. A vertex tells each neighbour what it believes from all but that
neighbour's own word, so it must remember who said what. The result is exact on a tree.

The graph must be undirected, without repeated edges or loops.

bulkstep run examples/belief_propagation.py friends.csv --undirected --start suspects.csv
"""

import math
from typing import NamedTuple

import numpy as np

from bulkstep import VertexProgram


class Word(NamedTuple):
    sender: int
    log_odds: float


class BeliefPropagation(VertexProgram):
    agreement: float = 0.6
    tolerance: float = 1e-9
    iterations: int = 100  # On a graph with cycles, the beliefs need not settle.

    state = {"evidence": np.float64, "log_odds": np.float64}
    edge_state = {"heard": np.float64, "told": np.float64}
    message = Word

    def compute(self, vertex, inbox, step):
        edges = vertex.out_edges
        for word in inbox:
            edges.heard[np.searchsorted(vertex.out_neighbors, word.sender)] = word.log_odds
        vertex.state.log_odds = vertex.state.evidence + edges.heard.sum()
        for i, neighbor in enumerate(vertex.out_neighbors):
            leaning = math.tanh((vertex.state.log_odds - edges.heard[i]) / 2)
            news = 2 * math.atanh((2 * self.agreement - 1) * leaning)
            if abs(news - edges.told[i]) > self.tolerance:
                edges.told[i] = news
                vertex.send(neighbor, Word(vertex.id, news))
        vertex.vote_to_halt()

    def after_step(self, step):
        if step.number == self.iterations:
            step.halt()

    def columns(self, state):
        return {"chance": (1 + np.tanh(state.log_odds / 2)) / 2}
