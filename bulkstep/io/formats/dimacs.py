"""DIMACS: `c` comments, a line `p KIND VERTICES EDGES`, and then arcs `a U V WEIGHT` or undirected edges `e U V`."""

import re
from dataclasses import replace
from typing import NamedTuple

from bulkstep.io.detection.head import Head
from bulkstep.io.file_layout import Columns, Declared, Dialect, FileLayout
from bulkstep.io.formats.declared import counts_in_first_row, refuse_other_columns, weights_note
from bulkstep.io.request import Request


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
    start = int(rows.table["start"][0]) if len(rows) else 0
    problem, title, declared = None, "DIMACS", Declared()
    if len(rows) and rows.texts(0)[0] == "p":
        vertices, edges = counts_in_first_row(rows, r"p \w+ N N", "p KIND VERTICES EDGES")
        kind = rows.texts(0)[1]
        if (problem := _PROBLEMS.get(kind.lower())) is None:
            raise rows.error(0, f"'p {kind}' is not among the problems on graphs, which are {', '.join(_PROBLEMS)}")
        title = f"DIMACS p {kind}"
        declared = Declared(shape=[vertices, vertices], entries=edges)
        start = int(rows.table["stop"][0])
        rows = rows.where(slice(1, None))
    first = rows.texts(0) if len(rows) else ["a", "1", "1", "1", "1", "1"]
    tag = "e" if first[0] == "e" else "a"
    if problem and first[0].isdigit():
        tag = ""
    problem = problem or Problem(undirected=False, weight=4 if len(first) == 6 else 2)
    source = len(tag)
    weight = source + problem.weight
    width = max(len(first), source + 2)
    is_weighted = options.reads_weights and width > weight
    return FileLayout(
        format="dimacs",
        title=f"{title}{weights_note(width > weight, options)}",
        dialect=Dialect(marks=_MARKS, start=start, tag=tag),
        columns=Columns(width=width, ids=[[source], [source + 1]], weight=weight if is_weighted else None),
        declared=replace(declared, undirected=tag == "e" or problem.undirected),
    )
