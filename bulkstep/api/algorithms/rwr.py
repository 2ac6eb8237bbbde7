"""Random walk with restart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import Keywords, Setting, algorithm
from bulkstep.api.parameters import (
    DAMPING_OPTION,
    Condition,
    Epsilon,
    Option,
    Query,
    Rule,
    RunKeywords,
    items_of,
    whole_number,
)
from bulkstep.defaults import DAMPING, EPSILON, SHOWN_ROWS
from bulkstep.errors import InputError
from bulkstep.io.files.paths import Locations, listed

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result
    from bulkstep.api.rwr.queries import Queries
    from bulkstep.comm.group import Comm

_QUERY = Option("A vertex to restart from; repeatable.", metavar="ID", typed=list[str], example="a")
_QUERIES = Option(
    "Many queries: rows of a query, an id and perhaps a weight, or a folder with a file for each.",
    metavar="TABLE|FOLDER",
    typed=str,
    file="read",
)
_QUERY_FILE = Option(
    "One query, as rows of an id and perhaps a weight. Several files give a column each.",
    metavar="FILE",
    typed=list[str],
    file="read",
    names_columns=True,
)
_QUERY_COLUMNS = Option(
    "The columns of --queries. Default: query, or else the first; and the other.",
    Rule(lambda given: len(items_of(given)) == 2, "two columns, as in pathway,gene"),
    metavar="QUERY,ID",
    typed=str,
    only_for=Condition(lambda keywords: _is_table(keywords["queries"]), "a table of --queries"),
)
_QUERY_WEIGHT = Option(
    "The column of the queries' weights.",
    metavar="COLUMN",
    only_for=Condition(
        lambda keywords: _is_table(keywords["queries"]) or bool(keywords["query_file"]), "--queries and --query-file"
    ),
)
_RESTART = Option(
    "The chance that it restarts: 1 minus the damping.", Rule(lambda value: 0 <= 1 - value < 1, "above 0 and at most 1")
)


def _is_table(queries: object) -> bool:
    """A dict holds a query under each name, unless its names are those of a table's columns."""
    return {"query", "vertex"} <= queries.keys() if isinstance(queries, Mapping) else queries is not None


def _check(keywords: Keywords) -> None:
    if keywords["damping"] is not None and keywords["restart"] is not None:
        raise InputError("give --damping or --restart, not both: --restart R means --damping 1-R")
    whole_number(0).check("top", keywords["top"])
    if _is_table(keywords["queries"]) and (keywords["query"] is not None or keywords["query_file"]):
        raise InputError("--queries holds all the queries, so leave out --query and --query-file")


def _prepare(keywords: Keywords, setting: Setting) -> Keywords:
    """The command's `--top` is for each query, and so is the walk's own business."""
    count = len(listed(keywords.get("query_file", ()))) + ("query" in keywords)
    with setting.comm.agreed():
        if count > 1 and setting.top is not None and setting.by is None:
            raise InputError(
                "several queries give a column each, so --top needs --by COLUMN. "
                "For the best vertices of each query, put the files in a folder and give that to --queries"
            )
    given = {name: keywords[name] for name in ("query", "queries", "query_file", "query_columns") if name in keywords}
    others = {name: value for name, value in keywords.items() if name not in given}
    queries = _read(setting.comm, setting.encoding, keywords.get("query_weight"), **given)
    top = SHOWN_ROWS if setting.top is None and setting.is_shown else setting.top
    return others | {"queries": queries} | ({"top": top} if queries.is_table else {})


def _read(
    comm: "Comm",
    encoding: str | None,
    weight: str | None,
    query: Query | None = None,
    queries: object = None,
    query_file: Locations = (),
    query_columns: Sequence[str] | str | None = None,
) -> "Queries":
    from bulkstep.api.rwr.queries import Queries, gather_queries
    from bulkstep.api.rwr.query_tables import read_queries

    if isinstance(queries, Queries):
        return queries
    if _is_table(queries):
        return read_queries(queries, items_of(query_columns or ()), weight, encoding, comm)
    with comm.agreed():
        named = gather_queries(query, queries if isinstance(queries, Mapping) else {}, query_file, encoding, weight)
    return Queries.of(named, comm)


@algorithm(
    columns={
        "score": "the share of its time that the walk spends at the vertex",
        "query": "with --queries, which one the row is for; --top is then for each",
    },
    example="network.tsv --undirected --queries sets.csv --top 50 --exclude-query",
    plotted=["score"],
    weighs=True,
    check=_check,
    prepare=_prepare,
)
def rwr(
    graph: "Graph",
    query: Annotated[Query | None, _QUERY] = None,
    *,
    queries: Annotated[object, _QUERIES] = None,
    query_file: Annotated[Locations, _QUERY_FILE] = (),
    query_columns: Annotated[Sequence[str] | str | None, _QUERY_COLUMNS] = None,
    query_weight: Annotated[str | None, _QUERY_WEIGHT] = None,
    damping: Annotated[float | None, replace(DAMPING_OPTION, shown_default=str(DAMPING))] = None,
    restart: Annotated[float | None, _RESTART] = None,
    epsilon: Epsilon = EPSILON,
    skip_missing: Annotated[bool, Option("Pass over query ids that the graph lacks.")] = False,
    exclude_query: Annotated[bool, Option("Leave each query's own vertices out of its result.")] = False,
    top: int | None = None,
    encoding: str | None = None,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Random walk with restart: how near each vertex is to a query.

    A query is a name, a list of names, or a mapping of names to weights. `query`, or a lone query file, gives the
    column `score`. Each of several files, and each entry of a mapping of `queries`, gives a column of its name.

    Where `queries` is a frame or a path, or `top` is given, the result is long instead: rows of `query`, `vertex` and
    `score`, by query and then best first, and at most `top` for each query.
    """
    from bulkstep.api.rwr.batches import Walks
    from bulkstep.api.rwr.seeds import Seeds
    from bulkstep.api.weights import check_weights

    damping = 1 - restart if restart is not None else DAMPING if damping is None else damping
    check_weights(graph)
    table = _read(graph.comm, encoding, query_weight, query, queries, query_file, query_columns)
    seeds = Seeds.of(table, graph.partition.placement.directory, skip_missing)
    walks = Walks(graph, seeds, damping, epsilon, exclude_query, options)
    return walks.long(top) if table.is_table or top is not None else walks.wide()
