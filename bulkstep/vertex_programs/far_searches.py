"""Searches from far vertices, which raise the lower bounds on every vertex's radius.

A vertex's radius is at least its hops to any other vertex, and the farthest is nearly always one of a few outliers.
To find them, each component first searches forwards from 64 random *probes*. The 64 vertices that are farthest from
all the probes then search backwards. Each is chosen near a different probe, so that they cover the graph's corners.
"""

import numpy as np

from bulkstep.bsp import BitOr, Part, Step, Vertex, VertexId, VertexProgram, count_bits, hash64, kernel

u64 = np.uint64


class ElectSources(VertexProgram):
    """Each vertex is a candidate for one of its `nearest` lanes. In each component, the most `total_hops` win a lane.

    If the start values are only the components, the winners are random.
    """

    revision = 1

    seed: int
    round: int

    state = {"component": VertexId, "nearest": u64, "total_hops": np.int64, "lane": u64}

    def compute_partition(self, part: Part, step: Step) -> None:
        state = part.state
        draws = hash64(self.seed, self.round, part.ids[: len(part)])
        lanes = one_bit_of(state.nearest, draws)
        # A clerk is the vertex that counts an election's ballots. If two elections share a clerk, only one is won.
        clerks = (hash64(self.round, state.component, lanes) % u64(part.num_vertices)).astype(np.int64)
        ballots = state.total_hops.astype(u64) << u64(24) | draws >> u64(40)
        best = np.zeros(len(part), u64)
        part.scatter(np.maximum, best, clerks, ballots)
        state.lane = np.where(ballots == part.gather(best, clerks), lanes, u64(0))
        part.vote_to_halt()


class Searches(VertexProgram):
    """Each elected source searches in a *lane*, which is its own bit of the messages (Then et al. 2014)."""

    revision = 1

    is_forward: bool

    state = {"lane": u64, "seen": u64, "nearest": u64, "total_hops": np.int64, "most_hops": np.int64}
    message = BitOr(u64)
    direction = property(lambda self: "out" if self.is_forward else "in")

    def compute(self, vertex: Vertex, inbox: np.uint64, step: Step) -> None:
        state = vertex.state
        lanes = state.lane if step.number == 0 else inbox & ~state.seen
        if lanes:
            if not state.seen:
                state.nearest = lanes
            state.seen |= lanes
            state.total_hops += step.number * count_bits(lanes)
            state.most_hops = step.number
            vertex.broadcast(lanes)
        vertex.vote_to_halt()


@kernel
def one_bit_of(masks: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Draw one of the bits that each mask has, or any bit if it has none."""
    bits = np.empty(len(masks), u64)
    for i in range(len(masks)):
        mask = masks[i] if masks[i] else ~u64(0)
        for _ in range(draws[i] % u64(count_bits(mask))):
            mask &= mask - u64(1)
        bits[i] = mask & ~(mask - u64(1))
    return bits
