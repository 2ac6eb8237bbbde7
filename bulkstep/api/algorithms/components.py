"""Connected components."""

from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, RunKeywords

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"component": "the smallest id in the vertex's component", "size": "the number of vertices in it"},
    example="pairs.csv --vertices records.csv -o clusters.csv",
    best={"size": "largest"},
    plotted=["size"],
)
def components(
    graph: "Graph",
    *,
    method: Annotated[Literal["fast", "propagate"], Option("propagate is plain HCC: a hop a superstep.")] = "fast",
    **options: Unpack[RunKeywords],
) -> "Result":
    """Connected components, ignoring direction."""
    from bulkstep.api.result import after
    from bulkstep.api.running import run
    from bulkstep.vertex_programs.components import ComponentSizes, HookAndJump, PropagateLabels

    labels = run(graph, HookAndJump() if method == "fast" else PropagateLabels(), **options)
    return after([labels], run(graph, ComponentSizes(), start=labels))
