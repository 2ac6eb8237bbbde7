"""Finding a graph's largest eigenvalue and its eigenvector, by the method that the graph needs. All is collective."""

import math
from dataclasses import replace

import numpy as np

from bulkstep.api.graph import Graph
from bulkstep.api.parameters import RunKeywords, for_stage
from bulkstep.api.result import Result, after
from bulkstep.api.running import run
from bulkstep.api.thresholds import at_threshold, inside_clusters
from bulkstep.api.warm_starts import earlier_scores
from bulkstep.defaults import SPECTRAL_EPSILON
from bulkstep.vertex_programs.eigenvector import FirstTry
from bulkstep.vertex_programs.leaders import DropOutgrown, PowerIteration, Spread
from bulkstep.vertex_programs.lobpcg import LOBPCG
from bulkstep.vertex_programs.strong_components import StrongComponents


def leading_eigenvector(
    graph: Graph, first: Result, epsilon: float, options: RunKeywords, needs_scores: bool = True
) -> Result:
    """Return the summary's `eigenvalue` and, if it is needed, the column `score` at any scale.

    On a directed graph without a cycle, only the eigenvalue of 0 counts.
    """
    if graph.undirected or not graph.num_vertices:
        return run(graph, LOBPCG(epsilon=epsilon), start=first, **options)
    tried = run(graph, FirstTry(epsilon=epsilon), start=first, **options)
    if tried.summary["eigenvalue"]:
        return tried

    linked = at_threshold(graph, math.ulp(0)) if graph.weighted else graph  # A weight of 0 closes no cycle.
    if (apart := _leaders(linked, first, epsilon, options)) is None:
        return tried
    found = _spread(linked, apart, epsilon, options) if needs_scores else apart
    iterations = tried.summary["iterations"] + found.summary["iterations"]
    return replace(after([tried], found), graph=graph, summary=found.summary | {"iterations": iterations})


def _leaders(graph: Graph, first: Result, epsilon: float, options: RunKeywords) -> Result | None:
    """Find the strong components with the largest eigenvalue, and their scores. None means there is no cycle."""
    strong = run(graph, StrongComponents(), **for_stage(options, "components"))
    cycles = inside_clusters(graph, strong.by_slot["component"])
    if not cycles.num_edges:
        return None
    start = replace(strong, by_slot=strong.by_slot | {"log_score": np.log(first.by_slot["score"])})
    apart = run(cycles, PowerIteration(epsilon=epsilon), start=start, **for_stage(options, "apart"))
    return replace(after([strong], apart), graph=graph)


def _spread(graph: Graph, apart: Result, epsilon: float, options: RunKeywords) -> Result:
    """Extend the leaders' scores to an eigenvector of the whole graph."""
    leaders = run(graph, DropOutgrown(), start=apart, **for_stage(options, "leaders"))
    program = Spread(epsilon=epsilon, log_eigenvalue=math.log(apart.summary["eigenvalue"]))
    spread = run(graph, program, start=leaders, **for_stage(options, "spread"))
    logs = spread.by_slot["log_score"]
    scores = np.exp(logs - graph.comm.reduce(np.maximum, logs.max(initial=-np.inf)))
    summary = apart.summary | {"iterations": apart.summary["iterations"] + spread.summary["iterations"]}
    return replace(after([apart, leaders], spread), by_slot={"score": scores}, summary=summary)


def first_scores(graph: Graph, start: object = None, column: str = "", least: float = 0) -> Result:
    """Return the start of an iteration: a column of earlier scores, scaled so that the largest is 1, or else all 1."""
    if start is None:
        return as_start(graph, np.ones(len(graph.partition.placement.ids)))
    earlier, _ = earlier_scores(graph, start, column)
    return as_start(graph, np.maximum(_over_largest(earlier.by_slot[column], graph), least))


def as_start(graph: Graph, scores: np.ndarray) -> Result:
    return Result(graph, {"score": scores}, [], {}, [])


def scaled(scores: np.ndarray, graph: Graph, power: int, error: float = 0) -> np.ndarray:
    """Scale scores so that that power of them adds up to 1. Those below `error` times the largest become 0."""
    scores = _over_largest(scores, graph)
    scores[scores < min(error, SPECTRAL_EPSILON)] = 0
    return scores / (graph.comm.reduce(np.add, np.sum(scores**power)) or 1) ** (1 / power)


def _over_largest(scores: np.ndarray, graph: Graph) -> np.ndarray:
    """Scores that are all 0, as in a graph without edges, are equal like any others."""
    largest = graph.comm.reduce(np.maximum, scores.max(initial=0))
    return scores / largest if largest else np.ones(len(scores))
