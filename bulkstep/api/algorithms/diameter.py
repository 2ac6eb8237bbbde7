"""The exact diameter."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import RunKeywords

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(columns={"hops": "the vertex's place along one longest shortest path"}, example="roads.txt")
def diameter(graph: "Graph", **options: Unpack[RunKeywords]) -> "Result":
    """The exact diameter, ignoring direction, and a path that long."""
    import numpy as np

    from bulkstep.api.connectivity import weak_components
    from bulkstep.api.result import after, only_rows_of
    from bulkstep.api.running import run
    from bulkstep.api.searches import path_to
    from bulkstep.vertex_programs.diameter import Diameter, TreeInBothDirections

    bounds = run(graph, Diameter(), start=weak_components(graph), **options)
    summary = {"diameter": bounds.summary["diameter"]}
    if graph.num_vertices == 0:
        return replace(bounds, by_slot={"hops": np.empty(0, np.int64)}, summary=summary)
    first = graph.partition.placement.directory.names_of(np.array([bounds.summary["end"]])).to_pylist()
    tree = run(graph, TreeInBothDirections(sources=first))
    path = path_to(tree.top(1, "hops")["vertex"][0].as_py(), tree)
    hops = replace(tree, by_slot={"hops": tree.by_slot["hops"]}, summary=summary)
    return only_rows_of(path, after([bounds], hops))
