"""Single-source shortest paths."""

from typing import TYPE_CHECKING, Any, Unpack, cast

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import RunKeywords, Source
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"distance": "the least total weight from the source; empty where there is no way"},
    example="roads.csv --undirected --weight km --source Oslo -o distances.csv",
    best={"distance": "smallest"},
    reading={"weighted": True, "keep_lightest": True},
)
def sssp(graph: "Graph", source: Source, **options: Unpack[RunKeywords]) -> "Result":
    """The least total weight from a source."""
    from bulkstep.api.running import run
    from bulkstep.api.weights import check_weights
    from bulkstep.vertex_programs.sssp import ShortestPaths

    with graph.comm.agreed():
        if not graph.weighted:
            raise InputError("sssp needs weights: read the graph with weighted=True, or count hops with bfs")
        if graph.cleaning.duplicates == "drop" and not graph.cleaning.keep_lightest:
            raise InputError(
                "this graph kept the heaviest of repeated edges; for sssp, read it with keep_lightest=True"
            )
    check_weights(graph, tiny_is_fine=True)
    return run(graph, ShortestPaths(source=cast(Any, source)), **options)
