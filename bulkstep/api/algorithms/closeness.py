"""Closeness centrality."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Lengths, RunKeywords, Samples, Seed
from bulkstep.defaults import SAMPLES, SEED

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"closeness": "1 over the mean distance from the vertices that reach this one, times their share of all"},
    example="roads.txt --undirected --top 20",
)
def closeness(
    graph: "Graph",
    *,
    lengths: Lengths = False,
    samples: Samples = SAMPLES,
    seed: Seed = SEED,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Closeness centrality: how short the ways to each vertex are, by hops or by lengths.

    It is exact in each component that has no more vertices than `samples`, and otherwise an estimate.
    """
    from bulkstep.api.connectivity import weak_components
    from bulkstep.api.sampling import from_samples
    from bulkstep.api.weights import check_lengths
    from bulkstep.vertex_programs.closeness import Closeness, ClosenessByLengths

    if lengths:
        check_lengths(graph, "closeness by lengths", otherwise="leave out lengths")
    program = ClosenessByLengths if lengths else Closeness
    result = from_samples(graph, lambda sample: sample.run(program), int(samples), int(samples), int(seed), options)
    reached_by = result.by_slot["reached_by"]
    if graph.undirected and result.estimates:  # A vertex's whole component reaches it, so that needs no estimate.
        reached_by = weak_components(graph).by_slot["size"] - 1
    scores = result.by_slot["nearness"] * reached_by / max(graph.num_vertices - 1, 1)
    return replace(
        result, by_slot={"closeness": scores}, estimates={"closeness": "an estimate"} if result.estimates else {}
    )
