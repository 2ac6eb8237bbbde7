"""Betweenness centrality."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import SAMPLES_OPTION, Lengths, RunKeywords, Seed
from bulkstep.defaults import SEED
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result
    from bulkstep.api.sampling import Sample

_MOST_EXACT_VERTICES = 2048
_USUAL_SAMPLES = 512
_SAMPLES = replace(SAMPLES_OPTION, shown_default=f"all, up to {_MOST_EXACT_VERTICES} vertices; else {_USUAL_SAMPLES}")


@algorithm(
    columns={"betweenness": "the shortest paths between other vertices that pass through this one"},
    example="roads.txt --undirected --top 20",
)
def betweenness(
    graph: "Graph",
    *,
    lengths: Lengths = False,
    samples: Annotated[int | None, _SAMPLES] = None,
    seed: Seed = SEED,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Betweenness centrality, by hops or by lengths, and not normalised.

    It is exact in each component that has no more vertices than `samples`, and otherwise an estimate.
    """
    from bulkstep.api.sampling import from_samples
    from bulkstep.api.weights import check_lengths

    if lengths:
        check_lengths(graph, "betweenness by lengths", otherwise="leave out lengths")
    samples, exact_up_to = (_USUAL_SAMPLES, _MOST_EXACT_VERTICES) if samples is None else (int(samples), int(samples))
    result = from_samples(graph, _by_lengths if lengths else _by_hops, samples, exact_up_to, int(seed), options)
    if graph.undirected:  # Each pair was counted from both of its ends.
        result.by_slot["betweenness"] /= 2
    return result


def _by_hops(sample: "Sample") -> "Result":
    from bulkstep.api.result import after
    from bulkstep.vertex_programs.betweenness import Betweenness, BetweennessInLogarithms

    result = sample.run(Betweenness)
    if result.summary["has_overflowed"]:
        return after([result], sample.run(BetweennessInLogarithms, stage="logarithms"))
    return result


def _by_lengths(sample: "Sample") -> "Result":
    from bulkstep.vertex_programs.betweenness import BetweennessByLengths

    result = sample.run(BetweennessByLengths)
    with result.comm.agreed():
        if result.summary["has_lost_length"]:
            raise InputError(
                "an edge is over 1e15 times shorter than the path that leads to it, and so counts as a length of 0. "
                "Round such lengths up, or shorten the longest"
            )
    return result
