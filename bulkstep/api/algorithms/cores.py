"""Core numbers."""

from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import RunKeywords

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"core": "the largest k for which the vertex is in a subgraph where each has k neighbours or more"},
    example="friends.txt -o cores.csv",
)
def cores(graph: "Graph", **options: Unpack[RunKeywords]) -> "Result":
    """Core numbers, ignoring direction, repeated edges and loops."""
    from bulkstep.api.running import run
    from bulkstep.vertex_programs.cores import Cores

    return run(graph, Cores(), **options)
