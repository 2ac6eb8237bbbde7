"""Eigenvector centrality."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import RunKeywords, SpectralEpsilon
from bulkstep.api.start_option import Start, read_start
from bulkstep.defaults import SPECTRAL_EPSILON
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

# This share of the largest score is the least start, since a part that has overtaken the rest could not grow from 0.
_LEAST_START = 1e-3


@algorithm(
    columns={"eigenvector": "in proportion to the scores of the vertices that link to this one"},
    example="friends.txt --undirected --top 20",
    weighs=True,
    prepare=read_start,
)
def eigenvector(
    graph: "Graph", *, epsilon: SpectralEpsilon = SPECTRAL_EPSILON, start: Start = None, **options: Unpack[RunKeywords]
) -> "Result":
    """Eigenvector centrality: a vertex is important if important ones link to it.

    The squares of the scores add up to 1. `start` is an earlier result, or a table or file with the columns `vertex`
    and `eigenvector`.
    """
    from bulkstep.api.spectrum import first_scores, leading_eigenvector, scaled
    from bulkstep.api.weights import check_weights

    check_weights(graph)
    found = leading_eigenvector(graph, first_scores(graph, start, "eigenvector", _LEAST_START), epsilon, options)
    with graph.comm.agreed():
        if graph.num_vertices and not graph.undirected and not found.summary["eigenvalue"]:
            raise InputError(
                f"this directed graph has no cycle{' of weights above 0' if graph.weighted else ''}, "
                "so it has no eigenvector centrality. Use katz or pagerank, or read it with --undirected"
            )
    return replace(found, by_slot={"eigenvector": scaled(found.by_slot["score"], graph, power=2, error=epsilon)})
