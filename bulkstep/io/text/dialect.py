"""Judging a table's delimiter, header and columns from its first rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from bulkstep.errors import InputError
from bulkstep.io import columns
from bulkstep.io.layout import FileLayout
from bulkstep.io.names import INTEGER
from bulkstep.io.options import ReadOptions
from bulkstep.io.text.head import SAMPLE_ROWS, Head
from bulkstep.io.text.rows import TextRows
from bulkstep.io.text.syntax import BROKEN, MARKED
from bulkstep.io.weights import NUMBER, uses_decimal_comma
from bulkstep.wording import counted, quoted

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", " ": "blank"}
TITLE_LINES = 10
CELL_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"  # a spreadsheet's failed formula, which was not meant as a comment

is_integer = re.compile(INTEGER).fullmatch
is_number = re.compile(NUMBER).fullmatch

_NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "-"}
_EXCEL_HINT = re.compile(rb'"?sep=([\t,;|])"?(?:\r\n|\r|\n)')


@dataclass
class Sample:
    """The first rows under one delimiter, without those that may be comments."""

    delimiter: str
    rows: TextRows
    texts: list[list[str]]
    header: int | None = None  # which row

    @classmethod
    def of(cls, delimiter: str, rows: TextRows, header: int | None = None) -> "Sample":
        rows = rows.where(slice(SAMPLE_ROWS))
        return cls(delimiter, rows, [rows.texts(row) for row in range(len(rows))], header)

    @property
    def body(self) -> range:
        return range(0 if self.header is None else self.header + 1, len(self.texts))

    def width(self, least: int) -> int:
        if self.header is not None:
            return len(self.texts[self.header])
        counts = Counter(count for count in self.rows.counts.tolist() if count >= least)
        return counts.most_common(1)[0][0] if counts else least

    def consistency(self) -> float:
        """The share of the rows that it splits alike."""
        table, width = self.rows.table[self.body.start :], self.width(2)
        if width < 2 or not self.texts:
            return 0
        if self.delimiter == "," and self.header is None and all(map(_is_cut_row, self.texts)):
            return 0
        if self.header is not None:  # the header vouches for the delimiter, whatever is wrong below it
            return (1 + ((table["count"] > 1) & (table["count"] <= width)).sum()) / (1 + len(table))
        intact = table["kind"] != BROKEN
        if intact.all() and (table["listed"] == table["listed"][0]).all() and table["count"].max() > 1:
            return 1
        return (intact & (table["count"] == width)).mean()


def sample_of(head: Head, delimiter: str, options: ReadOptions) -> Sample:
    rows = head.rows(delimiter, options.comments)
    rows = rows.where(rows.table["start"] >= _after_hint(head))
    return Sample.of(delimiter, rows.where(rows.kinds != MARKED))


def candidates(head: Head, options: ReadOptions, among: Iterable[str] = DELIMITERS) -> list[str]:
    """The delimiters worth trying, in order."""
    if options.delimiter is not None:
        return [options.delimiter]
    if hint := _EXCEL_HINT.match(head.data):
        return [hint[1].decode()]
    return [delimiter for delimiter in among if delimiter == " " or ord(delimiter) in head.data]


def best_sample(head: Head, name_count: int, options: ReadOptions, among: Iterable[str] = DELIMITERS) -> Sample:
    """Under the first delimiter that splits the rows alike, or else the one that comes nearest."""
    tried = []
    for delimiter in candidates(head, options, among):
        sample = sample_of(head, delimiter, options)
        sample.header = find_header(sample.texts, name_count, options)
        sample = _under_marked_header(head, sample, name_count, options) or sample
        if sample.consistency() == 1:
            return sample
        tried.append(sample)
    return max(tried, key=Sample.consistency)


def find_header(texts: list[list[str]], name_count: int, options: ReadOptions) -> int | None:
    if options.header is False:
        return None
    first = [(number, row) for number, row in enumerate(texts[: TITLE_LINES + 1]) if len(row) >= name_count]
    for number, row in first:
        if columns.is_header(row, name_count, options):
            return number
    for number, row in first:
        if not _could_be_rows(texts[:number], row) and _stands_over_numbers(row, texts[number + 1 :]):
            return number
    if options.header and first:
        width = Counter(map(len, texts)).most_common(1)[0][0]
        return next((number for number, row in first if len(row) >= width), first[0][0])
    return None


def layout_of(head: Head, sample: Sample, name_count: int, options: ReadOptions, format: str) -> FileLayout:
    header = [] if sample.header is None else sample.texts[sample.header]
    body = [row for row in sample.texts[sample.body.start :] if row != header]
    width = sample.width(name_count)
    try:
        chosen = columns.choose(header, width, name_count, options)
    except InputError as error:
        if not sample.texts:
            chosen = columns.Columns(list(range(name_count)), name_count if options.weighted else None)
        elif header:
            raise
        else:
            raise InputError(f"{error} (no header was found in its first rows)") from None
    integers = bool(body) and _all_integers(body, chosen.name_columns)
    if sample.header and not options.header:
        _refuse_doubtful_titles(sample, sample.header, chosen.name_columns, integers)
    weights = [row[chosen.weight] for row in body if chosen.weight is not None and chosen.weight < len(row)]
    first_row = body[0] if body and not header else []
    return FileLayout(
        format=format,
        description=describe(sample, columns.describe(header, width, chosen)),
        empty=head.whole_file and not body and MARKED not in head.rows(sample.delimiter, options.comments).kinds,
        first_edge=" -> ".join(quoted(first_row[column]) for column in chosen.name_columns if column < len(first_row)),
        start=start_of_rows(head, sample, integers),
        delimiter=sample.delimiter,
        marks=options.comments,
        header=header,
        width=width,
        ragged=bool(header),
        name_columns=chosen.name_columns,
        weight=chosen.weight,
        integers=integers,
        decimal_comma=uses_decimal_comma(weights, sample.delimiter),
    )


def start_of_rows(head: Head, sample: Sample, integers: bool) -> int:
    if sample.header is not None:
        return sample.rows.table["stop"][sample.header]
    if integers and sample.texts and not re.search(CELL_ERROR.encode(), head.data):  # no line above can be an edge
        return sample.rows.table["start"][0]
    return _after_hint(head)


def separated(delimiter: str) -> str:
    return f"{DELIMITERS.get(delimiter) or quoted(delimiter)}-separated"


def _under_marked_header(head: Head, sample: Sample, name_count: int, options: ReadOptions) -> Sample | None:
    """Where the user says that there is a header and no plain row looks like one, it may be `#node1 node2`."""
    is_promised = options.header or (options.header is None and columns.given_headings(name_count, options))
    if not is_promised or find_header(sample.texts, name_count, replace(options, header=None)) is not None:
        return None
    rows = head.rows(sample.delimiter, options.comments)
    last_marked = int(np.append(rows.kinds != MARKED, True).argmax()) - 1
    if last_marked < 0 or rows.counts[last_marked] < max(sample.width(name_count), name_count):
        return None
    if columns.is_header(rows.texts(last_marked), name_count, options):
        return Sample.of(sample.delimiter, rows.where(slice(last_marked, None)), header=0)
    if options.header and rows.counts[last_marked] == sample.width(name_count):
        mark = rows.texts(last_marked)[0][0]
        raise rows.error(last_marked, f"say --comments '' if this is the header, or --comments '{mark}' if a comment")
    return None


def _is_cut_row(row: list[str]) -> bool:
    """Whether a comma, if it splits the row at all, stands in NetworkX's attributes or in a weight after blanks."""
    return len(row) == 1 or bool(re.search(r"\s\{'[^']*': |^[0-9]+ +[0-9]+ +-?[0-9]+$", row[0]))


