"""Communities of high modularity, by the Leiden method (Traag, Waltman and van Eck 2019). Direction is ignored.

Vertices *move* to the neighbouring community that raises the modularity most. Each community is then *refined* into
connected groups, and the graph is *contracted* to one vertex for each group. The same is done on that smaller graph,
until no group forms. Its vertices are then the communities, and so each is connected. One superstep does all of this.

Before the next superstep, the vertices of each contraction move again, from the smallest back down to the graph (Rotta
and Noack 2011). That saves whole supersteps, but it may cut a community in two, so it gives a start and not an answer.

The answer is the same on any number of ranks. A vertex moves in the *turn* that its id draws, and sees the communities
as they stood when the turn began.
"""

from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp import GraphPart, Groups, Max, Part, Step, Sum, VertexId, VertexProgram, hash64, kernel
from bulkstep.vertex_programs.modularity import Edges, Level, best_moves, modularity_of, weigh_edges, whole_weights

TURNS = 8  # The more there are, the less often two neighbours move at once, each unaware of the other.
MOST_SWEEPS = 20
MOST_SUPERSTEPS = 10
SWEEP_GAIN = 1e-4  # A sweep that adds less than this to the modularity is the last.
SUPERSTEP_GAIN = 2e-4  # So is a superstep that adds less than this,
SUPERSTEP_SHARE = 1e-3  # plus this share of the modularity.
MANY_MOVES = 1 / 8  # of the vertices, in one sweep
GAIN_UNITS = 2.0**40  # Gains are added up as whole numbers, as weights are.

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


class Contraction(NamedTuple):
    fine: Level
    coarse: Level
    coarse_ids: np.ndarray  # for each own vertex of the fine level


class Leiden(VertexProgram):
    revision = 3
    replaces = "Communities"

    resolution: float
    seed: int

    state = {"community": VertexId, "start": VertexId}  # in the best answer so far, and in the next superstep
    aggregators = {"modularity": Max(np.float64), "communities": Max(np.int64), "unfinished": Sum(np.int64)}
    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        edges = Edges(part.starts, part.targets, whole_weights(part))
        loops_count = 2 if part.undirected else 1  # The direction "both" lists a directed loop twice already.
        strengths = weigh_edges(edges, np.zeros(len(part.ids), np.uint32), loops_count)
        seed = int(hash64(self.seed, step.number))
        level = Level(part, edges, strengths, max(part.total(strengths.sum()), 1), self.resolution, seed)

        start = part.state.start if step.number else level.own_ids
        contractions = contracted(level, start)
        smallest = contractions[-1].coarse if contractions else level
        found = carried_down(smallest.own_ids, contractions)
        modularity = modularity_of(level, found, loops_count)
        if modularity >= step.previous.modularity:  # Moves that are made at once can do harm.
            part.state.community = smallest_members(part, found, level.own_ids)
        step.totals.modularity = max(modularity, step.previous.modularity)
        step.totals.communities = part.total(np.count_nonzero(part.state.community == level.own_ids))

        gain = modularity - max(modularity_of(level, start, loops_count), step.previous.modularity)
        if gain >= SUPERSTEP_GAIN + SUPERSTEP_SHARE * abs(modularity) and step.number + 1 < MOST_SUPERSTEPS:
            step.totals.unfinished = 1
            part.state.start = carried_down(smallest.own_ids, contractions, with_moves=True)

    def after_step(self, step: Step) -> None:
        self.figures: dict[str, object] = {"communities": step.totals.communities, "modularity": step.totals.modularity}
        if not step.totals.unfinished:
            step.halt()

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"community": state.community}

    def summary(self) -> dict[str, object]:
        return self.figures


def contracted(level: Level, communities: np.ndarray) -> list[Contraction]:
    """Move, refine and contract until no group forms. The last vertices are better communities than those given."""
    part = level.part
    found = moved(level, communities)
    communities, groups = own_labels(part, found), refined(level, found)
    del found
    if not part.total(np.count_nonzero(groups != level.own_ids)):
        return []

    coarse, coarse_ids = part.contract(groups, level.edges.weights if len(level.edges.weights) else None)
    strengths = np.zeros(len(coarse))
    coarse.scatter(np.add, strengths, coarse_ids, level.strengths)
    coarse_communities = np.zeros(len(coarse), np.int64)
    coarse.scatter(np.maximum, coarse_communities, coarse_ids, smallest_members(part, communities, coarse_ids))
    assert coarse.weights is not None
    edges = Edges(coarse.starts, coarse.targets, coarse.weights)
    above = replace(level, part=coarse, edges=edges, strengths=strengths, seed=int(hash64(level.seed)))
    return [Contraction(level, above, coarse_ids), *contracted(above, coarse_communities)]


def carried_down(communities: np.ndarray, contractions: list[Contraction], with_moves: bool = False) -> np.ndarray:
    """Turn the communities of the smallest contraction into those of the graph. Each is labelled with a vertex id."""
    for fine, coarse, coarse_ids in reversed(contractions):
        communities = coarse.part.gather(communities, coarse_ids)
        if with_moves:
            communities = own_labels(fine.part, moved(fine, communities))
    return communities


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
    drawn = hash64(level.seed, sweep, level.own_ids[slots]).astype(np.uint8) % TURNS
    sizes = np.bincount(drawn, minlength=TURNS)
    dealt = np.split(slots[drawn.argsort(kind="stable")], sizes.cumsum()[:-1])
    return list(compress(dealt, level.part.total(sizes)))


def smallest_members(part: GraphPart, labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return for each own vertex the smallest value among all the vertices with its label."""
    smallest = np.full(len(part), np.iinfo(np.int64).max)
    part.scatter(np.minimum, smallest, labels, values)
    return part.gather(smallest, labels)


@kernel
def mark_neighbors(edges: Edges, slots: np.ndarray, marks: np.ndarray, mark: int) -> None:
    for slot in slots:
        for edge in range(u64(edges.starts[slot]), u64(edges.starts[slot + 1])):
            marks[edges.targets[edge]] = mark
