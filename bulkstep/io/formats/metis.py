"""METIS: a line of counts, and then line i lists the neighbours of vertex i. A blank line is a vertex without any."""

import re

import numpy as np

from bulkstep.buffers.arrays import compute
from bulkstep.io.batches import Edges, Parsed
from bulkstep.io.detection.head import Head
from bulkstep.io.faults import Faults
from bulkstep.io.file_layout import Declared, Dialect, FileLayout
from bulkstep.io.formats.adjacency import neighbor_fields
from bulkstep.io.formats.declared import counts_in_first_row, refuse_other_columns, weights_note
from bulkstep.io.options import ReadOptions
from bulkstep.io.request import Request
from bulkstep.io.text.rows import split
from bulkstep.io.text.syntax import count_lines, syntax_of
from bulkstep.io.values.names import as_names
from bulkstep.io.values.projection import numbered
from bulkstep.io.values.weights import checked_weights


def judge(head: Head, request: Request) -> FileLayout:
    options = request.options
    refuse_other_columns("METIS", options)
    rows = head.rows(" ", "%")
    meaning = "VERTICES EDGES [FORMAT [CONSTRAINTS]]"
    vertices, edges, *rest = counts_in_first_row(rows, "N N(?: ([01]{1,3})(?: ([0-9]{1,4}))?)?", meaning)
    code, constraints = [*rest, 0, 0][:2]
    sizes, vertex_weights, edge_weights = map(int, f"{code:03}")
    return FileLayout(
        format="metis",
        title=f"METIS{weights_note(bool(edge_weights), options)}",
        dialect=Dialect(
            marks="%",
            start=int(rows.table["stop"][0]),
            skipped_fields=sizes + vertex_weights * max(constraints, 1),
            fields_per_neighbor=1 + edge_weights,
        ),
        declared=Declared(shape=[vertices, vertices], entries=2 * edges, undirected=True),
    )


def parse(data: bytearray, rows_before: int, layout: FileLayout, options: ReadOptions) -> Parsed:
    rows = split(data, syntax_of(" ", "%"))
    vertices = rows_before + 1 + np.arange(len(rows))
    last = layout.declared.shape[0]
    faults = rows.faults()
    faults.add((vertices > last) & (rows.counts > 0), f"there are more lines than the {last:,} vertices declared")
    listed = rows.counts - layout.dialect.skipped_fields
    incomplete = (rows.counts > 0) & ((listed < 0) | (listed % layout.dialect.fields_per_neighbor != 0))
    faults.add(incomplete, "a weight that the first line promises is missing")

    owners, places = neighbor_fields(rows, layout.dialect)
    edge_faults = Faults(len(owners))
    targets = numbered(compute("take", rows.fields, places), last, edge_faults)
    weights = None
    if options.reads_weights and layout.dialect.fields_per_neighbor > 1:
        weights = checked_weights(compute("take", rows.fields, places + 1), options, edge_faults)
    faults.add_cells(edge_faults, owners)
    if faults.first:  # other formats use the extension `.graph` too
        faults.first = faults.first[0], f"{faults.first[1]}. If this is not METIS, give its --format"
    rows.settle(faults, options.skip_bad_rows)

    sources, kept = vertices[owners], ~faults.bad[owners]
    edges = Edges(as_names(sources[kept]), as_names(targets[kept]), None if weights is None else weights[kept])
    ends = len(sources) + int((sources == targets).sum())  # a loop is listed once, and any other edge twice
    return Parsed([edges], int(((vertices <= last) & ~faults.bad).sum()), rows.comments, int(faults.bad.sum()), ends)


def count_rows(data: bytearray, layout: FileLayout) -> int:
    comments = re.findall(rb"(?<![^\r\n])(?:\xef\xbb\xbf)?[ \t]*+%", data) if b"%" in data else []
    return count_lines(data) - len(comments)
