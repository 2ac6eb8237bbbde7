"""Tables with an edge in each row. MatrixMarket, DIMACS and lists of vertices are parsed here too.

A block goes to the fastest reader that will take it: the integer scanner, Arrow's CSV reader, or the splitter that
takes anything. All three give the same rows, and only the last finds fault.
"""

import re

import numpy as np
import pyarrow as pa

from bulkstep.io import limits
from bulkstep.io.arrays import compute, equals, lengths, matches, to_arrow
from bulkstep.io.batches import Parsed, batch_of
from bulkstep.io.columns import is_header
from bulkstep.io.faults import Faults
from bulkstep.io.layout import FileLayout
from bulkstep.io.names import INTEGER, counts_in, typed_names
from bulkstep.io.options import ReadOptions
from bulkstep.io.paths import HEADER_SUFFIX
from bulkstep.io.source import Source
from bulkstep.io.spans import Spans
from bulkstep.io.text import dialect
from bulkstep.io.text.head import Head
from bulkstep.io.text.integers import integer_columns
from bulkstep.io.text.regular import regular_columns
from bulkstep.io.text.rows import TextRows, split
from bulkstep.io.text.syntax import MARKED, QUOTE, syntax_of
from bulkstep.io.weights import checked_weights
from bulkstep.wording import counted, quoted

BIPARTITE_COMMENT = re.compile(rb"(?m)^%[ \t]*bipartite\s*$")
AMBIGUOUS_COMMENT = "this may be a comment or data: say --comments '{}' if it is a comment, or --comments '' if not"
CUT_FIELD = "a quoted field does not end on its line. Between tabs or blanks it must: save the file with commas"


def judge(head: Head, options: ReadOptions) -> FileLayout:
    info = _header_beside(head.source)  # GraphChi's parsers write one, and they separate by tabs or blanks
    sample = dialect.best_sample(head, 2, options, dialect.DELIMITERS if info is None else "\t ")
    layout = dialect.layout_of(head, sample, 2, options, "edges")
    layout.description = f"edge list, {layout.description}"
    layout.bipartite = bool(info and BIPARTITE_COMMENT.search(info))
    return layout


def parse(data: bytearray, rows_before: int, layout: FileLayout, options: ReadOptions) -> Parsed:
    return _scanned(data, layout) or _read_by_arrow(data, layout, options) or _split_and_checked(data, layout, options)


def numbered(names: pa.Array, last: int, faults: Faults) -> np.ndarray:
    """Ids that the file has declared to run from 1 to `last`."""
    numbers = counts_in(names)
    faults.add(
        (numbers < 1) | (numbers > last),
        lambda row: f"the id {quoted(names[row].as_py())} is not among the declared 1 to {last}",
    )
    return numbers


def _header_beside(source: Source) -> bytes | None:
    if (beside := source.beside(HEADER_SUFFIX)) is None:
        return None
    with beside.open() as file:
        return file.read(1 << 16)


def _scanned(data: bytearray, layout: FileLayout) -> Parsed | None:
    if not layout.integers or (columns := integer_columns(data, layout)) is None:
        return None
    names = columns[: len(layout.name_columns)]
    if not all(1 <= c.min(initial=1) <= c.max(initial=1) <= last for c, last in zip(names, layout.shape, strict=False)):
        return None
    weights = None if layout.weight is None else columns[-1].astype(np.float64)
    return Parsed([batch_of(names, weights)], len(names[0]), entries=len(names[0]))


def _read_by_arrow(data: bytearray, layout: FileLayout, options: ReadOptions) -> Parsed | None:
    if layout.shape or (columns := regular_columns(data, layout)) is None:
        return None
    names = [columns[column] for column in layout.name_columns]
    faults = Faults(len(names[0]))
    weights = None if layout.weight is None else _weights(columns[layout.weight], layout, options, faults)
    if faults.first or _repeats_header(names, layout).any():
        return None
    return Parsed([batch_of([typed_names(column) for column in names], weights)], len(names[0]), entries=len(names[0]))


def _split_and_checked(data: bytearray, layout: FileLayout, options: ReadOptions) -> Parsed:
    rows = split(data, syntax_of(layout.delimiter, layout.marks))
    comments = _marked_comments(rows, layout)
    rows = rows.where((rows.counts > 0) & ~comments)
    names = [rows.column(column) for column in layout.name_columns]
    if (repeats := _repeats_header(names, layout)).any():
        rows, names = rows.where(~repeats), [compute("filter", column, ~repeats) for column in names]

    faults = rows.faults()
    _check_fields(rows, names, layout, faults)
    if layout.shape:
        names = [to_arrow(numbered(column, last, faults)) for column, last in zip(names, layout.shape, strict=True)]
    weights = None if layout.weight is None else _weights(rows.column(layout.weight), layout, options, faults)
    if not layout.header:
        refuse_marked(rows, faults, options)
    elif layout.delimiter in "\t " and QUOTE in data:
        _refuse_cut_fields(rows, layout, faults, options)
    rows.settle(faults, options.skip_bad_rows)

    if faults.first:
        names = [compute("filter", column, ~faults.bad) for column in names]
        weights = None if weights is None else weights[~faults.bad]
    batch = batch_of([typed_names(column) for column in names], weights)
    return Parsed([batch], len(names[0]), rows.comments + int(comments.sum()), int(faults.bad.sum()), len(rows))


