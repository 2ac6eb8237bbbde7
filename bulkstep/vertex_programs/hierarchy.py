"""A graph, its contractions and the communities of the smallest, which a checkpoint saves as one integer a vertex.

Each vertex of a contraction is a group of the level below, and is labelled with the id of one member. Following those
members down leads to a vertex of the graph, the group's *founder*. A vertex's *mark* holds the highest level at which
it is a founder, and the label of its group there. At the top level, the label is its community's.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bulkstep.bsp import GraphPart, hash64
from bulkstep.vertex_programs.modularity import Edges, Level

LABEL_BITS = 48  # A mark has its label in these low bits, and its level above them.


class Contraction(NamedTuple):
    fine: Level
    founders: np.ndarray  # Like the next two, it has an item for each own vertex of the fine level.
    groups: np.ndarray
    coarse_ids: np.ndarray


class Hierarchy:
    def __init__(self, graph: Level, communities: np.ndarray) -> None:
        self.graph = self.top = graph
        self.founders = graph.own_ids  # of the top level's own vertices
        self.communities = communities  # of the same vertices, each labelled with an id of that level
        self.contractions: list[Contraction] = []
        self.saved_depth = 0  # The marks of the levels below it are up to date.

    @classmethod
    def from_marks(cls, graph: Level, marks: np.ndarray, depth: int) -> "Hierarchy":
        hierarchy = cls(graph, marks)
        for level in range(depth + 1):
            levels, hierarchy.communities = np.divmod(graph.part.gather(marks, hierarchy.founders), 1 << LABEL_BITS)
            if level < depth:
                hierarchy.add_level(np.where(levels == level, hierarchy.communities, hierarchy.top.own_ids))
        return hierarchy

    @property
    def depth(self) -> int:
        return len(self.contractions)

    def contract(self, groups: np.ndarray, communities: np.ndarray) -> None:
        """Contract these groups of the top level into a new level. Each starts in the community of its members."""
        fine, coarse_ids = self.top.part, self.add_level(groups)
        self.communities = np.zeros(len(self.top.part), np.int64)
        self.top.part.scatter(np.maximum, self.communities, coarse_ids, smallest_members(fine, communities, coarse_ids))

    def add_level(self, groups: np.ndarray) -> np.ndarray:
        """Contract these groups of the top level. Return the new id of each vertex that was on top."""
        fine = self.top
        coarse, coarse_ids = fine.part.contract(groups, fine.edges.weights if len(fine.edges.weights) else None)
        self.contractions.append(Contraction(fine, self.founders, groups, coarse_ids))
        strengths, founders = np.zeros(len(coarse)), np.zeros(len(coarse), np.int64)
        coarse.scatter(np.add, strengths, coarse_ids, fine.strengths)
        namesakes = np.flatnonzero(groups == fine.own_ids)
        coarse.scatter(np.add, founders, coarse_ids[namesakes], self.founders[namesakes])
        assert coarse.weights is not None
        edges = Edges(coarse.starts, coarse.targets, coarse.weights)
        self.top = replace(fine, part=coarse, edges=edges, strengths=strengths, seed=int(hash64(fine.seed)))
        self.founders = founders
        return coarse_ids

    def drop_level(self) -> None:
        """Give the vertices of the level below the communities of their groups."""
        below = self.contractions.pop()
        self.communities = self.top.part.gather(self.communities, below.coarse_ids)
        self.top, self.founders = below.fine, below.founders
        self.saved_depth = min(self.saved_depth, self.depth)

    def carried_down(self) -> np.ndarray:
        """Return the community of each own vertex of the graph."""
        level, communities = self.top, self.communities
        for below in reversed(self.contractions):
            level, communities = below.fine, level.part.gather(communities, below.coarse_ids)
        return communities

    def save(self, marks: np.ndarray) -> None:
        """Bring the marks of the graph's own vertices up to date. There must be a contraction."""
        if self.saved_depth:
            np.minimum(marks, self.saved_depth << LABEL_BITS, out=marks)
        else:
            marks[:] = self.contractions[0].groups
        for level in range(max(self.saved_depth, 1), self.depth):
            fine, founders, groups, _ = self.contractions[level]
            joined = np.flatnonzero(groups != fine.own_ids)  # The others are founders of the level above too.
            self.graph.part.scatter(np.maximum, marks, founders[joined], level << LABEL_BITS | groups[joined])
        labels = self.communities.astype(np.int64, copy=False)
        self.graph.part.scatter(np.maximum, marks, self.founders, self.depth << LABEL_BITS | labels)
        self.saved_depth = self.depth


def smallest_members(part: GraphPart, labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return for each own vertex the smallest value among all the vertices with its label."""
    smallest = np.full(len(part), np.iinfo(np.int64).max)
    part.scatter(np.minimum, smallest, labels, values)
    return part.gather(smallest, labels)
