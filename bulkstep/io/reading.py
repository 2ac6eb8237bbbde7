"""Reading graphs, lists of vertices and queries, in any format, as this rank's share of batches."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.buffers.arrays import strings
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io import limits
from bulkstep.io.batches import Batch, Edges, ReadReport, Vertices
from bulkstep.io.descriptions import describe_files
from bulkstep.io.detection.known_ids import KnownIds
from bulkstep.io.file_layout import FileLayout
from bulkstep.io.files.paths import Location, Locations, naming
from bulkstep.io.formats.count_lines import IdRange, counted_vertices, first_line_as_edge
from bulkstep.io.frames import on_sides
from bulkstep.io.inputs import Input
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel.end_marks import EndMarks
from bulkstep.io.parallel.file_set import judged_files
from bulkstep.io.parallel.tallies import Tallies
from bulkstep.io.parallel.two_kinds import IntegersAtEnds, question_of_kinds
from bulkstep.io.query import Query
from bulkstep.io.request import Request
from bulkstep.io.table_files import TableFiles
from bulkstep.io.values.names import as_names, as_text
from bulkstep.io.values.projection import in_order
from bulkstep.io.vertex_files import vertex_tables

_BATCH_VERTICES = 1 << 20


def read_edges(graphs: Locations | Query, options: ReadOptions, comm: Comm, report: ReadReport) -> Iterator[Batch]:
    """Yield this rank's share of the edges and of the declared vertices. `report` is complete at the end.

    This is collective: every rank drains it, with no other collective in between.
    """
    with judged_files(graphs, Request(options), comm) as file_set:
        files = file_set.inputs
        with comm.agreed():
            _check_together(files, options, comm.size)
        layouts = [file.layout for file in files]
        report.undirected = any(layout.declared.undirected for layout in layouts)
        report.bipartite = any(layout.declared.bipartite for layout in layouts)
        tables = [layout for layout in layouts if layout.columns.is_table and layout.header]
        report.source_columns, report.target_columns = (
            sorted({layout.columns.headings[layout.columns.ids[end][-1]] for layout in tables}) for end in (0, 1)
        )
        tallies = Tallies(files)
        end_marks = EndMarks(files)
        doubted = [file for file in files if file.layout.declared.two_kinds and not file.layout.declared.bipartite]
        integers = IntegersAtEnds()
        by_weights: dict[bool, str] = {}  # a file whose edges have weights, and one whose edges have none
        ranges = {number: IdRange() for number, layout in enumerate(layouts) if layout.declared.counts}
        for number, parsed in file_set.read():
            tallies.add(number, parsed)
            for batch in (batch for batch in parsed.batches if len(batch[0])):
                end_marks.include(number, batch)
                if isinstance(batch, Edges):
                    by_weights.setdefault(batch.weights is not None, str(files[number].source))
                if doubted:
                    integers.include(batch)
                if number in ranges:
                    ranges[number].include(batch)
                yield _as_declared(batch, layouts[number])
    tallies.settle(report, comm)
    report.found_weights = options.weights_if_any and _have_weights(by_weights, comm)
    if "-1" not in options.keep_word:
        end_marks.refuse(report.rows, comm)
    if doubted and integers.are_shared(comm):
        comm.raise_first(InputError(f"{doubted[0].source}: {question_of_kinds(doubted[0].layout)}"))
    for number, ids in ranges.items():
        read = tallies.of(number)
        has_end_mark = read.incomplete_rows == 1 and "-1" in options.missing  # Counts leave out a closing `-1 -1`.
        rows = read.entries - (has_end_mark and read.entries != layouts[number].declared.counts[-1])
        yield from _settle_counts(files[number], rows, ids, report, comm)
    report.descriptions[:0] = describe_files(files)
    declaring = [layout.declared for layout in layouts if layout.declared.shape]
    first = min((declared.first_number for declared in declaring), default=1)
    for side in range(1 + report.bipartite):
        stop = max((declared.first_number + declared.shape[side] for declared in declaring), default=1)
        for batch in _numbered_vertices(range(first, stop), comm):
            yield on_sides(batch._replace(side=side + 1)) if report.bipartite else batch


def read_vertices(
    paths: Locations, options: ReadOptions, comm: Comm, known: KnownIds | None = None
) -> Iterator[Vertices]:
    """Read lists of vertices, collectively as `read_edges` does. The options for the graph's own files do not apply."""
    for table in vertex_tables(paths, options, comm, known):
        yield from table.vertices()
        for description in table.report.descriptions:
            monitor.note(f"Vertices from {description}")


