"""The queries of a random walk with restart, from however they were given to one table."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.api.parameters import Query
from bulkstep.api.rows.foreign import is_table
from bulkstep.buffers.arrays import strings
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import Names
from bulkstep.io.files.discovery import find_sources
from bulkstep.io.files.paths import Location, Locations, listed, shown, uncompressed
from bulkstep.io.files.source import Source
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_query
from bulkstep.io.remote.urls import is_url

# What Spark, Hadoop and Dask, DuckDB, Hive, Polars and `split` call the files of one table.
_PART = re.compile(r"part[-_.].*|data_\d+\..*|\d{6}_\d+.*|\d+\.parquet|x[a-z]{2}")


class WeightedNames(NamedTuple):
    names: Sequence[object]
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
        return cls.of_shares(list(named), list(named.values())[share.start : share.stop], comm)

    @classmethod
    def of_shares(cls, names: Sequence[str], own: Sequence[WeightedNames], comm: Comm) -> "Queries":
        """Every rank gives all the names, and its own share of the queries."""
        share = comm.share_of(len(names))
        numbers = np.arange(share.start, share.stop).repeat(np.array([len(query.names) for query in own], np.intp))
        vertices = _texts([name for query in own for name in query.names])
        return cls(_texts(names), numbers, vertices, np.concatenate([np.empty(0), *(query.weights for query in own)]))


def gather_queries(
    query: Query | None, queries: Mapping[str, Query], files: Locations, encoding: str | None, weight: str | None = None
) -> dict[str, WeightedNames]:
    """Return the names and weights of each, by the name of its column. `weight` is a column of the files."""
    found = [] if query is None else [("score", _weighted(query))]
    found += [(str(name), _weighted(each)) for name, each in queries.items()]
    paths = listed(files)
    columns = names_for_files(paths, ["vertex", *dict(found)]) if found or len(paths) > 1 else ["score"]
    for path, column in zip(paths, columns, strict=False):
        may_be_folder = "*" not in str(path) if is_url(path) else Path(path).is_dir()
        if may_be_folder and len(sources := find_sources([path])) > 1 and not are_parts(sources):
            raise InputError(
                f"--query-file {shown(path)} would make one query of its {len(sources):,} files. For a query from "
                f"each, say --queries {shown(path)}; for one from all, name them with a wildcard in quotes"
            )
        found.append((column, read_query_file(path, encoding, weight)))
    if not found:
        raise InputError("a random walk needs somewhere to start: give --query ID, --query-file FILE or --queries")
    if len(dict(found)) < len(found):
        raise InputError("two queries would make columns of one name")
    return dict(found)


def read_query_file(path: Location, encoding: str | None, weight: str | None = None) -> WeightedNames:
    names, weights = read_query(path, ReadOptions(encoding=encoding), weight)
    return WeightedNames(names.to_pylist(), weights)


def names_for_files(paths: Sequence[Location], taken: Sequence[str] = ()) -> list[str]:
    """A query is named after its file without the ending or, where that name is not its own, by its whole path."""
    stems = [uncompressed(Path(PurePosixPath(shown(path)).name)).stem for path in paths]
    counts = Counter([*taken, *stems])
    return [stem if counts[stem] == 1 else shown(path) for path, stem in zip(paths, stems, strict=True)]


def are_parts(sources: Sequence[Source]) -> bool:
    """Tell whether files are named as the parts of one table are."""
    return all(_PART.fullmatch(source.name) for source in sources)


def _texts(names: Iterable[object]) -> pa.Array:
    """A name from the command line may hold bytes that are no text, and is then no vertex's."""
    return strings([str(name).encode(errors="backslashreplace").decode() for name in names])


def _weighted(query: Query) -> WeightedNames:
    if isinstance(query, WeightedNames):
        return query
    if hasattr(query, "iloc"):
        raise InputError("a pandas Series could hold names or weights: pass its .tolist() or its .to_dict()")
    if any(map(np.ndim, query.values())) if isinstance(query, Mapping) else is_table(query):
        raise InputError("--query takes names, or a dict of their weights. A table goes to --queries")
    names = list(query) if isinstance(query, Iterable) and not isinstance(query, str) else [query]
    weights = np.array(list(query.values()), np.float64) if isinstance(query, Mapping) else np.ones(len(names))
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("a query's weights must be finite and not negative")
    return WeightedNames(names, weights)
