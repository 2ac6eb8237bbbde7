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
from bulkstep.vertex_programs.eigenvector import DropOutgrown, FirstTry, PowerIteration
from bulkstep.vertex_programs.lobpcg import LOBPCG
from bulkstep.vertex_programs.strong_components import StrongComponents


def leading_eigenvector(graph: Graph, first: Result, epsilon: float, options: RunKeywords) -> Result:
    """Return the column `score`, at any scale. On a directed graph without a cycle, only the eigenvalue of 0 counts."""
    if graph.undirected or not graph.num_vertices:
        return run(graph, LOBPCG(epsilon=epsilon), start=first, **options)
    tried = run(graph, FirstTry(epsilon=epsilon), start=first, **options)
    if tried.summary["eigenvalue"]:
        return tried
    if (leaders := _leaders(graph, first, epsilon, options)) is None:
        return tried
    spread = run(graph, PowerIteration(epsilon=epsilon), start=leaders, **for_stage(options, "spread"))
    iterations = sum(each.summary["iterations"] for each in (tried, leaders, spread))
    return replace(after([tried, leaders], spread), summary=spread.summary | {"iterations": iterations})


def _leaders(graph: Graph, first: Result, epsilon: float, options: RunKeywords) -> Result | None:
    """Find the strong components from which the eigenvector spreads, and their scores. None means there is no cycle.

    Each component iterates by itself, so that only those with the largest eigenvalue keep their scores.
    """
    linked = at_threshold(graph, math.ulp(0)) if graph.weighted else graph  # A weight of 0 closes no cycle.
    strong = run(linked, StrongComponents(), **for_stage(options, "components"))
    cycles = inside_clusters(linked, strong.by_slot["component"])
    if not cycles.num_edges:
        return None
    apart = run(cycles, PowerIteration(epsilon=epsilon), start=first, **for_stage(options, "apart"))
    scored = replace(strong, by_slot=strong.by_slot | {"score": _over_largest(apart.by_slot["score"], graph)})
    leaders = run(linked, DropOutgrown(leading_score=epsilon**0.5), start=scored, **for_stage(options, "leaders"))
    return replace(after([strong, apart], leaders), summary=apart.summary)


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
