"""Harmonic centrality: the sum of 1/hops from every other vertex that reaches this one (Boldi and Vigna 2014).

A batch of sources searches at once, each in one bit of the messages (Then et al. 2014). On a large graph the sources
are a sample, and the sums are scaled up (Eppstein and Wang 2001).
"""

from typing import Any

import numpy as np

from bulkstep.bsp import BitOr, Step, Sum, Vertex, VertexProgram, count_bits
from bulkstep.vertex_programs.sampling import place_among, sample_weight

WORDS = 8  # A message is then one cache line.
BATCH = 64 * WORDS


class Harmonic(VertexProgram):
    revision = 1

    sources: np.ndarray  # sorted ids

    state = {"harmonic": np.float64, "weight": np.float64, "seen": (np.uint64, WORDS)}
    message = BitOr(np.uint64, WORDS)
    aggregators = {"sent": Sum(np.int64)}

    first = 0  # the position of this batch among the sources
    hops = 0

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        state = vertex.state
        if self.hops == 0:
            place = place_among(self.sources, vertex.id)
            state.weight = sample_weight(step.num_vertices, len(self.sources), place >= 0)
            state.seen[:] = 0
            if self.first <= place < self.first + BATCH:
                inbox[(place - self.first) // 64] = np.uint64(1) << np.uint64(place % 64)
        for word in range(WORDS):
            inbox[word] &= ~state.seen[word]
            state.seen[word] |= inbox[word]
        arrivals = count_bits(inbox)
        if arrivals:
            state.harmonic += arrivals / self.hops if self.hops else 0.0
            step.totals.sent += vertex.out_degree
            vertex.broadcast(inbox)
        vertex.vote_to_halt()

    def after_step(self, step: Step) -> None:
        self.hops += 1
        if not step.totals.sent and self.first + BATCH < len(self.sources):
            self.first += BATCH
            self.hops = 0
            step.wake_all()

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"harmonic": state.harmonic * state.weight}
