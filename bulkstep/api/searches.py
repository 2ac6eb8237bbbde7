"""Running a search from its sources, and cutting its result down to the path that leads to a target."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import Name, RunKeywords
from bulkstep.api.result import Result, only_rows_of
from bulkstep.api.running import run
from bulkstep.errors import InputError
from bulkstep.vertex_programs.search import Search, TracePath


def search(
    graph: Graph,
    programs: tuple[type[Search], type[Search]],
    source: Name | Iterable[Name],
    paths: bool,
    target: Name | None,
    options: RunKeywords,
) -> Result:
    """`programs` are the plain search, and the one that also keeps `via`."""
    plain, with_via = programs
    # The programs declare vertex ids, and `run` turns these names into them.
    sources: list[Any] = list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    with graph.comm.agreed():
        if not sources:
            raise InputError("a search needs at least one source")
    if target is None:
        return _summarised(run(graph, (with_via if paths else plain)(sources=sources), **options))
    graph.ids_of([target])  # so that a mistyped one is refused before the search
    tree = _summarised(run(graph, with_via(sources=sources), **options))
    path = path_to(target, tree)
    if not paths:
        tree = replace(tree, by_slot={name: values for name, values in tree.by_slot.items() if name != "via"})
    return only_rows_of(path, tree)


def _summarised(result: Result) -> Result:
    """Counting once at the end spares each superstep of a long search a round with the master."""
    column, lengths = next(iter(result.by_slot.items()))
    with monitor.phase("compute"):
        result.summary["reached"] = result.comm.sum(np.ma.count(lengths))
        if column == "hops":
            result.summary["depth"] = int(result.comm.stack(np.ma.getdata(lengths).max(initial=0)).max())
    return result


def path_to(target: Any, tree: Result) -> np.ndarray:
    """Return the ids from a source to the target, on every rank."""
    graph, comm = tree.graph, tree.comm
    remaining = run(graph, TracePath(target=target), start=tree).by_slot["remaining"]
    on_path = np.flatnonzero(remaining >= 0)
    lengths = next(iter(tree.by_slot.values()))
    is_reached = comm.any(bool(np.ma.count(lengths[on_path])))
    with comm.agreed():
        if not is_reached:
            hint = "" if graph.undirected else ". Edges are followed forwards only, unless you pass --undirected"
            raise InputError(f"no path leads from the source to {str(target)!r}{hint}")
    path = np.zeros(comm.sum(len(on_path)), np.int64)
    path[remaining[on_path]] = graph.partition.placement.ids[on_path]
    return comm.sums(path)[::-1]
