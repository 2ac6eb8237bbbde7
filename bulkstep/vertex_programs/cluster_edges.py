"""The edges inside each cluster of a labelled graph, ignoring direction, repeats and loops."""

import numpy as np

from bulkstep.bsp import Part, Step, VertexId, VertexProgram, kernel


class InnerEdges(VertexProgram):
    """Each labelled vertex counts its distinct neighbours in its cluster, and finds its lightest edge to them."""

    revision = 1

    state = {"component": VertexId, "neighbors": np.int64, "lightest": np.float64}
    direction = "both"
    shared = "component"

    def compute_partition(self, part: Part, step: Step) -> None:
        weights = np.empty(0) if part.weights is None else part.weights
        part.state.neighbors, part.state.lightest = inner_edges(part.starts, part.targets, weights, part.shared)
        part.vote_to_halt()


@kernel
def inner_edges(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    counts = np.zeros(len(starts) - 1, np.int64)
    lightest = np.full(len(counts), np.inf)
    last_seen_from = np.full(len(labels), -1)
    for slot in range(len(counts)):
        for edge in range(starts[slot], starts[slot + 1]):
            target = targets[edge]
            if target == slot or labels[target] != labels[slot]:
                continue
            counts[slot] += last_seen_from[target] != slot
            last_seen_from[target] = slot
            if len(weights):
                lightest[slot] = min(lightest[slot], weights[edge])
    return counts, lightest
