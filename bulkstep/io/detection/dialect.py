"""Judging a text table's delimiter, header and columns from its first rows."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bulkstep.io.detection import cells, columns, headings
from bulkstep.io.detection.head import Head
from bulkstep.io.detection.header import find_header, holds_expected_names, holds_units
from bulkstep.io.detection.preview import Preview
from bulkstep.io.detection.sample import (
    DELIMITERS,
    RARE_DELIMITERS,
    Sample,
    after_preamble,
    candidates,
    sample_of,
    separated,
)
from bulkstep.io.faults import BadLineError
from bulkstep.io.file_layout import Dialect, FileLayout
from bulkstep.io.request import Request
from bulkstep.io.text.rows import split
from bulkstep.io.text.syntax import MARKED, QUOTE, count_lines, syntax_of
from bulkstep.wording import counted, joined, to_type

CELL_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"  # a spreadsheet's failed formula, which was not meant as a comment

_HAS_LETTER = re.compile(r"[^\W\d_]").search


def best_sample(head: Head, request: Request, among: Iterable[str] = (*DELIMITERS, *RARE_DELIMITERS)) -> Sample:
    """Split by the first delimiter that splits the rows alike, or else by the one that comes nearest."""
    delimiters = candidates(head, request.options, among)
    rare = [headed_sample(head, delimiter, request) for delimiter in delimiters if delimiter in RARE_DELIMITERS]
    tried = []
    for delimiter in (delimiter for delimiter in delimiters if delimiter not in RARE_DELIMITERS):
        tried.append(sample := headed_sample(head, delimiter, request))
        # Blanks might split a quoted field that has a line break, which tabs show to be cut.
        if sample.consistency() == 1 or (delimiter == "\t" and len(sample.headings) > 1 and QUOTE in head.data):
            break
    best = max([*tried, *rare], key=Sample.consistency)
    if best.delimiter == "\t":
        return best
    best = next((sample for sample in rare if _is_convincing(sample, best)), best)
    if request.kind == "edges" and not request.options.columns:
        for sample in rare:
            _refuse_doubtful_pipes(sample, best)
    return best


def headed_sample(head: Head, delimiter: str, request: Request) -> Sample:
    sample = sample_of(head, delimiter, request.options)
    sample.header, titles, sample.is_doubtful = find_header(sample.texts, request)
    if titles:
        return replace(Sample.of(delimiter, sample.rows.where(slice(titles, None))), titles=titles)
    if delimiter == " " and len(sample.headings) > 2 and not re.search(r"\w", sample.headings[0]):
        del sample.headings[0]  # It is a mark, as in `~ tail head`, and has no column.
    if _has_row_names(sample):
        sample.headings.insert(0, "")
    return _under_marked_header(head, sample, request) or sample


def layout_of(head: Head, sample: Sample, request: Request) -> FileLayout:
    options, body = request.options, sample.body
    header = sample.headings or _borrowed_header(sample, request)
    leading = [cell for row in body for cell in row[: request.id_count]]
    dialect = Dialect(
        delimiter=sample.delimiter,
        marks=options.comments,
        start=start_of_rows(head, sample, all(map(cells.is_integer, cells.values(leading)))),
        ragged=bool(header or options.columns),
        open_ended=not header and bool(options.columns),
        may_be_adjacency=request.kind == "edges" and not header and _may_be_adjacency(sample),
    )
    empty = head.whole_file and not body and MARKED not in head.rows(sample.delimiter, options.comments).kinds
    title = f"{separated(sample.delimiter)}, {_header_note(sample, header)}"
    if not sample.texts:
        return replace(_layout_without_rows(title, request), dialect=dialect, empty=empty)
    preview = Preview.of_text(header, len(header) or sample.width(request.id_count), body, sample.delimiter)
    if sample.is_doubtful and not header:
        _refuse_doubtful_first_row(sample, request)
    layout = columns.table_layout("edges", title, preview, request)
    _refuse_split_headings(sample, layout, request)
    _refuse_units(sample, preview, layout, request)
    if sample.header and not options.header:
        _refuse_doubtful_titles(sample, sample.header, layout)
    layout = layout.with_columns(borrows_header=bool(header) and sample.header is None)
    first_row = [] if header else [cell[:100] for cell in body[0][:100]]
    return replace(layout, dialect=dialect, first_row=first_row, empty=empty)


def start_of_rows(head: Head, sample: Sample, integers: bool) -> int:
    if sample.header is not None:
        return int(sample.rows.table["stop"][sample.body_start - 1])
    # Among integers, no marked line above the rows can be an edge.
    if sample.titles or (integers and sample.texts and not re.search(CELL_ERROR.encode(), head.data)):
        return int(sample.rows.table["start"][0])
    return after_preamble(head)


def _is_convincing(rare: Sample, usual: Sample) -> bool:
    """`1|2|a,b` is split by pipes, and `sp|P1|X,sp|P2|Y` by commas."""
    if rare.consistency() < 1 or usual.header is not None:
        return False
    if rare.header is not None or all(len(row) > 1 and all(map(cells.is_integer, row[:2])) for row in rare.texts):
        return True
    # `New York|Los Angeles` above `Los Angeles|San Diego` is a path only if it is split by pipes.
    if rare.delimiter != "|" and rare.width(2) > 2:  # The steps of paths such as `a::b::c` meet too.
        return False
    is_inside_both = all(len(row) > 1 and all(rare.delimiter in cell for cell in row[:2]) for row in usual.texts)
    return _ends_meet(rare) and not _ends_meet(usual) and not (is_inside_both and usual.width(2) == 2)


def _ends_meet(sample: Sample) -> bool:
    """Tell whether ids of the first column turn up in the second."""
    preview = sample.whole_preview()
    return cells.share_ids(preview.column(0), preview.column(1))


def _refuse_doubtful_pipes(piped: Sample, usual: Sample) -> None:
    """In `New York|Los Angeles`, the pipe may part two names, or stand inside the second of three."""
    if piped.delimiter != "|" or piped is usual or piped.consistency() < 1 or usual.header is not None:
        return
    are_names = all(len(row) > 1 and all(map(_HAS_LETTER, row[:2])) for row in piped.texts)
    if are_names and all("".join(row[:2]).count("|") == 1 for row in usual.texts) and not _ends_meet(usual):
        raise piped.whole_preview().refusal(
            "it is not clear whether pipes separate its columns",
            f"If they do, say --delimiter '|'. If not, say --delimiter {DELIMITERS.get(usual.delimiter)}",
        )


def _has_row_names(sample: Sample) -> bool:
    """R's `write.table` starts each row with its number, and gives that column no place in the header."""
    if sample.header is None or not (body := sample.body) or {len(row) for row in body} != {len(sample.headings) + 1}:
        return False
    names = [row[0] for row in body]
    if len(set(names)) < len(names) or not all(map(cells.is_integer, names)):
        return False
    is_quoted = sample.rows.data[sample.rows.table["start"][sample.body_start]] == QUOTE
    return is_quoted or (cells.are_row_numbers(names) and not cells.are_numbers([row[1] for row in body]))


