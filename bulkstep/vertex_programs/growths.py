"""What follows from how the reached vertices grow hop by hop: the effective radius, and the graph's distances.

The effective radius is the hop at which a vertex reaches 90% of all that it will, which is known only at the end. But
each *growth* of its sketch sets a bit, and the last 10% of the vertices set only a few. So a vertex need remember only
its last few growths, which it keeps in a ring.
"""

from typing import Any

import numpy as np

EFFECTIVE = 0.9


def growth_fields(sizes: np.ndarray, least_bits: int) -> dict[str, Any]:
    """Return the state fields of the ring. `sizes` has the size of set for each number of bits."""
    bits_near_the_end = np.arange(len(sizes)) - sizes.searchsorted(EFFECTIVE * sizes)
    ring = (np.uint32, int(bits_near_the_end[least_bits:].max()) + 2)
    return {"growths": np.int64, "hops": ring, "bits": ring}


def record_growth(state: Any, hop: int, bits: int) -> int:
    """Record that a vertex's sketch has `bits` bits from this hop on. Return the number that it had before."""
    before, now = (state.growths - 1) % len(state.bits), state.growths % len(state.bits)
    state.hops[now], state.bits[now] = hop, bits
    state.growths += 1
    return state.bits[before]


def effective_radius(state: Any, sizes: np.ndarray) -> float:
    """Go back from a vertex's latest growth to the one that passed 90% of its present size."""
    growth, before = (state.growths - 1) % len(state.bits), (state.growths - 2) % len(state.bits)
    goal = EFFECTIVE * sizes[state.bits[growth]]
    while sizes[state.bits[before]] >= goal:
        growth, before = before, (before - 1) % len(state.bits)
    return crossing(state.hops[growth], sizes[state.bits[before]], sizes[state.bits[growth]], goal)


def distance_figures(pairs_within_hops: list[float], all_pairs: int | None) -> dict[str, object]:
    """Sum up a graph by its pairs within 0, 1, 2... hops. Where `all_pairs` is known, the counts end at that."""
    counts = [round(count) for count in pairs_within_hops]
    if all_pairs and all_pairs > counts[0]:
        earlier = counts[:-1] or counts  # The count for no hops always stays.
        counts = [min(count, all_pairs) for count in earlier] + [all_pairs]
    pairs = np.array(counts or [0], float)
    goal, gains = EFFECTIVE * pairs[-1], np.diff(pairs)
    hop = int(pairs.searchsorted(goal))
    return {
        "diameter": len(pairs) - 1,
        "effective_diameter": float(crossing(hop, pairs[hop - 1], pairs[hop], goal)),
        "average_distance": float(np.average(np.arange(1, len(pairs)), weights=gains)) if len(gains) else 0.0,
        "pairs_within_hops": counts,
    }


def crossing(hop: int, before: float, after: float, goal: float) -> float:
    """Return where a count that grows from `before` to `after` during `hop` passes `goal`."""
    return 0.0 if hop == 0 else hop - 1.0 + (goal - before) / (after - before)
