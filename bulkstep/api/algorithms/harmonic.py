"""Harmonic centrality."""

from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, RunKeywords, Seed, whole_number
from bulkstep.defaults import SEED

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"harmonic": "the sum of 1/hops from every other vertex that reaches this one"},
    example="links.csv --top 20",
)
def harmonic(
    graph: "Graph",
    *,
    samples: Annotated[int, Option("Search from this many vertices. More are more precise.", whole_number(2))] = 2048,
    seed: Seed = SEED,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Harmonic centrality: how near each vertex is to all the others.

    It is exact where the graph has no more vertices than `samples`, and otherwise an estimate.
    """
    from bulkstep.api.running import run
    from bulkstep.vertex_programs.harmonic import Harmonic
    from bulkstep.vertex_programs.sampling import sampled_sources

    result = run(graph, Harmonic(sources=sampled_sources(graph.num_vertices, int(samples), int(seed))), **options)
    result.summary["exact"] = samples >= graph.num_vertices
    return result
