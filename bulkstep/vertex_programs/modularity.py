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

    @property
    def linked_slots(self) -> np.ndarray:
        """These are the own vertices whose edges have any weight. Moving any other would not change the modularity."""
        return np.flatnonzero(self.strengths)

    def group(self, labels: np.ndarray) -> Groups:
        """Group the vertices by their labels. A group's total is its strength."""
        return self.part.group(labels, self.strengths)

    def own_labels(self, groups: Groups) -> np.ndarray:
        return groups.labels[groups.numbers[: len(self.part)]]


class Moves(NamedTuple):
    slots: np.ndarray
    groups: np.ndarray  # the number of the group that each slot moves to
    gains: np.ndarray

    def where(self, is_kept: np.ndarray) -> "Moves":
        return Moves(self.slots[is_kept], self.groups[is_kept], self.gains[is_kept])


class Choices(NamedTuple):
    """These are the arrays of some `Groups`, as a kernel can take them."""

    numbers: np.ndarray
    labels: np.ndarray
    totals: np.ndarray
    fences: np.ndarray  # Unless this is empty, a slot sees only the neighbours with the same fence as its own.


def modularity_of(level: Level, communities: np.ndarray, loops_count: int) -> float:
    """Return the share of the weight that is inside communities, less the share that chance would put there."""
    part = level.part
    inner = weigh_edges(level.edges, level.group(communities).numbers, loops_count)
    totals = np.zeros(len(part))
    part.scatter(np.add, totals, communities, level.strengths)
    by_chance = part.total(np.round((totals / level.total_strength) ** 2 * WHOLE).sum()) / WHOLE
    return float(part.total(inner.sum()) / level.total_strength - level.resolution * by_chance)


def best_moves(level: Level, slots: np.ndarray, groups: Groups, within: Groups | None = None) -> Moves:
    """Return the best move of each slot that can gain by moving. With `within`, it must stay in its group there."""
    if len(level.weights_into) < len(groups.totals):
        level.weights_into = np.zeros(len(groups.totals) * 5 // 4)
    fences = np.empty(0, np.uint32) if within is None else within.numbers
    choices = Choices(groups.numbers, groups.labels, groups.totals, fences)
    price = level.resolution / level.total_strength
    return Moves(*choose_groups(level.edges, level.strengths, slots, choices, price, level.weights_into))


def whole_weights(part: Part) -> np.ndarray:
    """Scale the weights by the power of two that brings their total close below `WHOLE`, and round them."""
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
    edges: Edges, strengths: np.ndarray, slots: np.ndarray, groups: Choices, price: float, weights_into: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A group is worth the weight of the vertex's edges into it, less a price on the product of their strengths."""
    numbers, labels, totals, fences = groups
    candidates = np.empty(len(labels) + 1, np.uint32)

    def list_candidates(slot: int) -> int:
        """List the groups of its neighbours, add up its `weights_into` each, and return their count."""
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
        return count

    def best_candidate(slot: int, count: int) -> tuple[np.uint32, float]:
        """Return the group that is worth most, and its gain over staying. Leave `weights_into` all zero."""
        own = numbers[slot]
        staying = weights_into[own] - price * strengths[slot] * (totals[own] - strengths[slot])
        best, best_gain = own, 0.0
        for i in range(count):
            group = candidates[i]
            if group != own and weights_into[group] - staying >= best_gain:  # Few can win, so few totals are read.
                gain = weights_into[group] - price * strengths[slot] * totals[group] - staying
                if gain > best_gain or (gain == best_gain > 0 and labels[group] < labels[best]):
                    best, best_gain = group, gain
            weights_into[group] = 0
        return best, best_gain

    def fetch_ahead(place: int) -> None:
        """The rows of one turn lie far apart, so each is fetched well before its time."""
        if place + 8 < len(slots):
            prefetch(edges.starts, slots[place + 8])
            prefetch(edges.targets, edges.starts[slots[place + 4]])
            prefetch(edges.targets, edges.starts[slots[place + 4]] + 16)

    movers, choices, gains = np.empty_like(slots), np.empty(len(slots), np.uint32), np.empty(len(slots))
    moved = 0
    for place, slot in enumerate(slots):
        fetch_ahead(place)
        best, gain = best_candidate(slot, list_candidates(slot))
        movers[moved], choices[moved], gains[moved] = slot, best, gain
        moved += best != numbers[slot]
    return movers[:moved], choices[:moved], gains[:moved]