def read_query(path: Location, options: ReadOptions, weight: str | None = None) -> tuple[pa.Array, np.ndarray]:
    """Read the names and weights in a small file of `id [weight]` rows. It is not collective."""
    request = Request(ReadOptions(encoding=options.encoding, comments=options.comments, weight=weight), "query")
    with judged_files([path], request, Comm()) as file_set:
        table = TableFiles(file_set)
        batches = list(table.vertices())
    for description in table.report.descriptions:
        monitor.note(f"Query from {description}")
    names = [as_text(batch.names).cast(pa.string()) for batch in batches]
    weights = [np.ones(len(batch.names)) if batch.weights is None else batch.weights for batch in batches]
    return pa.concat_arrays([strings([]), *names]), np.concatenate([np.empty(0), *weights])


def _check_together(files: list[Input], options: ReadOptions, ranks: int) -> None:
    for file in files:
        if sides := file.layout.declared.shape[: 1 + file.layout.declared.bipartite]:
            limits.check_declared_vertices(str(file.source), sum(sides), ranks)
    files = [file for file in files if not file.layout.empty]
    spaces = {tuple(file.layout.declared.id_spaces): str(file.source) for file in reversed(files)}
    if len(spaces) > 1 and any(len(set(own)) > 1 for own in spaces):
        raise InputError(
            f"{' and '.join(list(spaces.values())[:2])} link different kinds of vertex. Read one at a time or, if no "
            "two kinds share an id, name the ends with --columns FROM,TO"
        )
    for kind in ("bipartite",) if options.undirected else ("bipartite", "undirected"):
        examples = {getattr(file.layout.declared, kind): str(file.source) for file in reversed(files)}
        if len(examples) > 1:
            raise InputError(f"{examples[True]} is {kind} and {examples[False]} is not: say --{kind} to read both so")


def _have_weights(by_weights: dict[bool, str], comm: Comm) -> bool:
    """Collective. Tell whether all the edges have weights. It is an error if only some do."""
    files = dict(pair for own in reversed(comm.allgather(list(by_weights.items()))) for pair in own)
    with comm.agreed():
        if len(files) > 1:
            raise InputError(f"{files[True]} has weights and {files[False]} has none: read only files of one kind")
    return True in files


def _as_declared(batch: Batch, layout: FileLayout) -> Batch:
    declared = layout.declared
    if declared.bipartite:
        return on_sides(batch)
    return in_order(batch) if declared.undirected and declared.unordered_repeats and isinstance(batch, Edges) else batch


def _settle_counts(file: Input, rows: int, own_ids: IdRange, report: ReadReport, comm: Comm) -> Iterator[Batch]:
    """Give the vertices that a file's count lines declare, or its first edge if that is what they were."""
    layout = file.layout
    least, greatest = zip(*comm.allgather([own_ids.least, own_ids.greatest]), strict=True)
    with comm.agreed():
        with naming(file.source):
            vertices = counted_vertices(layout, rows, IdRange(min(least), max(greatest)))
        limits.check_declared_vertices(str(file.source), len(vertices or ()), comm.size)
    if vertices is None:
        report.rows += 1
        file.layout = replace(layout, first_row=list(map(str, layout.declared.counts))).declaring(counts=[])
        if comm.rank == 0:
            yield _as_declared(first_line_as_edge(layout), layout)
        return
    if not layout.declared.bipartite:
        yield from _numbered_vertices(vertices, comm)


def _numbered_vertices(numbers: range, comm: Comm) -> Iterator[Vertices]:
    share = comm.share_of(len(numbers))
    for start in share[::_BATCH_VERTICES]:
        yield Vertices(as_names(np.arange(start, min(start + _BATCH_VERTICES, share.stop)) + numbers.start))
