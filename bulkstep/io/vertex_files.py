"""Tables of vertices. Their id column is the one that holds the graph's ids."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bulkstep.comm.group import Comm
from bulkstep.io.detection.known_ids import KnownIds
from bulkstep.io.detection.spellings import with_decimals
from bulkstep.io.files.paths import Locations, listed, split_table_name
from bulkstep.io.id_search import id_columns, reader_of_files
from bulkstep.io.inputs import Input
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel.file_set import FileSet, find_files, judged_files
from bulkstep.io.request import Request
from bulkstep.io.table_files import TableFiles


def vertex_tables(
    locations: Locations, options: ReadOptions, comm: Comm, known: KnownIds | None = None, headings: Iterable[str] = ()
) -> Iterator[TableFiles]:
    """Open the plain locations as a table for each set of columns, and then each `NAME=FILE`. This is collective."""
    names = comm.on_first(lambda: [split_table_name(location)[0] for location in listed(locations)])
    plain = [location for location, name in zip(listed(locations), names, strict=True) if not name]
    named = [[location] for location, name in zip(listed(locations), names, strict=True) if name]
    for group in [plain, *named] if plain else named:
        with _opened(group, options, comm, known, headings, are_apart=True) as tables:
            yield from tables


def _by_columns(file_set: FileSet, locations: Locations) -> list[FileSet]:
    """The files were judged together, so that one without a header goes with the file before it.

    The parts of one folder or wildcard stay together whatever their columns.
    """
    files, comm = file_set.inputs, file_set.comm
    kinds = [frozenset(name.strip().lower() for name in file.layout.header) for file in files]
    if len(listed(locations)) == 1 or len(set(filter(None, kinds))) < 2:
        return [file_set]
    origins = {str(source): n for n, each in enumerate(listed(locations)) for source in find_files([each], comm)}
    leading: dict[int | None, frozenset[str]] = {}
    groups: dict[frozenset[str], list[Input]] = {}
    kind = next(filter(None, kinds))
    for file, own in zip(files, kinds, strict=True):
        kind = leading.setdefault(origins.get(str(file.source)), own) if own else kind
        groups.setdefault(kind, []).append(file)
    return [file_set.only(group) for group in groups.values()]


@contextmanager
def open_vertices(
    locations: Locations,
    options: ReadOptions,
    comm: Comm,
    known: KnownIds | None = None,
    headings: Iterable[str] = (),
    option: str = "--vertex-column",
    reports_unknown_ids: bool = False,
) -> Iterator[TableFiles]:
    """Open a table with its ids chosen, collectively. A single location may be `NAME=FILE`, for ids `NAME:ID`.

    The options that describe the graph's own files do not apply. `option` is what messages call `vertex_column`.
    """
    with _opened(locations, options, comm, known, headings, option, reports_unknown_ids) as (table,):
        yield table


@contextmanager
def _opened(
    locations: Locations,
    options: ReadOptions,
    comm: Comm,
    known: KnownIds | None,
    headings: Iterable[str],
    option: str = "--vertex-column",
    reports_unknown_ids: bool = False,
    are_apart: bool = False,
) -> Iterator[list[TableFiles]]:
    """With `are_apart`, locations that have different columns are different tables."""
    name = None
    if len(listed(locations)) == 1:
        name, locations = comm.on_first(split_table_name, listed(locations)[0])
    graph_ids = (known or KnownIds()).gathered(comm)
    known_ids = graph_ids.ids | graph_ids.second_parts(name).ids
    request = Request(options.for_other_tables(), "table", tuple(headings), known_ids, option, reports_unknown_ids)
    with judged_files(locations, request, comm) as file_set:
        tables = list(map(TableFiles, _by_columns(file_set, locations) if are_apart else [file_set]))
        has_pipe = any(file.source.is_pipe for table in tables for file in table.files)  # It cannot be read twice.
        kinds: dict[tuple[str, ...], list[Input]] = {}
        for file in (file for file in file_set.inputs if not file.layout.empty):
            kinds.setdefault(tuple(file.layout.columns.headings), []).append(file)
        for files in kinds.values():
            columns = files[0].layout.columns
            read = None if has_pipe else reader_of_files(locations, request, columns.headings, comm)
            first, ids = id_columns(columns, read, graph_ids, name, request, str(files[0].source), comm)
            keeps_decimals = graph_ids.keeps_decimals(first)
            for file in files:
                file.use(ids=[ids])
                if keeps_decimals:
                    file.use(spellings={n: with_decimals(own) for n, own in file.layout.columns.spellings.items()})
                if first:  # It becomes a constant column, whose heading the load report shows.
                    constants = file.layout.columns.constants | {f"{first}:": first}
                    side = int(first) if graph_ids.start_with_side and first in ("1", "2") else None
                    file.use(constants=constants, ids=[[len(columns.headings), *ids]], side=side)
        yield tables
