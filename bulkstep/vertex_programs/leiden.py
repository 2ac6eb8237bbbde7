"""Communities of high modularity, by the Leiden method (Traag, Waltman and van Eck 2019). Direction is ignored.

Vertices *move* to the neighbouring community that raises the modularity most. Each community is then *refined* into
connected groups, and the graph is *contracted* to one vertex for each group. The same is done on that smaller graph,
until no group forms. Its vertices are then the communities, and so each is connected. One superstep does all of this,
starting from the communities of the superstep before.

The answer is the same on any number of ranks. A vertex moves in the *turn* that its id draws, and sees the communities
as they stood when the turn began. Weights are scaled to whole numbers, so that sums are exact in any order.
"""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from bulkstep.bsp import GraphPart, Groups, Max, Part, Step, VertexId, VertexProgram, hash64, kernel, prefetch

TURNS = 8  # The more there are, the less often two neighbours move at once, each unaware of the other.
MOST_SWEEPS = 20
MOST_SUPERSTEPS = 10
SWEEP_GAIN = 1e-4  # A sweep that adds less than this to the modularity is the last.
SUPERSTEP_GAIN = 1e-3  # So is such a superstep.
MANY_MOVES = 1 / 8  # of the vertices, in one sweep
WHOLE = 2.0**52  # Floats hold the whole numbers up to twice this.
GAIN_UNITS = 2.0**40  # Gains too are added up as whole numbers.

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


class Leiden(VertexProgram):
    revision = 2
    replaces = "Communities"

    resolution: float
    seed: int

    state = {"community": VertexId}
    aggregators = {"modularity": Max(np.float64), "communities": Max(np.int64)}
    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        edges = Edges(part.starts, part.targets, whole_weights(part))
        loops_count = 2 if part.undirected else 1  # The direction "both" lists a directed loop twice already.
        strengths = weigh_edges(edges, np.zeros(len(part.ids), np.uint32), loops_count)
        seed = int(hash64(self.seed, step.number))
        level = Level(part, edges, strengths, max(part.total(strengths.sum()), 1), self.resolution, seed)

        found = improved(level, part.state.community if step.number else level.own_ids)
        modularity = modularity_of(level, found, loops_count)
        if modularity >= step.previous.modularity:  # Moves that are made at once can do harm.
            part.state.community = smallest_members(part, found, level.own_ids)
        step.totals.modularity = max(modularity, step.previous.modularity)
        step.totals.communities = part.total(np.count_nonzero(part.state.community == level.own_ids))

    def after_step(self, step: Step) -> None:
        self.figures: dict[str, object] = {"communities": step.totals.communities, "modularity": step.totals.modularity}
        if step.totals.modularity < step.previous.modularity + SUPERSTEP_GAIN or step.number + 1 == MOST_SUPERSTEPS:
            step.halt()

    def summary(self) -> dict[str, object]:
        return self.figures


def improved(level: Level, communities: np.ndarray) -> np.ndarray:
    """Return better communities than those given, each labelled with a vertex id."""
    part = level.part
    found = moved(level, communities)
    communities, groups = own_labels(part, found), refined(level, found)
    del found
    if not part.total(np.count_nonzero(groups != level.own_ids)):
        return level.own_ids

    coarse, coarse_ids = part.contract(groups, level.edges.weights if len(level.edges.weights) else None)
    strengths = np.zeros(len(coarse))
    coarse.scatter(np.add, strengths, coarse_ids, level.strengths)
    coarse_communities = np.zeros(len(coarse), np.int64)
    coarse.scatter(np.maximum, coarse_communities, coarse_ids, smallest_members(part, communities, coarse_ids))
    assert coarse.weights is not None
    edges = Edges(coarse.starts, coarse.targets, coarse.weights)
    above = replace(level, part=coarse, edges=edges, strengths=strengths, seed=int(hash64(level.seed)))
    return coarse.gather(improved(above, coarse_communities), coarse_ids)


def moved(level: Level, communities: np.ndarray) -> Groups:
    """Each sweep gives a turn to the vertices that have seen a neighbour move since their last."""
    part = level.part
    groups = part.group(communities, level.strengths)
    no_fences = np.empty(0, np.uint32)
    due = np.flatnonzero(level.strengths)
    for sweep in range(MOST_SWEEPS):
        gain = moves = 0.0
        own_turns = np.full(len(part), 1, np.uint8)
        last_moves = np.zeros(len(part.ids), np.uint8)  # the last turn in which a neighbour moved, counted from 1
        for turn, slots in enumerate(turns(level, due, sweep), 1):
            movers, choices, gains = best_moves(level, slots, groups, no_fences)
            groups.move(movers, choices)
            gain += np.round(gains / level.total_strength * GAIN_UNITS).sum()
            moves += len(movers)
            own_turns[slots] = turn
            mark_neighbors(level.edges, movers, last_moves, turn)
        gain, moves = part.total([gain, moves])
        if gain < SWEEP_GAIN * GAIN_UNITS / 2:
            break
        if moves > MANY_MOVES * part.num_vertices:  # Without the groups that are now empty, the rest fit the cache.
            groups = part.group(own_labels(part, groups), level.strengths)
        ghosts = len(part) + np.flatnonzero(last_moves[len(part) :])
        part.scatter(np.maximum, last_moves[: len(part)], part.ids[ghosts], last_moves[ghosts])
        due = np.flatnonzero(last_moves[: len(part)] >= own_turns)
    return groups


