"""Adjacency matrices as spreadsheets, R and pandas write them. A cell other than 0 is an edge from row to column."""

import re
from dataclasses import replace

import numpy as np

from bulkstep.buffers.arrays import among, compute, lengths, strings
from bulkstep.errors import InputError
from bulkstep.io.batches import Batch, Edges, Parsed, Vertices
from bulkstep.io.detection import cells, headings
from bulkstep.io.detection.head import Head
from bulkstep.io.detection.sample import Sample, separated
from bulkstep.io.faults import Faults
from bulkstep.io.file_layout import Columns, Declared, Dialect, FileLayout
from bulkstep.io.formats.declared import refuse_other_columns, weights_note
from bulkstep.io.options import ReadOptions
from bulkstep.io.request import Request
from bulkstep.io.text.rows import TextRows, split
from bulkstep.io.text.syntax import syntax_in, with_delimiter_byte
from bulkstep.io.values.ids import refuse_rounded_ids
from bulkstep.io.values.names import as_names, checked_names, typed_names
from bulkstep.io.values.weights import checked_weights, uses_decimal_comma

_NO_EDGE = ["", "0", "NA", "N/A", "n/a", "nan", "NaN", "-"]
_MARGIN = re.compile("(?i:(grand )?total|sum)|All")  # as pivot tables, R and pandas label them


def judge(head: Head, sample: Sample, request: Request) -> FileLayout | None:
    """Give None unless the user or the labels say that the table is a matrix."""
    options = request.options
    is_said = options.format == "matrix"
    if not is_said and (options.format or options.columns or options.header is False):
        return None
    if not sample.texts or (len(sample.texts) < 3 and not is_said):
        return None
    if titles := sample.header:
        sample = Sample.of(sample.delimiter, sample.rows.where(slice(titles, None)))
    top = sample.rows.texts(0, most=len(head.data))
    body = sample.texts[1:]
    width = int(sample.rows.counts.max())
    row_labels = [row[0] for row in body]
    labels = top if len(top) < width else top[1:]
    is_whole = head.whole_file and not head.data[sample.rows.table["stop"][-1] :].strip()
    has_corner = len(top) < width or not top[0]
    is_square = _are_same_labels(row_labels, labels, is_whole, has_corner or not cells.is_number(top[0]))
    is_one_sided = is_square or _are_mostly_same_words(row_labels, labels)
    is_labelled = is_one_sided or (has_corner and _is_two_sided(top, body))
    if not is_said and not (is_labelled and _holds_numbers(body, labels)):
        return None
    refuse_other_columns("a matrix", options)

    has_header = options.header if options.header is not None else has_corner or not cells.are_numbers(top[1:])
    has_header = has_header or is_one_sided
    rows = body if has_header else sample.texts
    has_row_labels = is_one_sided or (has_header and has_corner) or not cells.are_numbers([row[0] for row in rows])
    count = width - has_row_labels
    header = (labels if has_row_labels else top) if has_header else []
    if header and (len(set(header)) < count or not all(header)):
        raise InputError("each column of a matrix needs a label of its own")
    if margins := [label for label in (*header[-1:], *row_labels[-1:]) if _MARGIN.fullmatch(label)]:
        raise InputError(f"the matrix ends in sums, labelled {margins[0]!r}, which are no edges: remove them")
    if options.bipartite:
        bipartite = True
    elif has_header and has_row_labels:
        _refuse_altered_labels(row_labels, labels)
        bipartite = not is_one_sided
    else:
        bipartite = has_row_labels or (is_whole and len(rows) != count)
    start = int(sample.rows.table["stop" if has_header else "start"][0])
    decimal_comma = uses_decimal_comma((cell for row in rows for cell in row[1:100]), sample.delimiter)
    return FileLayout(
        format="matrix",
        title=f"matrix, {separated(sample.delimiter)}{weights_note(True, options)}",
        dialect=Dialect(delimiter=sample.delimiter, marks=options.comments, start=start, skipped_fields=width - count),
        columns=Columns(header=header, width=width, ids=[], decimal_comma=decimal_comma),
        declared=Declared(bipartite=bipartite, entries=None if bipartite or is_one_sided != is_square else count),
    )


