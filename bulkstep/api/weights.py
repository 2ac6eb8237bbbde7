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


def check_kept_repeats(graph: Graph, user: str, lightest: bool) -> None:
    """Refuse a graph that has dropped the very one of each edge's repeats that `user` needs."""
    with graph.comm.agreed():
        if graph.weighted and graph.cleaning.duplicates == "drop" and graph.cleaning.keep_lightest != lightest:
            kept = "heaviest" if lightest else "lightest"
            raise InputError(
                f"this graph kept the {kept} of repeated edges; for {user}, read it with keep_lightest={lightest}"
            )


def check_lengths(graph: Graph, user: str, otherwise: str, zero_is_fine: bool = False) -> None:
    """Refuse a graph whose weights cannot serve `user` as lengths. `otherwise` says how to count hops instead."""
    with graph.comm.agreed():
        if not graph.weighted:
            raise InputError(f"{user} needs weights: read the graph with weighted=True, or {otherwise}")
    check_kept_repeats(graph, user, lightest=True)
    check_weights(graph, tiny_is_fine=True)
    with monitor.phase("load"), graph.comm.agreed():
        shortest = (window.min() for window in windows(graph.partition.out.rows.weights_or_empty))
        if not zero_is_fine and (length := min(shortest, default=1)) < 1 / _EXTREME_WEIGHT:
            raise InputError(
                f"{user} needs lengths above 0, and at least 1e-280, but an edge has {length:g}. "
                "Give such edges a length, or merge their ends"
            )
