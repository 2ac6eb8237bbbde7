"""Reading graphs, lists of vertices and queries, in any format, as this rank's share of batches."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io import inputs, limits
from bulkstep.io.arrays import strings
from bulkstep.io.batches import Batch, Edges, ReadReport, Vertices
from bulkstep.io.file_set import find_files, judged
from bulkstep.io.inputs import Input
from bulkstep.io.layout import FileLayout
from bulkstep.io.names import as_names, as_text, on_side
from bulkstep.io.options import ReadOptions
from bulkstep.io.paths import Location, Locations
from bulkstep.wording import and_more, joined

_BATCH_VERTICES = 1 << 20


def read_edges(graphs: Locations, options: ReadOptions, comm: Comm, report: ReadReport) -> Iterator[Batch]:
    """Collective: every rank drains it, with no other collective in between. `report` is complete at the end."""
    return _read(graphs, 2, options, comm, report)


def read_vertices(paths: Locations, options: ReadOptions, comm: Comm) -> Iterator[Vertices]:
    """Collective, like `read_edges`. The options that describe the graph's own files do not apply."""
    own = ReadOptions(encoding=options.encoding, comments=options.comments, vertex_column=options.vertex_column)
    report = ReadReport()
    yield from (Vertices(batch[0]) for batch in _read(paths, 1, own, comm, report))
    for description in report.descriptions:
        monitor.note(f"Vertices from {description}")


def read_query(path: Location, options: ReadOptions) -> tuple[pa.Array, np.ndarray]:
    """The names and weights in a small file of `id [weight]` rows. Not collective."""
    own = ReadOptions(encoding=options.encoding, comments=options.comments, is_query=True)
    names, weights, report = [strings([])], [np.empty(0)], ReadReport()
    for batch in _read([path], 1, own, Comm(), report):
        names.append(as_text(batch[0]))
        weights.append(getattr(batch, "weights", np.ones(len(batch[0]))))
    for description in report.descriptions:
        monitor.note(f"Query from {description}")
    return pa.concat_arrays(names), np.concatenate(weights)


def _read(graphs: Locations, name_count: int, options: ReadOptions, comm: Comm, report: ReadReport) -> Iterator[Batch]:
    with comm.agreed():
        options = inputs.checked(options)
    with judged(find_files(graphs, comm), name_count, options, comm) as file_set:
        files = file_set.inputs
        with comm.agreed():
            _check_together(files, options, comm.size)
        _note_verdicts(files, report)
        tallies = np.zeros((len(files), 4), np.int64)
        for number, parsed in file_set.read():
            tallies[number] += parsed[1:]
            yield from (_sided(batch, files[number].layout) for batch in parsed.batches if len(batch[0]))
    tallies = comm.stack(tallies).sum(axis=0)
    with comm.agreed():
        for file, (_, _, skipped, entries) in zip(files, tallies.tolist(), strict=True):
            _check_entries(file, entries, skipped)
    report.rows, report.comments, report.skipped_rows, _ = tallies.sum(axis=0).tolist()
    report.comments += sum(file.layout.comments_above for file in files)
    yield from _declared_vertices([file.layout for file in files], comm)


def _check_together(files: list[Input], options: ReadOptions, ranks: int) -> None:
    for file in files:
        shape = file.layout.shape
        limits.check_declared_vertices(str(file.source), sum(shape if file.layout.bipartite else shape[:1]), ranks)
    files = [file for file in files if not file.layout.empty]
    for kind in ("bipartite",) if options.undirected else ("bipartite", "undirected"):
        examples = {getattr(file.layout, kind): str(file.source) for file in reversed(files)}
        if len(examples) > 1:
            raise InputError(f"{examples[True]} is {kind} and {examples[False]} is not: say --{kind} to read both so")


def _check_entries(file: Input, found: int, skipped: int) -> None:
    declared = file.layout.entries
    if declared is None or found - skipped <= declared <= found:
        return
    if file.layout.format == "metis":
        if skipped:  # nobody knows how many edges those lines meant
            return
        counts = f"as METIS it declares {declared // 2:,} edges, each listed at both ends, but lists {found:,} ends"
        raise InputError(f"{file.source}: {counts}. If it is an edge list, say --format edges")
    hint = ": it may be cut short" if found < declared else ""
    raise InputError(f"{file.source}: it declares {declared:,} entries, but holds {found:,}{hint}")


def _note_verdicts(files: list[Input], report: ReadReport) -> None:
    layouts = [file.layout for file in files]
    report.undirected = any(layout.undirected for layout in layouts)
    report.bipartite = any(layout.bipartite for layout in layouts)
    report.source_columns = sorted({layout.header[layout.name_columns[0]] for layout in layouts if layout.header})
    report.descriptions += _describe(files)


def _describe(files: list[Input]) -> list[str]:
    """One line for each kind of file."""
    kinds: dict[str, list[Input]] = {}
    for file in files:
        layout = file.layout
        traits = joined(
            layout.description or "empty", layout.undirected and "undirected", layout.bipartite and "bipartite"
        )
        kinds.setdefault(traits, []).append(file)
    lines = []
    for description, (first, *others) in kinds.items():
        row = "edge" if len(first.layout.name_columns) == 2 else "id"
        example = f"; first {row} {first.layout.first_edge}" if first.layout.first_edge else ""
        lines.append(f"{and_more(str(first.source), len(others))}: {description}{example}")
    return lines


def _sided(batch: Batch, layout: FileLayout) -> Batch:
    if not layout.bipartite:
        return batch
    if isinstance(batch, Vertices):
        return Vertices(on_side(1, batch.names))
    return Edges(on_side(1, batch.sources), on_side(2, batch.targets), batch.weights)


def _declared_vertices(layouts: list[FileLayout], comm: Comm) -> Iterator[Vertices]:
    declaring = [layout for layout in layouts if layout.shape]
    bipartite = any(layout.bipartite for layout in declaring)
    for side in range(1 + bipartite):
        count = max((layout.shape[side] for layout in declaring), default=0)
        share = comm.share_of(count)
        for start in share[::_BATCH_VERTICES]:
            names = as_names(np.arange(start, min(start + _BATCH_VERTICES, share.stop)) + 1)
            yield Vertices(on_side(side + 1, names) if bipartite else names)
