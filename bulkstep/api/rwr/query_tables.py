"""Many queries at once: from a table with rows `query, id [, weight]`, or from a folder with a file for each."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.inputs.table_sources import own_rows
from bulkstep.api.rows.foreign import is_location
from bulkstep.api.rwr.queries import Queries, are_parts, names_for_files, read_query_file
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import Names
from bulkstep.io.detection.headings import headed, is_position, usual_ids
from bulkstep.io.faults import Faults
from bulkstep.io.files.paths import Locations, listed
from bulkstep.io.files.source import Source
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel.file_set import find_files
from bulkstep.io.table_files import open_table
from bulkstep.io.values.ids import for_looking_up
from bulkstep.io.values.names import as_names, plain_array
from bulkstep.io.values.weights import checked_weights
from bulkstep.loading.records import number_rows
from bulkstep.memory.budget import Budget
from bulkstep.tables.moving import everywhere
from bulkstep.tables.named_rows import joined_end_to_end
from bulkstep.wording import and_more, counted


class _Columns(NamedTuple):
    query: str
    id: str
    weight: str | None


def read_queries(
    table: object, columns: Sequence[str], weight: str | None, encoding: str | None, comm: Comm
) -> Queries:
    """Collective. `columns` are those of the query and the id, if the user has named them."""
    if not is_location(table):
        queries = _from_frame(own_rows(table, comm), columns, weight, comm)
    elif _is_one_table(sources := find_files(table, comm), table):
        queries = _from_table(table, columns, weight, encoding, comm)
    else:
        queries = _from_a_file_each(sources, weight, encoding, comm)
    with comm.agreed():
        if not len(queries.names):
            raise InputError("--queries holds no query")
    return queries._replace(is_table=True)


def _is_one_table(sources: list[Source], given: Locations) -> bool:
    is_named = len(sources) == 1 and sources[0].name == PurePosixPath(str(listed(given)[0]).partition("?")[0]).name
    return is_named or are_parts(sources)


def _from_a_file_each(sources: list[Source], weight: str | None, encoding: str | None, comm: Comm) -> Queries:
    names = names_for_files([source.location for source in sources])
    with comm.agreed(), monitor.silenced():
        own = [read_query_file(sources[number].location, encoding, weight) for number in comm.share_of(len(sources))]
    monitor.note(f"Queries from {and_more(sources[0], len(sources) - 1)}, a file each")
    return Queries.of_shares(names, own, comm)


def _from_table(
    locations: Locations, given: Sequence[str], weight: str | None, encoding: str | None, comm: Comm
) -> Queries:
    expected = [name for name in given or ["query"] if not is_position(name)]
    options = for_looking_up(encoding)  # A row without an id adds nothing to its query.
    with open_table(locations, options, comm, expected) as table:
        has_header = any(file.layout.header for file in table.files)
        given = [table.heading(name, "--query-columns") for name in given]
        weight = weight and table.heading(weight, "--query-weight")
        with comm.agreed():
            chosen = _choose(table.schema.names, has_header, given, weight)
        batches = list(table.vertices([chosen.query], chosen.id, "--query-columns", weight=chosen.weight))
    with comm.agreed():
        queries = joined_end_to_end([_query_names(batch.columns[0]) for batch in batches if batch.columns])
    weights = [np.ones(len(batch.names)) if batch.weights is None else batch.weights for batch in batches]
    vertices = joined_end_to_end([batch.names for batch in batches])
    found = _numbered(queries, vertices, np.concatenate([np.empty(0), *weights]), comm)
    weighing = f", weights from {chosen.weight!r}" if chosen.weight else ""
    monitor.note(
        f"Queries from {table.files[0].source}: {counted(table.report.rows, 'row')}, "
        f"{len(found.names):,} queries in {chosen.query!r}, ids in {chosen.id!r}{weighing}"
    )
    return found


def _from_frame(rows: pa.Table, given: Sequence[str], weight: str | None, comm: Comm) -> Queries:
    with comm.agreed():
        if unknown := [name for name in [*given, weight] if name and name not in rows.column_names]:
            raise InputError(f"the queries have no column {unknown[0]!r}, only {', '.join(rows.column_names)}")
        chosen = _choose(rows.column_names, True, given, weight)
        weights = np.ones(len(rows))
        if chosen.weight:
            weights = checked_weights(plain_array(rows[chosen.weight]), ReadOptions(), faults := Faults(len(rows)))
            faults.raise_first_row()
        queries, vertices = _query_names(rows[chosen.query]), as_names(rows[chosen.id])
    return _numbered(queries, vertices, weights, comm)


def _choose(names: list[str], has_header: bool, given: Sequence[str], weight: str | None) -> _Columns:
    """Under a header, only a column that is named `weight` weighs by itself. Without a header, the third does."""
    place = headed(names, "weight") if has_header else 2 if len(names) == 3 else None
    if weight is None and place is not None:
        weight = names[place]
    if given:
        return _Columns(given[0], given[1], weight)
    others = [name for name in names if name != weight]
    if len(others) < 2:
        raise InputError("--queries needs rows of a query and an id, or a folder. For one query, use --query-file")
    is_named = headed(others, "query") is not None
    query = others.pop(headed(others, "query") or 0)
    if len(others) == 1:
        return _Columns(query, others[0], weight)
    if is_named and (usual := usual_ids(others)):
        return _Columns(query, others[usual[0]], weight)
    raise InputError(
        f"which columns of --queries hold the query and the id? Name two of {', '.join(names)}, "
        "with --query-columns QUERY,ID"
    )


def _query_names(column: pa.Array) -> Names:
    try:
        return as_names(column)
    except InputError:
        raise InputError("each row of --queries needs the name of its query, as an integer or text") from None


def _numbered(queries: Names, vertices: Names, weights: np.ndarray, comm: Comm) -> Queries:
    """The queries are put in the order of their names, as ids are."""
    directory, numbers = number_rows([queries], Budget(comm))
    names = everywhere(pa.table({"name": directory.names}), comm)["name"].combine_chunks()
    return Queries(names, numbers.astype(np.int64), vertices, weights)
