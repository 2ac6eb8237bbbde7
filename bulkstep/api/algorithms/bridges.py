"""Bridges."""

from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import RunKeywords

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={
        "source": "the end with the smaller id",
        "target": "the other end",
        "smaller_side": "the number of vertices that the edge's removal would cut off",
    },
    example="pairs.csv --having 'smaller_side > 1' -o weak_links.csv",
    own_rows=True,
)
def bridges(graph: "Graph", **options: Unpack[RunKeywords]) -> "Result":
    """The edges whose removal splits a component, ignoring direction and repeats."""
    from bulkstep.api.listing import listed
    from bulkstep.api.running import run
    from bulkstep.vertex_programs.bridges import Bridges

    ends = ["source", "target"]
    return listed(run(graph, Bridges(), **options), order=ends, joined_by=ends, ranked_by="smaller_side")