def _borrowed_header(sample: Sample, request: Request) -> list[str]:
    """The header of a file that was split stays in its first part."""
    first = request.first
    if first is None or first.format != "edges" or first.dialect.delimiter != sample.delimiter or not sample.texts:
        return []
    listed = sample.rows.widths(sample.delimiter)
    return first.header if sample.rows.counts.max() <= first.columns.width <= listed.max() else []


def _layout_without_rows(title: str, request: Request) -> FileLayout:
    """There is nothing to look up the user's columns in. Any line that follows is ambiguous, or a comment."""
    options = replace(request.options, columns=None, vertex_column=None, weight=None, where=(), edge_columns=())
    preview = Preview.of_text([], request.id_count, [], " ")
    layout = columns.table_layout("edges", title, preview, Request(options, request.kind))
    return layout.with_columns(tested=[0] * len(request.options.where))


def _under_marked_header(head: Head, sample: Sample, request: Request) -> Sample | None:
    """Where no plain row is a header, the last comment above the rows may be one, as in `#node1 node2`."""
    options = request.options
    comments = head.leading_comments
    if not comments or options.header is False or options.comments is not None:
        return None
    if sample.header is not None and find_header(sample.texts, request.with_options(header=None)).header is not None:
        return None
    start = max(comments.rfind(b"\n"), comments.rfind(b"\r")) + 1
    line = bytearray(comments[start:].lstrip().lstrip(b"#%").lstrip(b" ") + b"\n")
    if (marked := split(line, syntax_of(sample.delimiter, ""))).unreadable is not None or not marked.counts[0]:
        return None
    names = marked.texts(0)
    plain = replace(sample, header=None)
    width = plain.width(request.id_count)
    is_glued = bool(re.match(rb"\s*[#%]+[^#% \t]", comments[start:]))
    fits = len(names) == width or (len(names) > width and sample.delimiter != " ")
    if fits and _is_marked_header(names, plain, is_glued, request):
        rows = head.rows(sample.delimiter, "")
        top = int(rows.table["start"].searchsorted(start))
        below = Sample.of(sample.delimiter, rows.where(rows.table["start"] >= start), header=0)
        if is_glued:
            names[0] = rows.texts(top, 1)[0]
        is_kept = np.isin(below.rows.table["start"], sample.rows.table["start"]) | (np.arange(len(below.rows)) == 0)
        below = Sample.of(sample.delimiter, below.rows.where(is_kept), header=0)
        below.texts[0] = names
        return below
    if options.header and is_glued and len(names) == width:
        mark = chr(comments[start:].lstrip()[0])
        reason = f"say --comments '' if this is the header, or --comments '{mark}' if a comment"
        raise BadLineError(count_lines(comments[:start]), reason)
    return None


