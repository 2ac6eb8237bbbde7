"""Breadth-first search."""

from typing import TYPE_CHECKING, Any, Unpack, cast

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import RunKeywords, Source

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"hops": "the fewest edges from the source; empty where there is no way"},
    example="links.csv --source /home -o depth.csv",
    best={"hops": "smallest"},
)
def bfs(graph: "Graph", source: Source, **options: Unpack[RunKeywords]) -> "Result":
    """The fewest hops from a source."""
    from bulkstep.api.running import run
    from bulkstep.vertex_programs.bfs import BreadthFirstSearch

    return run(graph, BreadthFirstSearch(source=cast(Any, source)), **options)
