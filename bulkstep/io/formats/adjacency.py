"""Adjacency lists: a vertex and its neighbours in each row. GraphChi's counted kind has their number between."""

from collections.abc import Iterator

import numpy as np

from bulkstep.errors import InputError
from bulkstep.io import limits
from bulkstep.io.arrays import compute, lengths
from bulkstep.io.batches import Batch, Edges, Parsed, Vertices
from bulkstep.io.formats.edge_list import refuse_marked
from bulkstep.io.layout import FileLayout
from bulkstep.io.names import counts_in, typed_names
from bulkstep.io.options import ReadOptions
from bulkstep.io.text import dialect
from bulkstep.io.text.head import Head
from bulkstep.io.text.rows import TextRows, split
from bulkstep.io.text.syntax import MARKED, syntax_of
from bulkstep.wording import quoted

_BATCH_EDGES = 1 << 20
_BATCH_BYTES = 1 << 26


def judge(head: Head, options: ReadOptions) -> FileLayout:
    if options.weighted:
        raise InputError("weights were asked for, and an adjacency list has none")
    if options.columns or options.header:
        raise InputError("an adjacency list has no header or columns: leave out --header and --columns")
    sample = _best_sample(head, options)
    if options.delimiter is None and sample.texts and all(row[0].endswith(":") for row in sample.texts):
        raise sample.rows.error(0, "every vertex ends in a colon: remove them, or give --delimiter to keep them in ids")
    counted = options.format == "counted-adjacency"
    integers = bool(sample.texts) and _all_integers(sample)
    return FileLayout(
        format="adjacency",
        description=f"{'counted adjacency' if counted else 'adjacency'} list, {dialect.separated(sample.delimiter)}",
        start=dialect.start_of_rows(head, sample, integers),
        delimiter=sample.delimiter,
        marks=options.comments,
        integers=integers,
        skipped_fields=1 + counted,
    )


def parse(data: bytearray, rows_before: int, layout: FileLayout, options: ReadOptions) -> Parsed:
    rows = split(data, syntax_of(layout.delimiter, layout.marks))
    comments = (rows.kinds == MARKED) & layout.integers
    rows = rows.where((rows.counts > 0) & ~comments)
    faults = rows.faults()
    sizes = lengths(rows.fields)
    faults.add(rows_holding(rows, sizes == 0), "an id is empty")
    faults.add(rows_holding(rows, sizes > limits.ID_BYTES), limits.LONG_ID)
    if layout.skipped_fields == 2:
        stated, found = rows.column(1), rows.counts - 2
        faults.add(found < 0, "the number of neighbours is missing")
        faults.add(
            counts_in(stated) != found,
            lambda row: f"the row counts {quoted(stated[row].as_py())} neighbours, and lists {found[row]}",
        )
    refuse_marked(rows, faults, options)
    rows.settle(faults, options.skip_bad_rows)
    good = rows.where(~faults.bad)
    batches = _batches(good, layout, min(_BATCH_EDGES, _BATCH_BYTES // max(int(sizes.max()), 1) + 1))
    return Parsed(batches, len(good), rows.comments + int(comments.sum()), len(rows) - len(good))


def rows_holding(rows: TextRows, fields: np.ndarray) -> np.ndarray:
    """The rows that hold any of the chosen fields."""
    chosen, first = np.flatnonzero(fields), rows.table["first"]
    return np.searchsorted(chosen, first + rows.counts) > np.searchsorted(chosen, first)


def neighbor_fields(rows: TextRows, layout: FileLayout) -> tuple[np.ndarray, np.ndarray]:
    """For each neighbour, its row and its place among the fields."""
    degrees = np.maximum(rows.counts - layout.skipped_fields, 0) // layout.fields_a_neighbor
    owners = np.repeat(np.arange(len(rows), dtype=np.int32), degrees)
    first = rows.table["first"] + layout.skipped_fields - (degrees.cumsum() - degrees) * layout.fields_a_neighbor
    return owners, first[owners] + np.arange(len(owners)) * layout.fields_a_neighbor


def _batches(rows: TextRows, layout: FileLayout, step: int) -> Iterator[Batch]:
    """A row's vertex is repeated for each neighbour, so one block may be many times its size as edges."""
    yield Vertices(typed_names(rows.where(rows.counts == layout.skipped_fields).column(0)))
    vertices = typed_names(rows.column(0))
    owners, places = neighbor_fields(rows, layout)
    for start in range(0, len(owners), step):
        own = owners[start : start + step]
        sources = vertices[own] if isinstance(vertices, np.ndarray) else typed_names(compute("take", vertices, own))
        yield Edges(sources, typed_names(compute("take", rows.fields, places[start : start + step])))


def _best_sample(head: Head, options: ReadOptions) -> dialect.Sample:
    """Rows of any length are consistent, so the delimiter is the one that splits most of them."""
    samples = [dialect.sample_of(head, delimiter, options) for delimiter in dialect.candidates(head, options)]
    first, blanks = samples[0], samples[-1]
    if first.delimiter == "\t" and (first.rows.counts > 1).any():
        # Hama writes `id<TAB>a b c`; elsewhere a space between tabs is part of a name.
        one_tab = all(len(row) <= 2 and " " not in row[0] for row in first.texts)
        spaced = any(" " in text for row in first.texts for text in row)
        return blanks if spaced and (one_tab or _all_integers(blanks)) else first
    splitting = [sample for sample in samples if (sample.rows.counts > 1).any()]
    return max(splitting or [blanks], key=lambda sample: (sample.rows.counts > 1).sum())


def _all_integers(sample: dialect.Sample) -> bool:
    return all(dialect.is_integer(text) for row in sample.texts for text in row[:100] if text)
