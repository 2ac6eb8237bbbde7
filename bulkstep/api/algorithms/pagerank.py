"""PageRank."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import DAMPING_OPTION, EPSILON_OPTION, Condition, Option, RunKeywords, whole_number
from bulkstep.api.start_option import Start, read_start
from bulkstep.defaults import DAMPING, EPSILON

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

_CONVERGING = Condition(lambda keywords: keywords["iterations"] is None, "a run without --iterations")


@algorithm(
    columns={"pagerank": "the share of its time that a random surfer spends at the vertex"},
    example="links.csv --top 100 -o best.csv",
    plotted=["pagerank"],
    weighs=True,
    prepare=read_start,
)
def pagerank(
    graph: "Graph",
    *,
    damping: Annotated[float, DAMPING_OPTION] = DAMPING,
    epsilon: Annotated[float, replace(EPSILON_OPTION, only_for=_CONVERGING)] = EPSILON,
    iterations: Annotated[int | None, Option("Make exactly this many updates instead.", whole_number(0))] = None,
    dangling: Annotated[Literal["spread", "leak"], Option("What becomes of rank that has no way out.")] = "spread",
    start: Start = None,
    **options: Unpack[RunKeywords],
) -> "Result":
    """PageRank.

    It runs until one update's L1 change is below `epsilon`, or for exactly `iterations` updates. `start` is an
    earlier result, or a table or file with the columns `vertex` and `pagerank`.
    """
    from bulkstep.api.running import run
    from bulkstep.api.warm_starts import earlier_scores
    from bulkstep.api.weights import check_weights
    from bulkstep.vertex_programs.pagerank import PageRank

    check_weights(graph)
    program = PageRank(damping=damping, epsilon=epsilon, iterations=iterations, leak=dangling == "leak")
    if start is not None:
        start, total = earlier_scores(graph, start, "pagerank")
        program.start_total = max(total, 1.0) if program.leak else total  # Scores that leak add up to less than 1.
    return run(graph, program, start=start, **options)
