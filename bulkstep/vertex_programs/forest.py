"""The minimum spanning forest, by Borůvka's method (1926). Direction is ignored.

Each vertex starts as a tree of its own. In each superstep, every tree takes the lightest edge that leaves it and hooks
itself to the tree at the other end, which at least halves the number of trees that can still grow. A tree is known by
one of its vertices, the *root*, to which each rank offers the lightest such edge that it has.
examples/spanning_forest.py finds the same forest a vertex at a time.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bulkstep.bsp import Min, Part, Step, Sum, VertexId, VertexProgram, kernel
from bulkstep.vertex_programs.hooking import grandparents
from bulkstep.vertex_programs.rooted_trees import NONE, RootedTrees

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


class Edge(NamedTuple):
    source: VertexId  # the smaller id
    target: VertexId
    weight: float


class Offer(NamedTuple):
    """Edges compare by weight and then by their ends. So no two tie, and those that are taken make no cycle."""

    weight: float
    source: int
    target: int
    tree: int  # the root of the tree that the edge leads to


class Rows(NamedTuple):
    """These are the edges of the own slots from `first` to `stop`, as a kernel can take them."""

    first: int
    stop: int
    starts: np.ndarray
    targets: np.ndarray


class SpanningForest(VertexProgram):
    revision = 1

    sign: float  # It multiplies each weight: 1 gives the lightest forest, -1 the heaviest, and 0 any.

    state = {"tree": VertexId}
    output = Edge  # type: type
    message = Min(Offer)
    aggregators = {"offers": Sum(np.int64), "trees": Sum(np.int64)}
    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        if step.number == 0:
            self.plant(part)
        else:
            self.join_trees(part)
        roots, offers = lightest_edges(part, self.sign)
        part.send(roots, offers)
        step.totals.offers += len(offers)
        step.totals.trees += np.count_nonzero(part.state.tree == part.ids[: len(part)])
        part.vote_to_halt()

    def plant(self, part: Part) -> None:
        part.state.tree = part.ids[: len(part)]

    def join_trees(self, part: Part) -> None:
        """Hook each root to the tree that its lightest offer leads to, and jump to the new roots."""
        roots = np.flatnonzero(part.has_messages)
        ids, parents = part.ids[roots], np.full(len(part), NONE)
        parents[roots] = part.inbox["tree"][roots]
        stays = (grandparents(part, parents, roots) == ids) & (ids < parents[roots])  # Two trees took one edge.
        parents[roots[stays]] = NONE
        self.take_edges(part, roots[~stays])
        part.state.tree = part.gather(RootedTrees(part, parents).roots(), part.state.tree)

    def take_edges(self, part: Part, roots: np.ndarray) -> None:
        edges = part.inbox.take(roots)
        weights = self.sign * edges["weight"] + 0.0  # A repeat of weight -0.0 ties with 0.0, so both must print alike.
        part.emit(roots, source=edges["source"], target=edges["target"], weight=weights)

    def after_step(self, step: Step) -> None:
        self.trees = step.totals.trees
        step.report(f"{self.trees:,} trees")

    def summary(self) -> dict[str, object]:
        return {"trees": self.trees}


def lightest_edges(part: Part, sign: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the roots of the trees that some edge of this rank leaves, and the lightest such edge of each."""
    trees = part.group(part.state.tree, np.zeros(len(part), np.int32))
    offers = Min(Offer).identities(len(trees.labels))
    weights = part.weights if part.weights is not None and sign else np.empty(0)
    for rows in batches_of_rows(part):
        offer_edges(rows, weights, sign, part.ids, trees.numbers, trees.labels, offers)
    found = np.flatnonzero(offers["source"] < part.num_vertices)
    return trees.labels[found], offers.take(found)


def batches_of_rows(part: Part) -> Iterator[Rows]:
    for slots in part.slot_batches():
        yield Rows(slots.start, slots.stop, part.starts, part.targets)


@kernel
def offer_edges(
    rows: Rows,
    weights: np.ndarray,
    sign: float,
    ids: np.ndarray,
    trees: np.ndarray,
    roots: np.ndarray,
    offers: np.ndarray,
) -> None:
    """`trees` has each slot's index into `roots` and `offers`. If `weights` is empty, each edge weighs 1."""
    first, stop, starts, targets = rows
    for slot in range(u64(first), u64(stop)):
        best = offers[trees[slot]]
        for edge in range(u64(starts[slot]), u64(starts[slot + u64(1)])):
            weight, other = sign * (weights[edge] if len(weights) else 1.0), targets[edge]
            if weight <= best.weight and trees[other] != trees[slot]:
                source, target = min(ids[slot], ids[other]), max(ids[slot], ids[other])
                if (weight, source, target) < (best.weight, best.source, best.target):
                    best.weight, best.source, best.target, best.tree = weight, source, target, roots[trees[other]]
