"""Random walk with restart."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import Keywords, Setting, algorithm
from bulkstep.api.parameters import DAMPING_OPTION, Epsilon, Option, Query, Rule, RunKeywords, whole_number
from bulkstep.defaults import DAMPING, EPSILON
from bulkstep.errors import InputError
from bulkstep.io.paths import Locations

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

_QUERY = Option("A vertex to restart from; repeatable.", metavar="ID", typed=list[str])
_QUERY_FILE = Option(
    "One query, as rows of an id and perhaps a weight. Several files give a column each.",
    metavar="FILE",
    typed=list[str],
    file="read",
    names_columns=True,
)
_RESTART = Option(
    "The chance that it restarts: 1 minus the damping.", Rule(lambda value: 0 <= 1 - value < 1, "above 0 and at most 1")
)


def _check(keywords: Keywords) -> None:
    if keywords["damping"] is not None and keywords["restart"] is not None:
        raise InputError("give --damping or --restart, not both: --restart R means --damping 1-R")
    whole_number(0).check("top", keywords["top"])


def _read_queries(keywords: Keywords, setting: Setting) -> Keywords:
    from bulkstep.api.queries import gather_queries

    with setting.comm.agreed():
        queries = gather_queries(keywords.get("query"), {}, keywords.get("query_file", ()), setting.encoding)
    return keywords | {"query": None, "query_file": (), "queries": queries}


@algorithm(
    columns={"score": "the share of its time that the walk spends at the vertex"},
    example="network.tsv --undirected --query TP53 --top 50",
    plotted=["score"],
    check=_check,
    prepare=_read_queries,
)
def rwr(
    graph: "Graph",
    query: Annotated[Query | None, _QUERY] = None,
    *,
    queries: Mapping[str, Query] | None = None,
    query_file: Annotated[Locations, _QUERY_FILE] = (),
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
    column `score`. Each of `queries`, and each of several files, gives a column of its name. With `top`, the result
    is long instead: rows of `query`, `vertex` and `score`, the best `top` for each query.
    """
    from bulkstep.api.queries import Queries, gather_queries
    from bulkstep.api.seeds import Seeds
    from bulkstep.api.walks import Walks
    from bulkstep.api.weights import check_weights

    damping = 1 - restart if restart is not None else DAMPING if damping is None else damping
    check_weights(graph)
    with graph.comm.agreed():
        named = gather_queries(query, queries or {}, query_file, encoding)
    table = Queries.of(named, graph.comm)
    seeds = Seeds.of(table, graph.partition.placement.directory, skip_missing)
    walks = Walks(graph, seeds, damping, epsilon, exclude_query, options)
    return walks.long(top) if table.is_table or top is not None else walks.wide()
