"""Communities."""

from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, RunKeywords, whole_number

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"community": "the id of the vertex that the community's label came from"},
    example="friends.txt --undirected -o communities.csv",
)
def communities(
    graph: "Graph",
    *,
    iterations: Annotated[int, Option("Rounds of label propagation.", whole_number(0))] = 10,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Communities by label propagation."""
    from bulkstep.api.running import run
    from bulkstep.vertex_programs.communities import Communities

    return run(graph, Communities(iterations=iterations), **options)
