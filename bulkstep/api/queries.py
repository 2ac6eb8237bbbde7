"""The queries of a random walk with restart, from however they were given to one matrix of weights."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.errors import InputError
from bulkstep.io.options import ReadOptions
from bulkstep.io.paths import Locations, listed, uncompressed
from bulkstep.io.reading import read_query
from bulkstep.wording import and_more

Query: TypeAlias = int | str | Iterable[int | str] | Mapping[Any, float]


class WeightedNames(NamedTuple):
    names: list[Any]
    weights: np.ndarray


def gather_queries(
    query: Query | None, queries: Mapping[str, Query], files: Locations, encoding: str | None
) -> dict[str, WeightedNames]:
    """The names and weights of each, by the name of its column."""
    found = [] if query is None else [("score", _weighted(query))]
    found += [(str(name), _weighted(each)) for name, each in queries.items()]
    paths = [Path(file) for file in listed(files)]
    stems = [uncompressed(path).stem for path in paths]
    taken = ["vertex", *(name for name, _ in found), *stems]
    is_alone = len(paths) == 1 and not found
    for path, stem in zip(paths, stems, strict=True):
        names, weights = read_query(path, ReadOptions(encoding=encoding))
        column = "score" if is_alone else stem if taken.count(stem) == 1 else str(path)
        found.append((column, WeightedNames(names.to_pylist(), weights)))
    if not found:
        raise InputError("a random walk needs somewhere to start: give --query ID or --query-file FILE")
    if len(dict(found)) < len(found):
        raise InputError("two queries would make columns of one name")
    return dict(found)


def restart_weights(
    graph: Graph, queries: dict[str, WeightedNames], skip_missing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted ids of all the queries' vertices, and for each its share of each query."""
    ids = [graph.partition.placement.directory.ids_of(query.names) for query in queries.values()]
    seeds = np.unique(np.concatenate(ids))
    seeds = seeds[seeds >= 0]
    matrix = np.zeros((len(seeds), len(queries)))
    with graph.comm.agreed():
        for column, ((name, (names, weights)), found) in enumerate(zip(queries.items(), ids, strict=True)):
            known = np.flatnonzero(found >= 0)
            if missing := [str(names[i]) for i in np.flatnonzero(found < 0)]:
                listing = and_more(", ".join(map(repr, missing[:5])), len(missing) - 5)
                if not skip_missing:
                    raise InputError(f"the graph has no vertex {listing}; --skip-missing passes over such query ids")
                monitor.note(f"Skipped {len(missing):,} of {len(names):,} query ids, not in the graph: {listing}")
            if not weights[known].any():
                raise InputError(f"the query {name} has no vertex of the graph with a weight above 0")
            rows, shares = seeds.searchsorted(found[known]), weights[known] / weights[known].max()
            matrix[rows, column] = shares
            if len(clashes := known[matrix[rows, column] != shares]):
                raise InputError(f"the query {name} lists {str(names[clashes[0]])!r} twice, with different weights")
    return seeds, matrix / matrix.sum(axis=0)


def _weighted(query: Query) -> WeightedNames:
    if isinstance(query, WeightedNames):
        return query
    if hasattr(query, "iloc"):
        raise InputError("a pandas Series could hold names or weights: pass its .tolist() or its .to_dict()")
    names = list(query) if isinstance(query, Iterable) and not isinstance(query, str) else [query]
    weights = np.array(list(query.values()), np.float64) if isinstance(query, Mapping) else np.ones(len(names))
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("a query's weights must be finite and not negative")
    return WeightedNames(names, weights)
