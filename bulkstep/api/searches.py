"""Running a search from its sources, and cutting its result down to the path that leads to a target."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import Name, RunKeywords, names_in
from bulkstep.api.result import Result, only_rows_of
from bulkstep.api.results.joins import sources_in
from bulkstep.api.rows.foreign import is_location
from bulkstep.api.running import run
from bulkstep.errors import InputError
from bulkstep.io.values.names import as_text
from bulkstep.tables.joining import ids_of
from bulkstep.vertex_programs.search import Search, TracePath
from bulkstep.wording import counted, quoted


class Extent(NamedTuple):
    """Where a search starts, and how far it may go."""

    source: Name | Iterable[Name] | None
    table: object  # of more sources
    column: str | None  # of their ids
    limit: float | None


def search(
    graph: Graph,
    programs: tuple[type[Search], type[Search]],
    extent: Extent,
    paths: bool,
    target: Name | None,
    options: RunKeywords,
) -> Result:
    """`programs` are the plain search, and the one that also keeps `via`."""
    plain, with_via = programs
    given = _parameters(extent, graph)
    if target is None:
        return _summarised(run(graph, (with_via if paths else plain)(**given), **options))
    graph.ids_of([target])  # so that a mistyped one is refused before the search
    tree = _summarised(run(graph, with_via(**given), **options))
    path = path_to(target, tree, is_limited=extent.limit is not None)
    if not paths:
        tree = replace(tree, by_slot={name: values for name, values in tree.by_slot.items() if name != "via"})
    return only_rows_of(path, tree)


def _parameters(extent: Extent, graph: Graph) -> dict[str, Any]:
    source, table, column, limit = extent
    names = names_in(source)
    with graph.comm.agreed():
        if not names and table is None:
            raise InputError("a search needs at least one source")
    # The programs declare vertex ids, and `run` turns the names into them.
    listed = None if table is None else _listed_ids(table, column, graph)
    return {"sources": names, "listed": listed, "limit": None if limit is None else float(limit)}


def _listed_ids(table: object, column: str | None, graph: Graph) -> np.ndarray:
    """A source that the graph lacks has no edges, and so changes no distance. It is counted, and passed over."""
    comm = graph.comm
    with comm.agreed():
        if isinstance(table, list | tuple | set | np.ndarray) and not is_location(table):
            raise InputError("sources takes a table, or the path of one. Give a list of names as source")
    with monitor.phase("load"):
        names, source = sources_in(table, column, graph.partition, graph.report)
        ids = ids_of(names, graph.partition.placement.directory)
    known = np.unique(np.concatenate(comm.allgather_bytes(np.unique(ids[ids >= 0]))).view(np.int64))
    unknown = np.flatnonzero(ids < 0)
    examples = [name for row in unknown[:1] for name in as_text(names[row : row + 1]).to_pylist()]
    examples, unknown_count = list(chain(*comm.allgather(examples))), comm.sum(len(unknown))
    with comm.agreed():
        if not len(known):
            raise InputError(f"{source} lists none of the graph's vertices, and a search needs at least one source")
    others = f", and {unknown_count:,} not in the graph, such as {quoted(examples[0])}" if examples else ""
    monitor.note(f"{counted(len(known), 'source')} from {source}{others}")
    return known


def _summarised(result: Result) -> Result:
    """Counting once at the end spares each superstep of a long search a round with the master."""
    column, lengths = next(iter(result.by_slot.items()))
    with monitor.phase("compute"):
        result.summary["reached"] = result.comm.sum(np.ma.count(lengths))
        if column == "hops":
            result.summary["depth"] = int(result.comm.reduce(np.maximum, np.ma.getdata(lengths).max(initial=0)))
    return result


def path_to(target: Any, tree: Result, is_limited: bool = False) -> np.ndarray:
    """Return the ids from a source to the target, on every rank."""
    graph, comm = tree.graph, tree.comm
    remaining = run(graph, TracePath(target=target), start=tree).by_slot["remaining"]
    on_path = np.flatnonzero(remaining >= 0)
    lengths = next(iter(tree.by_slot.values()))
    is_reached = comm.any(bool(np.ma.count(lengths[on_path])))
    with comm.agreed():
        if not is_reached:
            hint = "" if graph.undirected else ". Edges are followed forwards only, unless you pass --undirected"
            path_of = "no path within that limit" if is_limited else "no path"
            raise InputError(f"{path_of} leads from the source to {str(target)!r}{hint}")
    path = np.zeros(comm.sum(len(on_path)), np.int64)
    path[remaining[on_path]] = graph.partition.placement.ids[on_path]
    return comm.sums(path)[::-1]
