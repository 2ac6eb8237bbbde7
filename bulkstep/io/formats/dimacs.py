"""DIMACS: `c` comments, a line `p KIND VERTICES EDGES`, and then arcs `a U V WEIGHT` or undirected edges `e U V`."""

import re
from typing import NamedTuple

from bulkstep.io.file_layout import FileLayout
from bulkstep.io.formats.declared import counts_in_first_row, refuse_other_columns, weights_note
from bulkstep.io.request import Request
from bulkstep.io.text.head import Head


class Problem(NamedTuple):
    undirected: bool
    weight: int = 2  # its place after the tag


_PROBLEMS = {
    **dict.fromkeys(["sp", "max", "asn"], Problem(undirected=False)),
    "min": Problem(undirected=False, weight=4),  # An arc is `a U V LEAST MOST COST`.
    **dict.fromkeys(["edge", "edges", "col", "mat"], Problem(undirected=True)),
    **dict.fromkeys(["tw", "td", "tdp", "ds", "cep", "tww"], Problem(undirected=True)),  # PACE's rows have no tag.
}
_MARKS = "cn"  # An `n` line describes a vertex, such as a flow's source.

BANNER = re.compile(
    rb"(?:c(?:[ \t][^\r\n]*+)?[\r\n]|\s)*+p[ \t]+(?:%s|cnf)[ \t]+\d+[ \t]+\d+\s" % "|".join(_PROBLEMS).encode()
)


def judge(head: Head, request: Request) -> FileLayout:
    options = request.options
    refuse_other_columns("DIMACS", options)
    rows = head.rows(" ", _MARKS)
    layout = FileLayout(format="dimacs", marks=_MARKS)
    layout.start = rows.table["start"][0] if len(rows) else 0
    problem, title = None, "DIMACS"
    if len(rows) and rows.texts(0)[0] == "p":
        vertices, edges = counts_in_first_row(rows, r"p \w+ N N", "p KIND VERTICES EDGES")
        kind = rows.texts(0)[1]
        if (problem := _PROBLEMS.get(kind.lower())) is None:
            raise rows.error(0, f"'p {kind}' is not among the problems on graphs, which are {', '.join(_PROBLEMS)}")
        title = f"DIMACS p {kind}"
        layout.shape = [vertices, vertices]
        layout.entries = edges
        layout.start = rows.table["stop"][0]
        rows = rows.where(slice(1, None))
    first = rows.texts(0) if len(rows) else ["a", "1", "1", "1", "1", "1"]
    if not (problem and first[0].isdigit()):
        layout.tag = "e" if first[0] == "e" else "a"
    problem = problem or Problem(undirected=False, weight=4 if len(first) == 6 else 2)
    ends = len(layout.tag)
    layout.ids = [[ends], [ends + 1]]
    layout.weight = ends + problem.weight if options.weighted else None
    layout.undirected = layout.tag == "e" or problem.undirected
    layout.width = max(len(first), ends + 2)
    layout.description = f"{title}{weights_note(layout.width > ends + problem.weight, options)}"
    return layout
