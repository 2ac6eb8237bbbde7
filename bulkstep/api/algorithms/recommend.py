"""Recommendations by similar items."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, RunKeywords, whole_number
from bulkstep.api.similarity.having import Having
from bulkstep.api.similarity.options import TOP, MaxShared, check_best, for_each_vertex

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

_NEIGHBORS = Option("How many similar ones each of the second side keeps.", whole_number(1), metavar="K")


@algorithm(
    columns={
        "vertex": "an id of the first side; --top is for each, and is 10 by default",
        "other": "one of the second that it has no edge to; --join goes by this",
        "score": "the sum of its cosines with those that the vertex has",
    },
    example="purchases.csv --top 5 --join products.csv -o offers.csv",
    own_rows=True,
    reading={"bipartite": True},
    check=check_best,
    prepare=for_each_vertex,
)
def recommend(
    graph: "Graph",
    *,
    top: int = TOP,
    neighbors: Annotated[int, _NEIGHBORS] = 100,
    max_shared: MaxShared = None,
    having: Sequence[str] | str | Having = (),
    **options: Unpack[RunKeywords],
) -> "Result":
    """For each vertex of the first column, such as a user, the best of the second that it has no edge to.

    The rows go by vertex, then best first, then by id. `having` has conditions as `Result.filter` takes them, which
    apply before each vertex's `top` are chosen.
    """
    from bulkstep.api.similarity.comparing import Comparison
    from bulkstep.api.similarity.sides import attributes_apart, beside_vertex, sides_in_order, with_two_sides

    graph = with_two_sides(graph, "recommend")
    users, items = sides_in_order(graph)
    graph, of_users = attributes_apart(graph, users)
    comparison = Comparison(graph, items, "cosine", max_shared)
    result = comparison.recommended(users, int(neighbors), int(top), Having.of(having), options)
    return result if of_users is None else beside_vertex(of_users, users, result)
