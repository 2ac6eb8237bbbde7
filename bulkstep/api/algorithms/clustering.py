"""The clustering coefficient."""

from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import RunKeywords

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={
        "clustering": "the share of the possible edges among the vertex's neighbours that exist",
        "triangles": "the pairs of its neighbours that are neighbours too",
    },
    example="friends.txt --undirected -o clustering.csv",
)
def clustering(graph: "Graph", **options: Unpack[RunKeywords]) -> "Result":
    """The local clustering coefficient, and the triangles at each vertex."""
    from bulkstep.api.running import run
    from bulkstep.vertex_programs.clustering import Clustering

    return run(graph, Clustering(), **options)
