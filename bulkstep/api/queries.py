"""The queries of a random walk with restart, from however they were given to one table."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.api.parameters import Query
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.arrays import strings
from bulkstep.io.batches import Names
from bulkstep.io.options import ReadOptions
from bulkstep.io.paths import Locations, listed, uncompressed
from bulkstep.io.reading import read_query


class WeightedNames(NamedTuple):
    names: list[Any]
    weights: np.ndarray


class Queries(NamedTuple):
    """Rows of a query, a vertex and a weight, spread over the ranks."""

    names: pa.Array  # of all the queries, on every rank
    numbers: np.ndarray  # for each of this rank's rows, its query's place in `names`
    vertices: Names
    weights: np.ndarray
    is_table: bool = False  # They were given as a table or a folder, and their result is long.

    @classmethod
    def of(cls, named: Mapping[str, WeightedNames], comm: Comm) -> "Queries":
        """Every rank gives the same queries, and keeps its share of them."""
        share = comm.share_of(len(named))
        own = list(named.values())[share.start : share.stop]
        numbers = np.repeat(np.arange(share.start, share.stop), [len(query.names) for query in own] or 0)
        vertices = _texts([name for query in own for name in query.names])
        return cls(_texts(named), numbers, vertices, np.concatenate([np.empty(0), *(query.weights for query in own)]))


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


def _texts(names: Iterable[object]) -> pa.Array:
    """A name from the command line may hold bytes that are no text, and is then no vertex's."""
    return strings([str(name).encode(errors="backslashreplace").decode() for name in names])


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
