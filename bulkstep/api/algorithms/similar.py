"""Vertices that share neighbours."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from bulkstep.api.catalog import Setting, algorithm
from bulkstep.api.parameters import MAX_SHARED, Condition, Keywords, Option, Rule, RunKeywords, items_of, whole_number
from bulkstep.api.similarity.having import Having
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

TOP = 10

MaxShared = Annotated[
    int | None, Option("Pass over the neighbours that more than so many vertices share.", MAX_SHARED, metavar="N")
]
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


def check_best(keywords: Keywords) -> None:
    if keywords["top"] is None:
        raise InputError("--top needs a number. For all the rows, give one as large as the graph")
    whole_number(0).check("top", keywords["top"])
    Having.of(keywords["having"]).score_range()


def for_each_vertex(keywords: Keywords, setting: Setting) -> Keywords:
    """The command's `--top` is for each vertex, and so it and `--having` are the search's own business."""
    keywords = keywords | {"top": TOP if setting.top is None else setting.top}
    keywords["having"] = Having(setting.having, setting.joined)
    with setting.comm.agreed():
        check_best(keywords)
    return keywords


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