def refuse_marked(rows: TextRows, faults: Faults, options: ReadOptions) -> None:
    """Lines that could be comments or data are never skipped as bad: they may be half of the graph."""
    if (marked := rows.kinds == MARKED).any():
        row = int(marked.argmax())
        _refuse(rows, row, AMBIGUOUS_COMMENT.format(rows.texts(row, 1)[0][0]), faults, options)


def _refuse_cut_fields(rows: TextRows, layout: FileLayout, faults: Faults, options: ReadOptions) -> None:
    """A short row that ends inside quotes goes on in the next line, which might pass for an edge."""
    short = np.flatnonzero(rows.table["listed"] < layout.width)
    lines = Spans(np.frombuffer(rows.data, np.uint8), rows.table["start"][short], rows.table["stop"][short])
    if len(short) and (cut := lines.matches(f'(.*[\t{layout.delimiter}])?"([^"]|"")*')).any():
        _refuse(rows, int(short[cut.argmax()]), CUT_FIELD, faults, options)


def _refuse(rows: TextRows, row: int, reason: str, faults: Faults, options: ReadOptions) -> None:
    """Raise a fault that cannot be skipped, unless an earlier one is about to be raised."""
    if options.skip_bad_rows or not faults.first or row <= faults.first[0]:
        raise rows.error(row, reason)


def _marked_comments(rows: TextRows, layout: FileLayout) -> np.ndarray:
    """The lines like `#text` that would not pass as rows."""
    comments = rows.kinds == MARKED
    if comments.any():
        marked = rows.where(comments.copy())
        passes = _has_right_width(marked, layout)
        for column in layout.name_columns:
            needs_integer = layout.integers and not layout.header
            passes &= matches(marked.column(column), f"{INTEGER}|{dialect.CELL_ERROR}" if needs_integer else "(?s).+")
        comments[comments.copy()] = ~passes
    return comments


def _repeats_header(names: list[pa.Array], layout: FileLayout) -> np.ndarray:
    headings = [layout.header[column] for column in layout.name_columns] if layout.header else []
    if all(map(dialect.is_integer, headings)):  # below the header `0,1`, the row `0,1` is an edge
        return np.zeros(len(names[0]), bool)
    if not is_header(headings, len(headings), ReadOptions()):
        return equals(names[0], headings[0]) & equals(names[-1], headings[-1])
    repeats = (lengths(names[0]) == len(headings[0])) & (lengths(names[-1]) == len(headings[-1]))
    for column, heading in zip(names, headings, strict=True):  # the usual headings count in any letter case
        repeats[repeats.copy()] = equals(compute("ascii_lower", compute("filter", column, repeats)), heading.lower())
    return repeats


def _has_right_width(rows: TextRows, layout: FileLayout) -> np.ndarray:
    return (rows.counts <= layout.width) & (
        rows.counts >= (max(layout.name_columns) + 1 if layout.ragged else layout.width)
    )


def _check_fields(rows: TextRows, names: list[pa.Array], layout: FileLayout, faults: Faults) -> None:
    def wrong_width(row: int) -> str:
        reason = f"the row has {counted(rows.counts[row], 'field')}, not {layout.width}"
        if layout.format == "edges" and not layout.header and not layout.shape:
            reason += ". If each row is a vertex and its neighbours, say --format adjacency"
        return f"{reason}: {quoted(rows.line(row))}"

    if layout.tag:
        faults.add(~matches(rows.column(0), f"{layout.tag}.*"), f"the line does not start with {layout.tag!r}")
    listed = rows.counts if layout.delimiter == " " else rows.table["listed"]
    aligned = ". If tabs only align the columns, say --delimiter blank" if layout.delimiter == "\t" else ""
    for number, column in zip(layout.name_columns, names, strict=True):
        faults.add((lengths(column) == 0) & (listed > number), f"the id in column {number + 1} is empty{aligned}")
        faults.add(lengths(column) > limits.ID_BYTES, limits.LONG_ID)
    faults.add(~_has_right_width(rows, layout), wrong_width)


def _weights(column: pa.Array, layout: FileLayout, options: ReadOptions, faults: Faults) -> np.ndarray:
    if layout.format == "query":  # PEGASUS writes a `v` before the weight, and without one it is 1
        column = compute("replace_substring_regex", column, pattern="^v(.)", replacement=r"\1")
        column = compute("replace_substring_regex", column, pattern="^$", replacement="1")
    has_rivals = layout.format == "edges" and layout.width > 3
    return checked_weights(column, options, faults, layout.decimal_comma, has_rivals)
