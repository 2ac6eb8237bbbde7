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
from bulkstep.io.parallel.file_set import judged_files
from bulkstep.io.request import Request
from bulkstep.io.table_files import TableFiles


def vertex_tables(
    locations: Locations, options: ReadOptions, comm: Comm, known: KnownIds | None = None, headings: Iterable[str] = ()
) -> Iterator[TableFiles]:
    """Open the plain locations as one table, and then each `NAME=FILE` in turn. This is collective."""
    names = comm.on_first(lambda: [split_table_name(location)[0] for location in listed(locations)])
    plain = [location for location, name in zip(listed(locations), names, strict=True) if not name]
    named = [[location] for location, name in zip(listed(locations), names, strict=True) if name]
    for group in [plain, *named] if plain else named:
        with open_vertices(group, options, comm, known, headings) as table:
            yield table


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
    name = None
    if len(listed(locations)) == 1:
        name, locations = comm.on_first(split_table_name, listed(locations)[0])
    graph_ids = (known or KnownIds()).gathered(comm)
    known_ids = graph_ids.ids | graph_ids.second_parts(name).ids
    request = Request(options.for_other_tables(), "table", tuple(headings), known_ids, option, reports_unknown_ids)
    with judged_files(locations, request, comm) as file_set:
        table = TableFiles(file_set)
        has_pipe = any(file.source.is_pipe for file in table.files)  # It cannot be read twice.
        kinds: dict[tuple[str, ...], list[Input]] = {}
        for file in (file for file in table.files if not file.layout.empty):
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
        yield table
