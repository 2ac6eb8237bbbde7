"""NetworkX's centralities that are eigenvectors, or solve a linear system."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

import bulkstep
from bulkstep.networkx_backend.components import is_strongly_connected
from bulkstep.networkx_backend.converted import Attribute, Converted, Node, Scores, decline_if
from bulkstep.networkx_backend.offers import offered, per_edge

if TYPE_CHECKING:
    from bulkstep.networkx_backend.iterations import Iteration

# For the functions in which NetworkX has a solver converge fully. Where that takes longer, the call is declined.
_FULLY: dict[str, Any] = {"epsilon": 1e-13, "max_supersteps": 5000}


@offered(per_edge(2.5))
def pagerank(
    graph: Converted,
    alpha: float,
    personalization: Scores | None,
    max_iter: int,
    tol: float,
    nstart: Scores | None,
    weight: Attribute,
    dangling: Scores | None,
) -> Scores:
    from bulkstep.networkx_backend.iterations import Surfer

    if personalization is not None and not graph.by_position(personalization).sum():
        raise ZeroDivisionError("the personalization adds up to 0")
    restart = _shares(graph, personalization)
    way_out = restart if dangling is None else _shares(graph, dangling)
    first = _shares(graph, nstart)
    return graph.by_node(
        _iterated(graph, Surfer, weight, max_iter, tol, first=first, alpha=alpha, restart=restart, dangling=way_out)
    )


@offered(per_edge(10))
def eigenvector_centrality(
    graph: Converted, max_iter: int, tol: float, nstart: Scores | None, weight: Attribute
) -> Scores:
    from bulkstep.networkx_backend.iterations import Eigenvector

    if nstart is not None and not any(nstart.values()):
        raise nx.NetworkXError("initial vector cannot have all zero values")
    order = _started_nodes(graph, nstart)
    scores = graph.by_node(_iterated(graph, Eigenvector, weight or None, max_iter, tol, first=_shares(graph, nstart)))
    return {node: scores[node] for node in order}


@offered(per_edge(10))
def katz_centrality(
    graph: Converted,
    alpha: float,
    beta: float | Scores,
    max_iter: int,
    tol: float,
    nstart: Scores | None,
    normalized: bool,
    weight: Attribute,
) -> Scores:
    from bulkstep.networkx_backend.iterations import Katz

    betas: Any = dict.fromkeys(graph.nodes, beta) if isinstance(beta, Real) else beta
    if set(betas) != set(graph.nodes):
        raise nx.NetworkXError("beta must be a number, or have a value for each node")
    order, first = _started_nodes(graph, nstart), graph.by_position(nstart or {})
    values = _iterated(graph, Katz, weight, max_iter, tol, first=first, alpha=alpha, beta=graph.by_position(betas))
    scores = graph.by_node(values / (math.hypot(*values) or 1) if normalized else values)
    return {node: scores[node] for node in order}


@offered(per_edge(2.5))
def eigenvector_centrality_numpy(graph: Converted, weight: Attribute) -> Scores:
    if not is_strongly_connected(graph):
        raise nx.AmbiguousSolution("eigenvector centrality does not give consistent results for disconnected graphs")
    return graph.by_node(graph.run(bulkstep.eigenvector, weights=_strengths(graph, weight), **_FULLY)["eigenvector"])


@offered(lambda nodes, edges: 2e-11 * nodes**3)  # NetworkX solves with a dense matrix.
def katz_centrality_numpy(graph: Converted, alpha: float, weight: Attribute) -> Scores:
    return graph.by_node(graph.run(bulkstep.katz, weights=_strengths(graph, weight), alpha=alpha, **_FULLY)["katz"])


@offered(per_edge(2.5))
def hits(graph: Converted, tol: float) -> tuple[Scores, Scores]:
    result = graph.run(bulkstep.hits, weights=_strengths(graph, "weight"), **_FULLY)
    return graph.by_node(result["hub"]), graph.by_node(result["authority"])


def _strengths(graph: Converted, weight: Attribute) -> np.ndarray | None:
    weights = graph.weights(weight)
    decline_if(len(graph.nodes) < 3 or not len(graph.edges.sources), "a graph too small for NetworkX's solvers")
    decline_if(weights is not None and not weights.all(), "a weight of 0, which can leave several answers")
    return weights


def _shares(graph: Converted, given: Scores | None) -> np.ndarray:
    values = np.ones(len(graph.nodes)) if given is None else graph.by_position(given)
    decline_if(not values.sum(), "values that add up to 0")
    return values / values.sum()


def _started_nodes(graph: Converted, nstart: Scores | None) -> Iterable[Node]:
    """The result has the order of `nstart`."""
    decline_if(nstart is not None and set(nstart) != set(graph.nodes), "an nstart whose keys are not the nodes")
    return nstart or graph.nodes


def _iterated(
    graph: Converted, kind: type["Iteration"], weight: Attribute, max_iter: int, tol: float, **parameters: Any
) -> np.ndarray:
    program = kind(tolerance=tol * len(graph.nodes), most_updates=max_iter, **parameters)
    result = graph.run(bulkstep.run, program, weights=graph.weights(weight))
    if not result.summary["has_converged"]:
        raise nx.PowerIterationFailedConvergence(max_iter)
    return result["score"]
