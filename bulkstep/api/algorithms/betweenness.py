"""Betweenness centrality."""

from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, RunKeywords, Seed, for_stage, whole_number
from bulkstep.defaults import SEED

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

_MOST_EXACT_VERTICES = 2048
_USUAL_SAMPLES = 512
_SAMPLES = Option(
    "Search from this many vertices. More are more precise.",
    whole_number(2),
    shown_default=f"all, up to {_MOST_EXACT_VERTICES} vertices; else {_USUAL_SAMPLES}",
)


@algorithm(
    columns={"betweenness": "the shortest paths between other vertices that pass through this one"},
    example="roads.txt --undirected --top 20",
)
def betweenness(
    graph: "Graph",
    *,
    samples: Annotated[int | None, _SAMPLES] = None,
    seed: Seed = SEED,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Betweenness centrality, by hops and not normalised.

    It is exact where the graph has no more vertices than `samples`, and otherwise an estimate.
    """
    from bulkstep.api.result import after
    from bulkstep.api.running import run
    from bulkstep.vertex_programs.betweenness import Betweenness, BetweennessInLogarithms
    from bulkstep.vertex_programs.sampling import sampled_sources

    if samples is None:
        samples = graph.num_vertices if graph.num_vertices <= _MOST_EXACT_VERTICES else _USUAL_SAMPLES
    sources = sampled_sources(graph.num_vertices, int(samples), int(seed))
    result = run(graph, Betweenness(sources=sources), **options)
    if result.summary["has_overflowed"]:
        again = run(graph, BetweennessInLogarithms(sources=sources), **for_stage(options, "logarithms"))
        result = after([result], again)
    if graph.undirected:  # Each pair was counted from both of its ends.
        result.by_slot["betweenness"] /= 2
    result.summary = {"exact": len(sources) == graph.num_vertices}
    return result
