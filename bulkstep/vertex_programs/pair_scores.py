"""The similarity of given pairs of vertices.

A pair lies at the owner of its *near* end, which has the fewer neighbours. The row of each *far* end is fetched and
marked once for all its pairs in a batch, so a pair costs only its near end's row, even if the far end is a hub.
"""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp import Part, Step, Sum, VertexId, kernel
from bulkstep.vertex_programs.neighbors import Neighbors
from bulkstep.vertex_programs.products import first_batch
from bulkstep.vertex_programs.scores import Scoring, score_of
from bulkstep.vertex_programs.similarity import Handed, Measured, Sharers

BATCH_NEIGHBORS = 1 << 30  # of the near ends of a batch's pairs


class ScoredPair(NamedTuple):
    vertex: VertexId
    other: VertexId
    score: np.float64
    number: np.int64


class PairScores(Handed, Measured):
    """The handed table has each pair's `number`, its ends `vertex` and `other`, and the id of its `near` end."""

    revision = 1

    state = Sharers.state | {"is_done": np.bool_}
    aggregators = {"pairs_left": Sum(np.int64)}
    output = ScoredPair
    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        pairs = self.table()
        if not part.memory:
            neighbors, scoring = self.counted_neighbors(part)
            ids = part.ids.astype(np.min_scalar_type(max(part.num_vertices, 1 << 16)))[neighbors.slots]
            part.memory["rows"] = neighbors, scoring, ids, part.slots_of(pairs["near"])
        neighbors, scoring, ids, slots = part.memory["rows"]
        work = np.where(part.state.is_done, 0, np.bincount(slots, minlength=len(part)) * scoring.sizes)
        is_due = ~part.state.is_done & (np.arange(len(part)) < first_batch(work / BATCH_NEIGHBORS, part))

        batch = np.flatnonzero(is_due[slots])
        far = (pairs["vertex"] + pairs["other"] - pairs["near"])[batch]
        batch = batch[far.argsort()]
        far, counts = np.unique(far, return_counts=True)
        near = Neighbors(np.append(0, counts.cumsum()), slots[batch])  # for each far end
        totals = np.zeros(len(batch), np.int64)
        is_marked = np.zeros(len(part.ids) + 1, bool)  # The last stands for the vertices that have no slot here.
        for rows, starts, (their_ids,) in part.rows_of(far, neighbors.starts, ids):
            theirs = Neighbors(starts, part.slots_of(their_ids))
            add_shared(rows, theirs, near, neighbors, scoring.weights, is_marked, totals)
        scores = scores_of(totals, near.slots, part.gather(scoring.sizes, far).repeat(counts), scoring)
        part.emit(near.slots, score=scores, **{name: pairs[name][batch] for name in ("vertex", "other", "number")})

        part.state.is_done |= is_due
        step.totals.pairs_left = np.count_nonzero(~part.state.is_done[slots])

    def after_step(self, step: Step) -> None:
        step.report(f"{step.totals.pairs_left:,} pairs left")
        if not step.totals.pairs_left:
            step.halt()

    def columns(self, state: object) -> dict[str, np.ndarray]:
        return {}


@kernel
def add_shared(
    rows: np.ndarray,
    theirs: Neighbors,
    near: Neighbors,
    own: Neighbors,
    weights: np.ndarray,
    is_marked: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add up the shared neighbours of each pair in these rows of `near`, whose far ends' neighbours are `theirs`."""
    for position, row in enumerate(rows):
        marked = range(theirs.starts[position], theirs.starts[position + 1])
        for i in marked:
            is_marked[theirs.slots[i]] = True
        for pair in range(near.starts[row], near.starts[row + 1]):
            for edge in range(np.uint64(own.starts[near.slots[pair]]), np.uint64(own.starts[near.slots[pair] + 1])):
                totals[pair] += is_marked[own.slots[edge]] * weights[own.slots[edge]]
        for i in marked:
            is_marked[theirs.slots[i]] = False


@kernel
def scores_of(totals: np.ndarray, slots: np.ndarray, other_sizes: np.ndarray, scoring: Scoring) -> np.ndarray:
    scores = np.zeros(len(totals))
    for i, total in enumerate(totals):
        if total:
            scores[i] = score_of(scoring.metric, scoring.unit, total, scoring.sizes[slots[i]], other_sizes[i])
    return scores
