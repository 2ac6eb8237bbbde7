"""DIMACS: `c` comments, a line `p KIND VERTICES EDGES`, and then arcs `a U V WEIGHT` or undirected edges `e U V`."""

import re

from bulkstep.io.formats.declared import counts_in_first_row, refuse_other_columns, weights_note
from bulkstep.io.layout import FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.text.head import Head

BANNER = re.compile(rb"(?:c(?:[ \t][^\r\n]*+)?[\r\n]|\s)*+p[ \t]+(?:sp|edge|col|max)[ \t]+\d+[ \t]+\d+\s")

_MARKS = "cn"  # an `n` line describes a vertex, such as a flow's source


def judge(head: Head, options: ReadOptions) -> FileLayout:
    refuse_other_columns("DIMACS", options)
    rows = head.rows(" ", _MARKS)
    layout = FileLayout(format="dimacs", marks=_MARKS, name_columns=[1, 2], weight=3 if options.weighted else None)
    layout.start = rows.table["start"][0] if len(rows) else 0
    if len(rows) and rows.texts(0)[0] == "p":
        vertices, edges = counts_in_first_row(rows, r"p \w+ N N", "p KIND VERTICES EDGES")
        layout.shape, layout.entries = [vertices, vertices], edges
        layout.start, rows = rows.table["stop"][0], rows.where(slice(1, None))
    first = rows.texts(0) if len(rows) else ["a", "1", "1", "1"]
    layout.undirected = first[0] == "e"
    layout.tag = "e" if layout.undirected else "a"
    layout.width = max(len(first), 3)
    layout.description = f"DIMACS{weights_note(layout.width > 3, options)}"
    return layout
