"""Breadth-first search."""

from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Paths, RunKeywords, Sources, Target

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={
        "hops": "the fewest edges from the source; empty where there is no way",
        "via": "with --paths, the vertex before this one on a shortest path",
    },
    example="links.csv --source /home -o depth.csv",
    best={"hops": "smallest"},
)
def bfs(
    graph: "Graph", source: Sources, *, paths: Paths = False, target: Target = None, **options: Unpack[RunKeywords]
) -> "Result":
    """The fewest hops from a source.

    `source` is a name or a list of names. With `target`, the rows are one shortest path to it, in order.
    """
    from bulkstep.api.searches import search
    from bulkstep.vertex_programs.bfs import BreadthFirstSearch, BreadthFirstTree

    return search(graph, (BreadthFirstSearch, BreadthFirstTree), source, paths, target, options)
