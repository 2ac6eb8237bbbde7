"""Searches that count hops, from a batch of sources at once, each in one bit of the messages (Then et al. 2014)."""

from typing import Any

import numpy as np

from bulkstep.bsp import BitOr, Step, Sum, Vertex, count_bits
from bulkstep.vertex_programs.sampling import FromSample

WORDS = 8  # A message is then one cache line.
BATCH = 64 * WORDS


class ByHops(FromSample):
    """A superstep takes every search one hop further, and hands each vertex's new arrivals to `add_arrivals`."""

    state = {"weight": np.float64, "seen": (np.uint64, WORDS)}
    message = BitOr(np.uint64, WORDS)
    aggregators = {"sent": Sum(np.int64)}

    hops = 0

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        state = vertex.state
        if self.hops == 0:
            place = self.enrol(vertex, step)
            state.seen[:] = 0
            if self.first <= place < self.first + BATCH:
                inbox[(place - self.first) // 64] = np.uint64(1) << np.uint64(place % 64)
        for word in range(WORDS):
            inbox[word] &= ~state.seen[word]
            state.seen[word] |= inbox[word]
        if arrivals := count_bits(inbox):
            if self.hops:
                self.add_arrivals(state, arrivals)
            step.totals.sent += vertex.out_degree
            vertex.broadcast(inbox)
        vertex.vote_to_halt()

    def add_arrivals(self, state: Any, arrivals: int) -> None:
        """Record that the vertex is `self.hops` away from `arrivals` more of the sources."""
        raise NotImplementedError

    def after_step(self, step: Step) -> None:
        self.hops += 1
        if not step.totals.sent and self.start_next_batch(step, BATCH):
            self.hops = 0