def refined(level: Level, communities: Groups) -> np.ndarray:
    """Return connected groups inside the communities. A vertex that is still alone in its turn may join a neighbour's.

    A group is labelled with the id of its first member, which never leaves once it has been joined.
    """
    labels = level.own_ids.copy()
    for slots in turns(level, np.flatnonzero(level.strengths), MOST_SWEEPS):
        groups = level.part.group(labels, level.strengths)  # So many move that this is quicker than `groups.move`.
        alone = slots[groups.totals[groups.numbers[slots]] == level.strengths[slots]]
        movers, choices, _ = best_moves(level, alone, groups, communities.numbers)
        ids, chosen = level.own_ids[movers], groups.labels[choices]
        ghosts, chosen_by_ghosts = level.part.to_ghosts(movers, chosen)
        wishes = groups.labels.copy()
        wishes[groups.numbers[movers]], wishes[groups.numbers[ghosts]] = chosen, chosen_by_ghosts
        # A vertex cannot join one that is leaving in the same turn. Of two that chose each other, the first stays.
        is_joined = (wishes[choices] == chosen) | ((wishes[choices] == ids) & (chosen < ids))
        labels[movers[is_joined]] = chosen[is_joined]
    return labels


def own_labels(part: GraphPart, groups: Groups) -> np.ndarray:
    return groups.labels[groups.numbers[: len(part)]]


def turns(level: Level, slots: np.ndarray, sweep: int) -> list[np.ndarray]:
    """Deal the slots out at random. A turn that is empty on every rank is left out."""
    dealt, sizes = deal(slots, level.own_ids, u64(level.seed), sweep)
    return list(compress(np.split(dealt, sizes.cumsum()[:-1]), level.part.total(sizes)))


def best_moves(level: Level, slots: np.ndarray, groups: Groups, fences: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return those that gain by a move, their new groups and their gains. Each sees only neighbours in its fence."""
    price = level.resolution / level.total_strength
    if len(level.weights_into) < len(groups.totals):
        level.weights_into = np.zeros(len(groups.totals) * 5 // 4)
    known = groups.numbers, groups.labels, groups.totals, level.weights_into
    return choose_groups(level.edges, level.strengths, slots, *known, fences, price)


def smallest_members(part: GraphPart, labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return for each own vertex the smallest value among all the vertices with its label."""
    smallest = np.full(len(part), np.iinfo(np.int64).max)
    part.scatter(np.minimum, smallest, labels, values)
    return part.gather(smallest, labels)


def modularity_of(level: Level, communities: np.ndarray, loops_count: int) -> float:
    """Return the share of the weight that is inside communities, less the share that chance would put there."""
    part = level.part
    inner = weigh_edges(level.edges, part.group(communities, level.strengths).numbers, loops_count)
    totals = np.zeros(len(part))
    part.scatter(np.add, totals, communities, level.strengths)
    by_chance = part.total(np.round((totals / level.total_strength) ** 2 * WHOLE).sum()) / WHOLE
    return float(part.total(inner.sum()) / level.total_strength - level.resolution * by_chance)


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
def deal(slots: np.ndarray, ids: np.ndarray, seed: np.uint64, sweep: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the slots in order of the turn that each one's id draws, and the size of each turn."""
    drawn = np.empty(len(slots), np.uint8)
    sizes = np.zeros(TURNS, np.int64)
    for i, slot in enumerate(slots):
        drawn[i] = hash64(seed, sweep, ids[slot]) % u64(TURNS)
        sizes[drawn[i]] += 1
    dealt, cursors = np.empty_like(slots), sizes.cumsum() - sizes
    for i, slot in enumerate(slots):
        dealt[cursors[drawn[i]]] = slot
        cursors[drawn[i]] += 1
    return dealt, sizes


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


@kernel
def mark_neighbors(edges: Edges, slots: np.ndarray, marks: np.ndarray, mark: int) -> None:
    for slot in slots:
        for edge in range(u64(edges.starts[slot]), u64(edges.starts[slot + 1])):
            marks[edges.targets[edge]] = mark
