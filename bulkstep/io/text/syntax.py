"""What each byte means in a file, as tables that the kernels share."""

from functools import cache
from typing import NamedTuple

import numpy as np

from bulkstep.io.file_layout import Dialect
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow

QUOTE, LINE_FEED, RETURN, SPACE = b'"\n\r '
_ZERO, _NINE, _A, _F, _PERCENT = b"09AF%"

# The kernels know only delimiters of one byte, so `::` is replaced by ASCII's unit separator before they run.
DOUBLE_COLON = "::"
UNIT_SEPARATOR = b"\x1f"

# A byte's roles.
PADDING, ENDS_FIELD, ENDS_LINE = 1, 2, 4

# The kinds of line. A marked one starts with `#` or `%` and may yet be an edge; a broken one has a misplaced quote.
PLAIN, MARKED, COMMENT, BROKEN = range(4)


class Syntax(NamedTuple):
    roles: np.ndarray
    marks: np.ndarray  # the kind of line that each byte starts
    multiline: bool  # quotes follow RFC 4180, so a row may span lines


@cache
def syntax_of(delimiter: str, marks: str | None) -> Syntax:
    roles = np.zeros(256, np.uint8)
    roles[list(b" \t")] = PADDING | ENDS_FIELD if delimiter == " " else PADDING
    if delimiter != " ":
        roles[delimiter_byte(delimiter)] = ENDS_FIELD
    roles[[LINE_FEED, RETURN]] = ENDS_FIELD | ENDS_LINE
    kinds = np.zeros(256, np.uint8)
    kinds[list(b"#%" if marks is None else marks.encode())] = MARKED if marks is None else COMMENT
    return Syntax(roles, kinds, multiline=delimiter not in (" ", "\t", DOUBLE_COLON))


def syntax_in(dialect: Dialect) -> Syntax:
    return syntax_of(dialect.delimiter, dialect.marks)


def delimiter_byte(delimiter: str) -> int:
    return ord(UNIT_SEPARATOR if delimiter == DOUBLE_COLON else delimiter)


def with_delimiter_byte(data: bytearray, delimiter: str, keep_offsets: bool = False) -> bytearray:
    if delimiter != DOUBLE_COLON:
        return data
    padding = b" " if keep_offsets else b""
    return data.replace(DOUBLE_COLON.encode(), UNIT_SEPARATOR + padding)


def count_lines(data: bytes | bytearray) -> int:
    """Count the line ends, which may be LF, CRLF or CR."""
    text = np.frombuffer(data, np.uint8)
    feeds = text == LINE_FEED
    if RETURN not in data:
        return int(np.count_nonzero(feeds))
    returns = text == RETURN
    return int(np.count_nonzero(feeds | returns) - np.count_nonzero(returns[:-1] & feeds[1:]))


class Quoting(NamedTuple):
    first_end: int  # just past the first row that ends in the block; 0 if none does
    last_end: int
    inside: bool  # the block ends inside quotes
    tidy: bool  # nothing stands between a quoted field and its delimiters


def follow_quotes(lines: bytearray, syntax: Syntax, inside: bool) -> Quoting:
    """Find where rows end in a block of whole lines, given whether it starts inside quotes."""
    return Quoting(*_follow_quotes(np.frombuffer(lines, np.uint8), syntax.roles, syntax.marks, inside))


# Every block ends with a line end, which stops each loop below.


@inline
def skip_padding(data: np.ndarray, at: int, roles: np.ndarray) -> int:
    while roles[data[at]] & PADDING:
        at += 1
    return at


@inline
def line_end(data: np.ndarray, at: int) -> int:
    while data[at] != LINE_FEED and data[at] != RETURN:
        at += 1
    return at


@inline
def next_line(data: np.ndarray, end: int) -> int:
    return end + 2 if data[end] == RETURN and end + 1 < len(data) and data[end + 1] == LINE_FEED else end + 1


@inline
def kind_of_line(data: np.ndarray, at: int, marks: np.ndarray) -> int:
    if marks[data[at]] != MARKED:
        return marks[data[at]]
    digits = 0
    while digits < 2 and (_ZERO <= data[at + 1 + digits] <= _NINE or _A <= data[at + 1 + digits] <= _F):
        digits += 1
    if data[at] == _PERCENT and digits == 2:  # `%C3` is a URL's escape
        return PLAIN
    while marks[data[at]] == MARKED:
        at += 1
    return COMMENT if data[at] <= SPACE else MARKED


@inline
def closing_quote(data: np.ndarray, at: int, multiline: bool) -> int:
    """The first quote from `at` that is not doubled, or else the line end at which the search gave up."""
    while at < len(data) - 1:
        byte = data[np.uint64(at)]
        if byte == QUOTE:
            if data[np.uint64(at + 1)] != QUOTE:
                break
            at += 1
        elif not multiline and (byte == LINE_FEED) | (byte == RETURN):
            break
        at += 1
    return at


@kernel
def _follow_quotes(data: np.ndarray, roles: np.ndarray, marks: np.ndarray, inside: bool) -> tuple[int, int, bool, bool]:
    data, roles, marks = borrow((data, roles, marks))
    first_end = last_end = at = 0
    tidy = True
    while at < len(data):
        if not inside:
            field = at
            at = skip_padding(data, at, roles)
            if field == last_end and kind_of_line(data, at, marks) == COMMENT:
                at = line_end(data, at)
            elif data[at] == QUOTE:
                inside = True
                tidy &= at == field
                at += 1
        if inside:
            at = closing_quote(data, at, True)
            if data[at] != QUOTE:
                break
            inside = False
            at += 1
            tidy &= roles[data[at]] & ENDS_FIELD != 0
        while not roles[data[np.uint64(at)]] & ENDS_FIELD:
            at += 1
        if roles[data[at]] & ENDS_LINE:
            at = last_end = next_line(data, at)
            first_end = first_end or at
        else:
            at += 1
    return first_end, last_end, inside, tidy
