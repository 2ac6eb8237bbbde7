"""The limits that some algorithms set on a graph's weights."""

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.errors import InputError
from bulkstep.memory.pages import windows

_EXTREME_WEIGHT = 1e280  # beyond it, or its inverse, a score divided by a total weight is no longer a precise float


def check_weights(graph: Graph, tiny_is_fine: bool = False) -> None:
    """Refuse negative weights, and totals that are too large or too small to divide by."""
    weights = graph.partition.out.rows.weights
    if weights is None:
        return
    with monitor.phase("load"), graph.comm.agreed():
        totals = graph.partition.total_out_weights
        if any(window.min() < 0 for window in windows(weights)):
            raise InputError("this algorithm cannot use negative weights")
        smallest = 1 if tiny_is_fine else totals.min(where=totals > 0, initial=1)
        if totals.max(initial=0) > _EXTREME_WEIGHT or smallest < 1 / _EXTREME_WEIGHT:
            raise InputError("a vertex's weights add up to more than 1e280, or less than 1e-280: scale them")
