"""Modularity on a graph or a contraction of it: its value, and what each vertex would add to it by a move.

Weights are scaled to whole numbers, so that sums are exact in any order, and so the same on any number of ranks.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bulkstep.bsp import GraphPart, Groups, Part, kernel, prefetch

WHOLE = 2.0**52  # Floats hold the whole numbers up to twice this.

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


class Edges(NamedTuple):
    starts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray  # empty if all are 1


@dataclass
class Level:
    """This is the graph, or one of its contractions."""

    part: GraphPart
    edges: Edges
    strengths: np.ndarray  # the weight of each own vertex's edges, where a loop counts twice
    total_strength: float
    resolution: float
    seed: int
    weights_into: np.ndarray = field(default_factory=lambda: np.zeros(0))  # zeros for `choose_groups` to work in

    @property
    def own_ids(self) -> np.ndarray:
        return self.part.ids[: len(self.part)]


def modularity_of(level: Level, communities: np.ndarray, loops_count: int) -> float:
    """Return the share of the weight that is inside communities, less the share that chance would put there."""
    part = level.part
    inner = weigh_edges(level.edges, part.group(communities, level.strengths).numbers, loops_count)
    totals = np.zeros(len(part))
    part.scatter(np.add, totals, communities, level.strengths)
    by_chance = part.total(np.round((totals / level.total_strength) ** 2 * WHOLE).sum()) / WHOLE
    return float(part.total(inner.sum()) / level.total_strength - level.resolution * by_chance)


def best_moves(level: Level, slots: np.ndarray, groups: Groups, fences: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return those that gain by a move, their new groups and their gains. Each sees only neighbours in its fence."""
    price = level.resolution / level.total_strength
    if len(level.weights_into) < len(groups.totals):
        level.weights_into = np.zeros(len(groups.totals) * 5 // 4)
    known = groups.numbers, groups.labels, groups.totals, level.weights_into
    return choose_groups(level.edges, level.strengths, slots, *known, fences, price)


def whole_weights(part: Part) -> np.ndarray:
    """Return the weights, times the power of two that brings their total close below `WHOLE`, and rounded."""
    weights = np.empty(0)
    if part.weights is not None:
        exponents = np.arange(-1074, 1025)  # of all floats
        own_counts = np.bincount(np.frexp(part.weights)[1] - exponents[0], part.weights > 0, len(exponents))
        counts = part.total(own_counts.astype(np.int64))
        top = exponents[counts > 0].max(initial=exponents[0])
        bound = np.ldexp(counts.astype(np.float64), exponents - top).sum()  # on the total, over 2 ** top
        weights = np.ldexp(part.weights, np.frexp(WHOLE / 4 / max(bound, 1))[1] - top).round()
    weights.flags.writeable = False  # as a contraction's are, so that one compiled kernel serves both
    return weights


@kernel
def weigh_edges(edges: Edges, labels: np.ndarray, loops_count: int) -> np.ndarray:
    """Return for each own vertex the weight of its edges to the vertices with its own label."""
    sums = np.zeros(len(edges.starts) - 1)
    for slot in range(len(sums)):
        total = 0.0
        for edge in range(u64(edges.starts[slot]), u64(edges.starts[slot + 1])):
            target = edges.targets[edge]
            times = loops_count if target == slot else labels[target] == labels[slot]
            total += times * (edges.weights[edge] if len(edges.weights) else 1.0)
        sums[slot] = total
    return sums


@kernel
def choose_groups(
    edges: Edges,
    strengths: np.ndarray,
    slots: np.ndarray,
    numbers: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    weights_into: np.ndarray,
    fences: np.ndarray,
    price: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A group is worth the weight of the vertex's edges into it, less a price on the product of their strengths."""
    movers, choices, gains = np.empty_like(slots), np.empty(len(slots), np.uint32), np.empty(len(slots))
    mover_count = 0
    candidates = np.empty(len(totals) + 1, np.uint32)
    for i, slot in enumerate(slots):
        if i + 8 < len(slots):  # Their rows lie far apart, so each is fetched well before its time.
            prefetch(edges.starts, slots[i + 8])
            prefetch(edges.targets, edges.starts[slots[i + 4]])
            prefetch(edges.targets, edges.starts[slots[i + 4]] + 16)
        count = 0
        for edge in range(u64(edges.starts[slot]), u64(edges.starts[slot + 1])):
            target = edges.targets[edge]
            weight = edges.weights[edge] if len(edges.weights) else 1.0
            if target != slot and weight > 0 and (len(fences) == 0 or fences[target] == fences[slot]):
                group = numbers[target]
                before = weights_into[group]
                candidates[u64(count)] = group
                count += before == 0
                weights_into[group] = before + weight

        own = numbers[slot]
        staying = weights_into[own] - price * strengths[slot] * (totals[own] - strengths[slot])
        best, best_gain = own, 0.0
        for j in range(count):
            group = candidates[j]
            if group != own and weights_into[group] - staying >= best_gain:  # Few can win, so few totals are fetched.
                gain = weights_into[group] - price * strengths[slot] * totals[group] - staying
                if gain > best_gain or (gain == best_gain > 0 and labels[group] < labels[best]):
                    best, best_gain = group, gain
            weights_into[group] = 0
        movers[mover_count], choices[mover_count], gains[mover_count] = slot, best, best_gain
        mover_count += best != own
    return movers[:mover_count], choices[:mover_count], gains[:mover_count]
