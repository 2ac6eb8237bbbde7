"""Bridges: the edges whose removal splits a component. Direction, repeats and loops are ignored.

A bridge is in every spanning forest, where it is the only way out of the subtree below it. So the program grows a
forest in which each vertex knows its parent, and gives every edge of the graph a random 64-bit *flow*. In the sum over
a subtree, the flows between its own vertices cancel, and only the flow that leaves it remains. The edge above the
subtree is a bridge if it carries that whole flow (after cycle space sampling: Pritchard and Thurimella 2011).

No bridge is missed. Another edge passes for a bridge if the other ways out cancel by chance, about once in 2^64.
"""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp import Part, Step, Sum, VertexId, hash64, kernel
from bulkstep.vertex_programs.forest import Rows, SpanningForest, batches_of_rows
from bulkstep.vertex_programs.rooted_trees import NONE, RootedTrees

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


class Bridge(NamedTuple):
    source: VertexId  # the smaller id
    target: VertexId
    smaller_side: int


class Bridges(SpanningForest):
    revision = 1

    sign: float = 0.0

    state = {"tree": VertexId, "parent": VertexId}
    output = Bridge
    aggregators = SpanningForest.aggregators | {"bridges": Sum(np.int64)}

    is_spanning = False

    def compute_partition(self, part: Part, step: Step) -> None:
        if self.is_spanning:
            step.totals.bridges += emit_bridges(part)
        else:
            super().compute_partition(part, step)

    def plant(self, part: Part) -> None:
        part.state.tree, part.state.parent = part.ids[: len(part)], NONE

    def take_edges(self, part: Part, roots: np.ndarray) -> None:
        """Hang each of these trees from the edge that it took, and reverse the path from that edge to the old root."""
        edges, parents = part.inbox.take(roots), part.state.parent
        is_source_inside = part.gather(part.state.tree, edges["source"]) == part.ids[roots]
        inner = np.where(is_source_inside, edges["source"], edges["target"])
        outer = np.where(is_source_inside, edges["target"], edges["source"])
        is_inner = np.zeros(len(part), np.int64)
        part.scatter(np.add, is_inner, inner, 1)
        is_on_path = RootedTrees(part, parents).subtree_sums(is_inner) > 0
        children = np.flatnonzero(is_on_path & (parents != NONE))
        turned, their_new_parents = np.append(inner, parents[children]), np.append(outer, part.ids[children])
        parents[is_on_path] = NONE
        part.scatter(np.maximum, parents, turned, their_new_parents)

    def after_step(self, step: Step) -> None:
        if self.is_spanning:
            self.bridges = step.totals.bridges
            step.halt()
        else:
            super().after_step(step)
            self.is_spanning = not step.totals.offers
            step.wake_all()

    def summary(self) -> dict[str, object]:
        return {"bridges": self.bridges, "components": self.trees}


def emit_bridges(part: Part) -> int:
    """Test the edge from each own vertex to its parent, and count those that are bridges."""
    parents, trees = part.state.parent, RootedTrees(part, part.state.parent)
    outflows, to_parents = flows_out(part)
    slots = np.flatnonzero((trees.subtree_sums(outflows) == to_parents) & (parents != NONE))
    sizes = trees.subtree_sums(np.ones(len(part), np.int64))
    below, whole = sizes[slots], part.gather(sizes, part.state.tree[slots])
    sources, targets = np.minimum(part.ids[slots], parents[slots]), np.maximum(part.ids[slots], parents[slots])
    part.emit(slots, source=sources, target=targets, smaller_side=np.minimum(below, whole - below))
    return len(slots)


def flows_out(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """Return the flow that leaves each own vertex along all its edges, and along those to its parent."""
    outflows, to_parents = np.zeros((2, len(part)), np.int64)
    for rows in batches_of_rows(part):
        add_flows(rows, part.ids, part.state.parent, outflows, to_parents)
    return outflows, to_parents


@kernel
def add_flows(rows: Rows, ids: np.ndarray, parents: np.ndarray, outflows: np.ndarray, to_parents: np.ndarray) -> None:
    """A flow goes from the smaller id to the larger, and the sums wrap round."""
    first, stop, starts, targets = rows
    for slot in range(first, stop):
        own, parent = ids[slot], parents[slot]
        outflow = to_parent = 0
        for edge in range(u64(starts[slot]), u64(starts[slot + 1])):
            other = ids[targets[edge]]
            flow = np.sign(other - own) * np.int64(hash64(min(own, other), max(own, other)))
            outflow += flow
            to_parent += flow * (other == parent)
        outflows[slot], to_parents[slot] = outflow, to_parent
