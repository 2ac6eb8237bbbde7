"""Spanning forests."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, RunKeywords

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"source": "the end with the smaller id", "target": "the other end", "weight": "1 if the graph has none"},
    example="roads.csv --weight km -o backbone.csv",
    own_rows=True,
    reading={"weights_if_any": True, "negative_weights": True, "keep_lightest": True},
    weighs=True,
)
def forest(
    graph: "Graph",
    *,
    maximum: Annotated[bool, Option("Find the heaviest forest instead.", reading={"keep_lightest": False})] = False,
    **options: Unpack[RunKeywords],
) -> "Result":
    """The edges of a minimum spanning forest, ignoring direction."""
    from bulkstep.api.listing import listed
    from bulkstep.api.running import run
    from bulkstep.api.weights import check_kept_repeats
    from bulkstep.vertex_programs.forest import SpanningForest

    check_kept_repeats(graph, "the heaviest forest" if maximum else "forest", lightest=not maximum)
    result = run(graph, SpanningForest(sign=-1.0 if maximum else 1.0), **options)
    result = replace(result, best={"weight": "largest" if maximum else "smallest"})
    return listed(result, order=["source", "target"], joined_by=["source", "target"], ranked_by="weight")