def _is_marked_header(names: list[str], sample: Sample, is_glued: bool, request: Request) -> bool:
    if holds_expected_names(names, request) or holds_expected_names(["#" + names[0], *names[1:]], request):
        return True
    plain = request.with_options(header=None)
    if find_header([names, *sample.texts], plain).header != 0:
        return False
    if request.kind != "edges":
        return len(names) > 1 and (is_glued or bool(headings.usual_ids(names)))
    pairs = (pair.columns for pair in headings.stem_pairs(names) if len(names[pair.columns[0]]) > 1)
    ends = headings.usual_ends(names) or next(pairs, None)
    if ends is None:
        return False
    if request.options.header:
        return is_glued
    # A comment that only confirms the first two columns stays a comment, unless it could be taken for an edge.
    are_integers = all(cells.is_integer(cell) for row in sample.texts for cell in row[:2])
    names_weight = request.options.reads_weights and headings.headed(names, "weight") not in (None, 2)
    return ends != [0, 1] or names_weight or (is_glued and not are_integers)


def _refuse_doubtful_first_row(sample: Sample, request: Request) -> None:
    """In a query, the graph has no such vertex if the row is a header, and that is reported."""
    cure = "Say --header if it names the columns, or --no-header if it is an edge"
    if request.kind == "table":
        option = request.id_option
        cure = f"Say {option} {to_type(sample.texts[0][0])} if it is a header, or {option} 1 if it is an id"
    is_asked = request.kind == "edges" or (
        request.kind == "table" and not (request.given_ids or request.reports_unknown_ids)
    )
    if is_asked and not (request.is_part and request.first):
        raise sample.whole_preview().refusal("its first row is unlike the others, and may be a header", cure)


def _refuse_split_headings(sample: Sample, layout: FileLayout, request: Request) -> None:
    """Between blanks, a name with a space in it shifts all the later names away from their columns."""
    width = max(map(len, sample.body), default=layout.columns.width)
    if sample.delimiter != " " or width >= len(sample.headings) or request.kind != "edges":
        return
    by_name = columns.given_headings(request) or (not request.options.columns and layout.columns.ids != [[0], [1]])
    if by_name and max(layout.columns.stored) > 1:
        raise sample.whole_preview().refusal(
            f"its header has {len(sample.headings)} words above {width} columns, so they cannot be told by name",
            "Give the ends by their numbers, with --columns FROM,TO",
        )


def _refuse_units(sample: Sample, preview: Preview, layout: FileLayout, request: Request) -> None:
    if request.kind != "edges" or sample.header is None or not sample.body:
        return
    row, *below = sample.body
    if not holds_units(row, below, layout.columns.of_ids):
        return
    words = list(dict.fromkeys(row[column] for column in layout.columns.of_ids))
    if set(words).isdisjoint([*request.options.missing, *request.options.keep_word]):
        missing, kept = (" ".join(f"{flag} {to_type(word)}" for word in words) for flag in ("--missing", "--keep-word"))
        raise preview.refusal(
            "the row under its header is unlike the others, and may hold units",
            f"If it does, remove it or say {missing}. If it is an edge, say {kept}",
        )


def _refuse_doubtful_titles(sample: Sample, header: int, layout: FileLayout) -> None:
    """In a graph of words, `from,to` may be the fifth edge."""
    titles = sample.texts[:header]
    if any(len(row) != len(sample.texts[header]) for row in titles):
        return
    ids = [row[column] for row in titles for column in layout.columns.of_ids if column < len(row) and row[column]]
    if not layout.columns.integers or all(map(cells.is_integer, ids)):
        cure = "say --header or --no-header" if len(layout.columns.ids) == 2 else "start the file with a header"
        raise sample.rows.error(header, f"this looks like a header, but the lines above it look like data: {cure}")


def _may_be_adjacency(sample: Sample) -> bool:
    """Tell whether each vertex has one row, and the fields past the second are ids like the others."""
    vertices = [row[0] for row in sample.texts]
    others = [cell for row in sample.texts for cell in row[2:100]]
    if len(set(vertices)) < len(vertices):
        return False
    if all(map(cells.is_integer, vertices)):
        return all(map(cells.is_integer, others))
    known = {cell for row in sample.texts for cell in row[:2]}
    return not known.isdisjoint(others) or (sample.delimiter != " " and cells.look_alike(vertices, others))


def _header_note(sample: Sample, header: list[str]) -> str:
    if sample.header is None:
        titles = sample.titles and f"below {counted(sample.titles, 'title line')}"
        return joined("the first part's header" if header else "no header", titles)
    return f"a header below {counted(sample.header, 'title line')}" if sample.header else "a header"