def _after_hint(head: Head) -> int:
    hint = _EXCEL_HINT.match(head.data)
    return hint.end() if hint else 0


def _all_integers(body: list[list[str]], name_columns: list[int]) -> bool:
    """Rows that lack an id are bad whatever the others are, so they have no say."""
    return all(
        is_integer(row[column])
        for row in body
        if len(row) > max(name_columns)
        for column in name_columns
        if row[column]
    )


def _could_be_rows(above: list[list[str]], header: list[str]) -> bool:
    return any(len(row) == len(header) for row in above)


def _stands_over_numbers(row: list[str], below: list[list[str]]) -> bool:
    if any(map(is_number, row)):
        return False
    below = [other for other in below if other != row and len(other) >= min(2, len(row))]
    for column in range(len(row)):
        values = [other[column] for other in below if column < len(other) and other[column].lower() not in _NO_VALUE]
        is_name = row[column].lower() not in _NO_VALUE or (column == 0 and not row[0] and len(row) > 2)  # an index
        if is_name and values and all(map(is_number, values)):
            return True
    return False


def _refuse_doubtful_titles(sample: Sample, header: int, name_columns: list[int], integers: bool) -> None:
    """In a graph of words, `from,to` may be the fifth edge."""
    titles = sample.texts[:header]
    if all(len(row) == len(sample.texts[header]) for row in titles) and (
        _all_integers(titles, name_columns) or not integers
    ):
        cure = "say --header or --no-header" if len(name_columns) == 2 else "start the file with a header"
        raise sample.rows.error(header, f"this looks like a header, but the lines above it look like data: {cure}")


def describe(sample: Sample, chosen: str) -> str:
    header = "no header" if sample.header is None else "a header"
    if sample.header:
        header += f" below {counted(sample.header, 'title line')}"
    return f"{separated(sample.delimiter)}, {header}, {chosen}"
