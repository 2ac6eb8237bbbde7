"""One function for each built-in algorithm. Each passes its other keywords on to `run`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.histograms import value_counts
from bulkstep.api.parameters import check_parameters
from bulkstep.api.queries import Query, gather_queries, restart_weights
from bulkstep.api.result import Result
from bulkstep.api.running import run
from bulkstep.defaults import COMMUNITY_ITERATIONS, DAMPING, EPSILON, SKETCHES, Dangling, Method
from bulkstep.errors import InputError
from bulkstep.io.paths import Locations
from bulkstep.vertex_programs.bfs import BreadthFirstSearch
from bulkstep.vertex_programs.clustering import Clustering
from bulkstep.vertex_programs.communities import Communities
from bulkstep.vertex_programs.components import ComponentSizes, HookAndJump, PropagateLabels
from bulkstep.vertex_programs.degree import Degrees
from bulkstep.vertex_programs.pagerank import PageRank
from bulkstep.vertex_programs.radius import BITS, Radius
from bulkstep.vertex_programs.rwr import RandomWalkWithRestart
from bulkstep.vertex_programs.sssp import ShortestPaths

_EXTREME_WEIGHT = 1e280  # beyond it, or its inverse, a score divided by a total weight is no longer a precise float


def pagerank(
    graph: Graph,
    *,
    damping: float = DAMPING,
    epsilon: float = EPSILON,
    iterations: int | None = None,
    dangling: Dangling = "spread",
    **options: Any,
) -> Result:
    """PageRank, until one update's L1 change is below `epsilon`, or for exactly `iterations` updates."""
    check_parameters(damping=damping, epsilon=epsilon, iterations=iterations, dangling=dangling)
    _check_weights(graph)
    program = PageRank(damping=damping, epsilon=epsilon, iterations=iterations, leak=dangling == "leak")
    return run(graph, program, **options)


def rwr(
    graph: Graph,
    query: Query | None = None,
    *,
    queries: Mapping[str, Query] | None = None,
    query_file: Locations = (),
    damping: float | None = None,
    restart: float | None = None,
    epsilon: float = EPSILON,
    skip_missing: bool = False,
    encoding: str | None = None,
    **options: Any,
) -> Result:
    """Random walk with restart. A query is a name, a list of names, or a mapping of names to weights.

    `query`, or a lone query file, gives the column `score`. Each of `queries`, and each of several files, gives a
    column of its name. All walk in one pass.
    """
    check_parameters(damping=damping, restart=restart, epsilon=epsilon)
    damping = 1 - restart if restart is not None else DAMPING if damping is None else damping
    _check_weights(graph)
    with graph.comm.agreed():
        named = gather_queries(query, queries or {}, query_file, encoding)
    seeds, weights = restart_weights(graph, named, skip_missing)
    program = RandomWalkWithRestart(names=list(named), seeds=seeds, weights=weights, damping=damping, epsilon=epsilon)
    return run(graph, program, **options)


def components(graph: Graph, *, method: Method = "fast", **options: Any) -> Result:
    """Connected components, ignoring direction, each labelled with its smallest id."""
    check_parameters(method=method)
    labels = run(graph, HookAndJump() if method == "fast" else PropagateLabels(), **options)
    sized = run(graph, ComponentSizes(), start=labels)
    return replace(sized, history=labels.history + sized.history, best_column="size")


def radius(graph: Graph, *, sketches: int = SKETCHES, seed: int = 0, **options: Any) -> Result:
    """Each vertex's radius and effective radius, and in the summary the graph's diameter and hop table."""
    check_parameters(sketches=sketches, seed=seed)
    program = Radius(sketches=int(sketches), seed=int(seed), exact=graph.num_vertices <= BITS * sketches)
    return run(graph, program, **options)


def degree(graph: Graph, **options: Any) -> Result:
    """The summary has each column's distribution, as [degree, vertices] pairs."""
    result = run(graph, Degrees(), **options)
    with monitor.phase("compute"):
        for column, values in result.by_slot.items():
            result.summary[f"{column}_distribution"] = np.column_stack(value_counts(values, graph.comm)).tolist()
    return result


def bfs(graph: Graph, source: Any, **options: Any) -> Result:
    """The hops from `source` to each vertex; empty where there is no way."""
    return replace(run(graph, BreadthFirstSearch(source=source), **options), smallest_is_best=["hops"])


def sssp(graph: Graph, source: Any, **options: Any) -> Result:
    """The least total weight from `source` to each vertex; empty where there is no way."""
    with graph.comm.agreed():
        if not graph.weighted:
            raise InputError("sssp needs weights: read the graph with weighted=True, or count hops with bfs")
        if graph.cleaning.duplicates == "drop" and not graph.cleaning.keep_lightest:
            raise InputError(
                "this graph kept the heaviest of repeated edges; for sssp, read it with keep_lightest=True"
            )
    _check_weights(graph, tiny_is_fine=True)
    return replace(run(graph, ShortestPaths(source=source), **options), smallest_is_best=["distance"])


def communities(graph: Graph, *, iterations: int = COMMUNITY_ITERATIONS, **options: Any) -> Result:
    """Communities by label propagation, each labelled with the id of the vertex that its label came from."""
    check_parameters(iterations=iterations)
    return run(graph, Communities(iterations=iterations), **options)


def clustering(graph: Graph, **options: Any) -> Result:
    """The local clustering coefficient."""
    return run(graph, Clustering(), **options)


def _check_weights(graph: Graph, tiny_is_fine: bool = False) -> None:
    weights = graph.partition.out.rows.weights
    if weights is None:
        return
    with monitor.phase("load"), graph.comm.agreed():
        totals = graph.partition.total_out_weights
        if weights.min(initial=0) < 0:
            raise InputError("this algorithm cannot use negative weights")
        smallest = 1 if tiny_is_fine else totals.min(where=totals > 0, initial=1)
        if totals.max(initial=0) > _EXTREME_WEIGHT or smallest < 1 / _EXTREME_WEIGHT:
            raise InputError("a vertex's weights add up to more than 1e280, or less than 1e-280: scale them")
