"""Vertices that share neighbours."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from bulkstep.api.catalog import Setting, algorithm
from bulkstep.api.parameters import Condition, Keywords, Option, Rule, RunKeywords, items_of
from bulkstep.api.similarity.having import Having
from bulkstep.api.similarity.options import TOP, MaxShared, check_best, for_each_vertex
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

Metric = Literal["jaccard", "cosine", "adamic-adar", "common"]

_SIDE = Option(
    "Read the two columns as two kinds of vertex, and compare those of this one.",
    metavar="COLUMN",
    typed=str,
    reading={"bipartite": True},
)
_PAIRS = Option("Score these pairs instead, in their order.", metavar="FILE", typed=str, file="read later")
_PAIR_COLUMNS = Option(
    "The two columns of --pairs, if they are not evident.",
    Rule(lambda given: len(items_of(given)) == 2, "two columns, as in left,right"),
    metavar="A,B",
    typed=str,
    only_for=Condition(lambda keywords: keywords["pairs"] is not None, "--pairs"),
)


def _check(keywords: Keywords) -> None:
    if keywords["pairs"] is not None and (keywords["top"] != TOP or keywords["having"]):
        raise InputError("with --pairs, every pair gets its row: use the result's top() and filter()")
    if keywords["pairs"] is None and keywords["encoding"] is not None:
        raise InputError("--encoding is only for --pairs")
    check_best(keywords)


def _prepare(keywords: Keywords, setting: Setting) -> Keywords:
    return keywords | {"encoding": setting.encoding} if "pairs" in keywords else for_each_vertex(keywords, setting)


@algorithm(
    columns={
        "vertex": "your own id; --top is for each, and is 10 by default",
        "other": "a vertex that shares neighbours with it",
        "score": "by --metric; the best come first",
    },
    example="ratings.csv --side movieId --metric cosine --top 5 -o alike.csv",
    own_rows=True,
    check=_check,
    prepare=_prepare,
)
def similar(
    graph: "Graph",
    *,
    metric: Annotated[Metric, Option("How the shared neighbours are scored.")] = "jaccard",
    top: int = TOP,
    max_shared: MaxShared = None,
    side: Annotated[str | int | None, _SIDE] = None,
    pairs: Annotated[object, _PAIRS] = None,
    pair_columns: Annotated[Sequence[str] | str | None, _PAIR_COLUMNS] = None,
    having: Sequence[str] | str | Having = (),
    encoding: str | None = None,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Each vertex's most similar others, by the neighbours that they share. Direction, repeats and loops are ignored.

    The rows go by vertex, then best first, then by id. `having` has conditions as `Result.filter` takes them, which
    apply before each vertex's `top` are chosen. `pairs` is a list or any table of them, with files in `encoding`.
    """
    from bulkstep.api.similarity.comparing import Comparison
    from bulkstep.api.similarity.pairs import scored_pairs
    from bulkstep.api.similarity.sides import side_named, with_two_sides

    graph = graph if side is None else with_two_sides(graph, "--side")
    comparison = Comparison(graph, None if side is None else side_named(str(side), graph), metric, max_shared)
    if pairs is not None:
        return scored_pairs(pairs, items_of(pair_columns or ()), encoding, comparison, options)
    return comparison.most_similar(int(top), Having.of(having), options)
