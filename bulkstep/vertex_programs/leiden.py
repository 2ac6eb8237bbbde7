"""Communities of high modularity, by the Leiden method (Traag, Waltman and van Eck 2019). Direction is ignored.

Vertices *move* to the neighbouring community that raises the modularity most. Each community is then *refined* into
connected groups, and the graph is *contracted* to one vertex for each group. The same is done on that smaller graph,
until no group forms. Its vertices are then the communities, and so each is connected. All this is one *pass*.

Before the next pass, the vertices of each contraction move again, from the smallest back down to the graph (Rotta
and Noack 2011). That saves whole passes, but it may cut a community in two, so it gives a start and not an answer.

`local_moves` has the moving and the refining. A superstep ends between two levels, where the marks of `Hierarchy` can
save the run. The answer is the same on any number of ranks.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Max, Part, Step, Sum, VertexId, VertexProgram, hash64
from bulkstep.vertex_programs.hierarchy import Hierarchy, smallest_members
from bulkstep.vertex_programs.local_moves import move_vertices, refine
from bulkstep.vertex_programs.modularity import Edges, Level, modularity_of, weigh_edges, whole_weights

MOST_PASSES = 10
PASS_GAIN = 2e-4  # A pass is the last if it gains less than PASS_GAIN + PASS_SHARE * modularity.
PASS_SHARE = 1e-3
# Saving the marks costs about as much as this many edges for each vertex, so smaller levels share a superstep.
SUPERSTEP_EDGES = 2


class Leiden(VertexProgram):
    revision = 3
    replaces = "Communities"

    resolution: float
    seed: int
    has_start: bool | None = None  # Otherwise each vertex starts as a community of its own.

    state = {"community": VertexId, "start": VertexId, "mark": np.int64}  # the best so far, and this pass's first
    aggregators = {
        "modularity": Max(np.float64),
        "communities": Max(np.int64),
        "unfinished": Sum(np.int64),
        "depth": Max(np.int64),
        "descending": Max(np.int64),
    }
    direction = "both"

    depth = 0  # of the level in hand, which is 0 between two passes
    is_descending = False
    midway_supersteps = 0  # the supersteps that ended within a pass

    def compute_partition(self, part: Part, step: Step) -> None:
        passes = step.number - self.midway_supersteps
        hierarchy = part.memory.pop("hierarchy", None) or self.first_hierarchy(part, passes)
        step.totals.modularity, step.totals.communities = step.previous.modularity, step.previous.communities
        is_descending = self.is_descending
        edges = 0
        while edges < SUPERSTEP_EDGES * part.num_vertices or not edges:
            if is_descending:
                descend(hierarchy)
            elif not ascend(hierarchy):
                if not self.has_gained(hierarchy, part, step) or passes + 1 == MOST_PASSES:
                    return
                is_descending = True
            if is_descending and hierarchy.depth == 0:
                part.state.start = hierarchy.communities
                break
            larger = hierarchy.top if is_descending else hierarchy.contractions[-1].fine
            edges += part.total(len(larger.edges.targets))
        else:
            hierarchy.save(part.state.mark)
            part.memory["hierarchy"] = hierarchy
        step.totals.unfinished, step.totals.depth, step.totals.descending = 1, hierarchy.depth, is_descending

    def first_hierarchy(self, part: Part, passes: int) -> Hierarchy:
        """Begin a pass or, in a resumed run, go on with it."""
        edges = Edges(part.starts, part.targets, whole_weights(part))
        strengths = weigh_edges(edges, np.zeros(len(part.ids), np.uint32), loops_count(part))
        seed = int(hash64(self.seed, passes))
        graph = Level(part, edges, strengths, max(part.total(strengths.sum()), 1), self.resolution, seed)
        if self.depth:
            return Hierarchy.from_marks(graph, part.state.mark, self.depth)
        if not passes and not self.has_start:
            part.state.start = graph.own_ids
        return Hierarchy(graph, part.state.start)

    def has_gained(self, hierarchy: Hierarchy, part: Part, step: Step) -> bool:
        """Keep this pass's communities if they are the best, and tell whether they are worth another pass."""
        graph, found, best = hierarchy.graph, hierarchy.carried_down(), step.previous.modularity
        modularity = modularity_of(graph, found, loops_count(part))
        if modularity >= best:  # Moves that are made at once can do harm.
            part.state.community = smallest_members(part, found, graph.own_ids)
        step.totals.modularity = max(modularity, best)
        step.totals.communities = part.total(np.count_nonzero(part.state.community == graph.own_ids))
        gain = modularity - max(modularity_of(graph, part.state.start, loops_count(part)), best)
        return gain >= PASS_GAIN + PASS_SHARE * abs(modularity)

    def after_step(self, step: Step) -> None:
        self.figures: dict[str, object] = {"communities": step.totals.communities, "modularity": step.totals.modularity}
        self.depth = max(step.totals.depth, 0)
        self.is_descending = self.depth > 0 and step.totals.descending > 0
        self.midway_supersteps += self.depth > 0
        so_far = f", modularity {step.totals.modularity:.4f}" if step.totals.communities > 0 else ""
        step.report(f"pass {step.number + 2 - self.midway_supersteps}, level {self.depth}{so_far}")
        if not step.totals.unfinished:
            step.halt()

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"community": state.community}

    def summary(self) -> dict[str, object]:
        return self.figures


def ascend(hierarchy: Hierarchy) -> bool:
    """Move, refine and contract the top level. If no group forms, each of its vertices becomes a community."""
    level = hierarchy.top
    communities = move_vertices(level, hierarchy.communities)
    labels, groups = level.own_labels(communities), refine(level, communities)
    del communities  # The contraction needs the memory.
    if not level.part.total(np.count_nonzero(groups != level.own_ids)):
        hierarchy.communities = level.own_ids
        return False
    hierarchy.contract(groups, labels)
    return True


def descend(hierarchy: Hierarchy) -> None:
    hierarchy.drop_level()
    hierarchy.communities = hierarchy.top.own_labels(move_vertices(hierarchy.top, hierarchy.communities))


def loops_count(part: Part) -> int:
    return 2 if part.undirected else 1  # The direction "both" lists a directed loop twice already.
