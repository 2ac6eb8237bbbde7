"""Hubs and authorities: a good hub links to good authorities, which good hubs link to (Kleinberg 1999).

The hub scores are the leading eigenvector of a symmetric matrix, which sends scores out along the edges and then back
against them. The authorities are the scores half way. examples/hits.py finds the same by plain power iteration.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Step, Vertex
from bulkstep.vertex_programs.lobpcg import BEST, LOBPCG, RESIDUAL


class HITS(LOBPCG):
    revision = 1

    state = LOBPCG.state | {"half_way": (np.float64, 3)}
    direction = "both"

    turns = 3

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        state, turn = vertex.state, step.number % self.turns
        if turn == 0:
            self.advance(state.half_way)
            vertex.broadcast(self.next_residual(vertex, step), direction="out")
        elif turn == 1:
            state.half_way[RESIDUAL] = inbox / self.scale
            vertex.broadcast(state.half_way[RESIDUAL], direction="in")
        else:
            self.add_inner_products(state, inbox / self.scale, step)

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"hub": abs(state.basis[:, BEST]), "authority": abs(state.half_way[:, BEST])}
