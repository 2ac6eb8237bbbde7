"""PageRank."""

from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import DAMPING_OPTION, Epsilon, Option, RunKeywords, whole_number
from bulkstep.defaults import DAMPING, EPSILON

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"pagerank": "the share of its time that a random surfer spends at the vertex"},
    example="links.csv --top 100 -o best.csv",
    plotted=["pagerank"],
)
def pagerank(
    graph: "Graph",
    *,
    damping: Annotated[float, DAMPING_OPTION] = DAMPING,
    epsilon: Epsilon = EPSILON,
    iterations: Annotated[int | None, Option("Make exactly this many updates instead.", whole_number(0))] = None,
    dangling: Annotated[Literal["spread", "leak"], Option("What becomes of rank that has no way out.")] = "spread",
    **options: Unpack[RunKeywords],
) -> "Result":
    """PageRank.

    It runs until one update's L1 change is below `epsilon`, or for exactly `iterations` updates.
    """
    from bulkstep.api.running import run
    from bulkstep.api.weights import check_weights
    from bulkstep.vertex_programs.pagerank import PageRank

    check_weights(graph)
    program = PageRank(damping=damping, epsilon=epsilon, iterations=iterations, leak=dangling == "leak")
    return run(graph, program, **options)
