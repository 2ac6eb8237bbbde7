"""Radius and diameter: HADI (Kang, Tsourakakis, Appel, Faloutsos and Leskovec 2010).

After superstep h, a vertex's Flajolet-Martin sketches stand for the vertices that it reaches in h hops. The size of
that set is estimated from the number of bits set. Where every vertex can have a bit of its own, nothing is estimated.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import BitOr, Step, Sum, Vertex, VertexProgram

BITS = 32
EFFECTIVE = 0.9

u64 = np.uint64


class Radius(VertexProgram):
    revision = 1

    sketches: int = 64
    seed: int = 0
    exact: bool = False  # only where there are no more vertices than bits

    message = property(lambda self: BitOr(np.uint32, self.sketches))
    aggregators = {"new_pairs": Sum(np.float64), "grown": Sum(np.int64)}
    direction = "in"

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**parameters)
        self.sizes = np.arange(BITS * self.sketches + 1.0) if self.exact else estimated_sizes(self.sketches)
        self.pairs: list[float] = []
        # Each growth sets a bit, and few bits lie between 90% of a size and all of it. So only a vertex's last few
        # growths can hold its effective radius, and one pass is enough.
        bits_near_the_end = np.arange(len(self.sizes)) - self.sizes.searchsorted(EFFECTIVE * self.sizes)
        kept = (np.uint32, int(bits_near_the_end[self.sketches :].max()) + 2)
        self.state = {"radius": np.int64, "effective_radius": np.float64, "sketch": (np.uint32, self.sketches)}
        self.state |= {"growths": np.int64, "hops": kept, "bits": kept}

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        state, news = vertex.state, np.uint32(0)
        if step.number == 0:
            self.mark_self(inbox, vertex.id)
        for k in range(len(inbox)):
            news |= inbox[k] & ~state.sketch[k]
            state.sketch[k] |= inbox[k]
        if news:
            before, now = (state.growths - 1) % len(state.bits), state.growths % len(state.bits)
            state.hops[now], state.bits[now] = step.number, count_bits(state.sketch)
            step.totals.new_pairs += self.sizes[state.bits[now]] - self.sizes[state.bits[before]]
            step.totals.grown += 1
            state.growths += 1
            state.radius, state.effective_radius = step.number, self.effective_radius(state, now)
            vertex.broadcast(state.sketch)
        vertex.vote_to_halt()

    def mark_self(self, sketch: np.ndarray, vertex_id: int) -> None:
        if self.exact:
            sketch[vertex_id // BITS] = 1 << vertex_id % BITS
            return
        stream = mix(mix(u64(self.seed)) + u64(vertex_id))
        for k in range(len(sketch)):
            draw = mix(stream + u64(k)) | u64(1 << BITS - 1)
            sketch[k] = draw & (~draw + u64(1))  # its lowest set bit: bit j with probability 2^-(j+1)

    def effective_radius(self, state: Any, latest: int) -> float:
        goal, before = EFFECTIVE * self.sizes[state.bits[latest]], (latest - 1) % len(state.bits)
        while self.sizes[state.bits[before]] >= goal:
            latest, before = before, (before - 1) % len(state.bits)
        return crossing(state.hops[latest], self.sizes[state.bits[before]], self.sizes[state.bits[latest]], goal)

    def after_step(self, step: Step) -> None:
        if step.totals.grown:
            self.pairs.append(step.totals.new_pairs + (self.pairs[-1] if self.pairs else 0))

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"radius": state.radius, "effective_radius": state.effective_radius}

    def summary(self) -> dict[str, Any]:
        pairs = np.array(self.pairs or [0.0])
        hop, gains = int(pairs.searchsorted(EFFECTIVE * pairs[-1])), np.diff(pairs)
        estimates = ["effective_radius", "effective_diameter", "average_distance", "pairs_within_hops"]
        return {
            "diameter": len(pairs) - 1,
            "effective_diameter": float(crossing(hop, pairs[hop - 1], pairs[hop], EFFECTIVE * pairs[-1])),
            "average_distance": float(np.average(np.arange(1, len(pairs)), weights=gains)) if len(gains) else 0.0,
            "pairs_within_hops": [round(count) for count in self.pairs],
            "exact": self.exact,
            "estimates": [] if self.exact else estimates,
            "lower_bounds": [] if self.exact else ["radius", "diameter"],
        }


def estimated_sizes(sketches: int) -> np.ndarray:
    """For each number of bits set, the size of set that is expected to set so many. One vertex gives exactly 1."""
    sizes = 2 ** np.linspace(0, BITS + 6, 1 << 14)
    chances = 0.5 ** np.minimum(np.arange(1, BITS + 1), BITS - 1)
    expected_bits = sketches * -np.expm1(np.outer(sizes, np.log1p(-chances))).sum(axis=1)
    estimates = np.interp(np.arange(BITS * sketches + 1), expected_bits, sizes)
    estimates[:sketches], estimates[sketches] = 0, 1
    return estimates


def crossing(hop: int, before: float, after: float, goal: float) -> float:
    """Where a count that grows from `before` to `after` during `hop` passes `goal`."""
    return 0.0 if hop == 0 else hop - 1.0 + (goal - before) / (after - before)


def mix(word: np.uint64) -> np.uint64:
    """The SplitMix64 generator's output for this state."""
    word += u64(0x9E3779B97F4A7C15)
    word = (word ^ word >> u64(30)) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> u64(27)) * u64(0x94D049BB133111EB)
    return word ^ word >> u64(31)


def count_bits(sketch: np.ndarray) -> int:
    count = np.int64(0)
    for k in range(len(sketch)):
        word = np.int64(sketch[k])  # sum the bits in pairs, then fours, then bytes
        word -= word >> 1 & 0x55555555
        word = (word & 0x33333333) + (word >> 2 & 0x33333333)
        count += ((word + (word >> 4) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF
    return int(count)
