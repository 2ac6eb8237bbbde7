"""Connected components."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from bulkstep.api.catalog import Keywords, algorithm
from bulkstep.api.parameters import (
    PREVIOUS,
    WITH_PREVIOUS,
    Changes,
    Clusters,
    Condition,
    Option,
    Rule,
    RunKeywords,
    for_stage,
    items_of,
)
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

Method = Literal["fast", "propagate"]


def _are_thresholds(given: Sequence[float] | str) -> bool:
    weights = [float(item) for item in items_of(given)]
    return 0 < len(weights) == len(set(weights)) and all(map(math.isfinite, weights))


_THRESHOLDS = Option(
    "For each of these least weights X, the columns component_X and size_X.",
    Rule(_are_thresholds, "different numbers with commas between them, as in 0.5,0.9"),
    metavar="X,Y",
    typed=str,
    reading={"weighted": True},
    names_columns=True,
    weighs="keep only the edges of some least weights",
)

_ONE_CLUSTERING = Condition(lambda keywords: keywords["thresholds"] is None, "one threshold, as --min-weight gives")
_EXTEND = Option(
    "The earlier clusters count as links, so the input need hold only new edges.",
    adds_vertices=True,
    only_for=WITH_PREVIOUS,
)


def _check(keywords: Keywords) -> None:
    if keywords["strong"] and keywords["method"] != "fast":
        raise InputError("--method propagate ignores direction, so it cannot find --strong components")
    if keywords["strong"] and keywords["extend"]:
        raise InputError("--extend cannot find --strong components, which depend on the earlier edges between them")


@algorithm(
    columns={"component": "the smallest id in the vertex's component", "size": "the number of vertices in it"},
    example="pairs.csv --weight score --thresholds 0.5,0.9 -o records.csv",
    best={"size": "largest"},
    plotted=["size"],
    reading={"negative_weights": True},  # Weights only decide which edges count, as a linker's match weights do.
    weighs=lambda keywords: keywords["clusters"] is not None and not keywords["extend"],  # for the lightest edge
    check=_check,
)
def components(
    graph: "Graph",
    *,
    strong: Annotated[bool, Option("Follow direction: each vertex of a component reaches all the others.")] = False,
    method: Annotated[Method, Option("propagate is plain HCC: a hop a superstep.")] = "fast",
    thresholds: Annotated[Sequence[float] | str | None, _THRESHOLDS] = None,
    clusters: Clusters = None,
    previous: Annotated[object, replace(PREVIOUS, only_for=_ONE_CLUSTERING)] = None,
    extend: Annotated[bool, _EXTEND] = False,
    changes: Changes = None,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Connected components, ignoring direction unless they are to be strong.

    `clusters` names a file for a second table, with a row for each component. `previous` is an earlier result, as a
    path or a table, whose labels are to last.
    """
    from bulkstep.api.clusters import cluster_table, cluster_table_by_threshold
    from bulkstep.api.connectivity import labelled
    from bulkstep.api.derived.components import labelling_program
    from bulkstep.api.result import combined
    from bulkstep.api.thresholds import at_threshold

    program = labelling_program(graph.partition, strong, method)
    if previous is not None:
        from bulkstep.api.lasting.clusterings import lasting_components

        search = partial(labelled, program=program, options=options)
        return lasting_components(graph, search, previous, extend, clusters, changes)[0]
    if thresholds is None:
        result = labelled(graph, program, options)
        if clusters is not None:
            cluster_table(result).write(clusters)
        return result

    with graph.comm.agreed():
        if not graph.weighted:
            raise InputError("thresholds need weights: read the graph with weighted=True or weight=COLUMN")
    results = {
        threshold: labelled(at_threshold(graph, float(threshold)), program, for_stage(options, f"at-{threshold}"))
        for threshold in items_of(thresholds)
    }
    if clusters is not None:
        cluster_table_by_threshold({float(threshold): each for threshold, each in results.items()}).write(clusters)
    return replace(combined({name: _suffixed(result, name) for name, result in results.items()}), graph=graph)


def _suffixed(result: "Result", threshold: str) -> "Result":
    return replace(
        result,
        by_slot={f"{column}_{threshold}": values for column, values in result.by_slot.items()},
        id_columns=[f"component_{threshold}"],
        summary={f"{figure}_{threshold}": value for figure, value in result.summary.items()},
        best={f"size_{threshold}": "largest"},
    )