def parse(data: bytearray, rows_before: int, layout: FileLayout, options: ReadOptions) -> Parsed:
    dialect, width = layout.dialect, layout.columns.width
    rows = _rows(data, layout)
    faults = rows.faults()
    listed = rows.widths(dialect.delimiter)
    is_cut = listed < (dialect.skipped_fields if dialect.ragged else width)
    faults.add((rows.counts > width) | is_cut, f"each row of this matrix has {width} fields")
    count = width - dialect.skipped_fields
    labels = strings(layout.header or [str(number + 1) for number in range(count)])
    if dialect.skipped_fields:
        row_labels = checked_names(rows.column(0), faults)
        refuse_rounded_ids(row_labels, faults)
    else:
        numbers = rows_before + np.arange(len(rows))
        if not layout.declared.bipartite:
            faults.add(numbers >= count, "the matrix has more rows than columns: say --bipartite")
        is_named = not layout.declared.bipartite
        row_labels = compute("take", labels, numbers % count) if is_named else strings([str(n + 1) for n in numbers])

    owners, columns, weights = _entries(rows, layout, options, faults)
    rows.settle(faults, options.skip_bad_rows)
    kept = (weights != 0) & ~faults.bad[owners]
    sources = typed_names(compute("take", row_labels, owners[kept]))
    targets = typed_names(compute("take", labels, columns[kept]))
    batches: list[Batch] = [Edges(sources, targets, weights[kept] if options.reads_weights else None)]
    batches.append(Vertices(typed_names(compute("filter", row_labels, ~faults.bad))))
    if not rows_before:
        batches.append(Vertices(as_names(labels), side=2))
    skipped = int(faults.bad.sum())
    return Parsed(batches, len(rows) - skipped, rows.comments, skipped, len(rows))


def count_rows(data: bytearray, layout: FileLayout) -> int:
    return len(_rows(data, layout))


def _rows(data: bytearray, layout: FileLayout) -> TextRows:
    rows = split(with_delimiter_byte(data, layout.dialect.delimiter), syntax_in(layout.dialect))
    return rows.where(rows.counts > 0)


def _entries(
    rows: TextRows, layout: FileLayout, options: ReadOptions, faults: Faults
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the row, column and value of each cell that is not plainly zero."""
    skipped = layout.dialect.skipped_fields
    places = np.flatnonzero(~among(rows.fields, _NO_EDGE) & (lengths(rows.fields) > 0))
    places = places[places >= rows.table["first"][0]] if len(rows) else places[:0]
    owners = rows.table["first"].searchsorted(places, side="right") - 1
    columns = places - rows.table["first"][owners] - skipped
    inside = (columns >= 0) & (columns < np.minimum(rows.counts[owners], layout.columns.width) - skipped)
    places, owners, columns = places[inside], owners[inside], columns[inside]
    cell_faults = Faults(len(places))
    checks = options if options.reads_weights else replace(options, negative_weights=True)
    weights = checked_weights(compute("take", rows.fields, places), checks, cell_faults, layout.columns.decimal_comma)
    faults.add_cells(cell_faults, owners)
    return owners, columns, weights


def _holds_numbers(body: list[list[str]], labels: list[str]) -> bool:
    are_distinct = len(set(labels)) == len(labels) > 1 and len({row[0] for row in body}) == len(body)
    return are_distinct and cells.are_numbers([cell for row in body for cell in row[1:100]])


def _are_same_labels(row_labels: list[str], labels: list[str], is_whole: bool, is_header: bool) -> bool:
    """Any edge list of a few numbers could pass by chance, so numbers must also be in the same order."""
    if not is_header or not row_labels or (is_whole and len(row_labels) != len(labels)):
        return False
    are_shuffled = is_whole and not cells.are_numbers(labels) and set(row_labels) == set(labels)
    return are_shuffled or row_labels == labels[: len(row_labels)]


def _are_mostly_same_words(row_labels: list[str], labels: list[str]) -> bool:
    """A matrix of one kind of vertex may leave out the rows and the columns that would be empty."""
    return not cells.are_numbers(labels) and 2 * len(set(row_labels) & set(labels)) > max(len(row_labels), 2)


def _is_two_sided(top: list[str], body: list[list[str]]) -> bool:
    """A data frame of edges has an empty corner too, above its index. But it has few columns, and seldom a zero."""
    labels = [label for label in top if label]
    if headings.usual_ends(top) or any(not pair.in_series for pair in headings.stem_pairs(top[:100]) if len(top) < 6):
        return False
    entries = [cell for row in body for cell in (row + [""] * len(labels))[1 : min(len(labels), 100) + 1]]
    if cells.are_numbers([row[0] for row in body]):
        return len(labels) > 3 and 2 * sum(map(cells.is_zero, entries)) >= len(entries)
    return len(labels) > 3 or 4 * sum(map(cells.is_zero, entries)) >= len(entries)


def _refuse_altered_labels(row_labels: list[str], labels: list[str]) -> None:
    """R writes the column for `New York` as `New.York`, and that for `1` as `X1`. Each would become two vertices."""

    def plain(text: str) -> str:
        return re.sub(r"^[XV](?=\d)|[\W_]", "", text).lower()

    pairs = list(zip(row_labels, labels, strict=False))
    altered = [(row, column) for row, column in pairs if row not in labels and column not in row_labels]
    if altered and 4 * sum(plain(row) == plain(column) for row, column in pairs) >= 3 * len(row_labels):
        raise InputError(
            "the rows and columns of this matrix have nearly the same labels, but for such as {!r} and {!r}. "
            "Spell them alike, or say --bipartite if rows and columns are different vertices".format(*altered[0])
        )
