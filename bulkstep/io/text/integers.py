"""The fast path: blocks whose names are all small integers in their one spelling. It declines any other block."""

from functools import cache

import numpy as np

from bulkstep.io.file_layout import FileLayout
from bulkstep.io.text.syntax import LINE_FEED, PLAIN, QUOTE, RETURN, delimiter_byte, syntax_of
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import load_word, trailing_zeros

_EACH_BYTE = 0x0101010101010101
_ZEROS, _PAST_NINE, _HIGH_BITS = (np.uint64(byte * _EACH_BYTE) for byte in (0x30, 0x76, 0x80))
_ZERO, _SPACE, _TAB = b"0 \t"


def integer_columns(data: bytearray, layout: FileLayout) -> list[np.ndarray] | None:
    """Read the names, and then any weights, as uint32. Give None if the block needs another parser."""
    wanted = layout.name_columns if layout.weight is None else [*layout.name_columns, layout.weight]
    if max(wanted) >= layout.width or len(set(wanted)) < len(wanted) or any(map(str.isdigit, layout.marks or "")):
        return None
    places = np.full(layout.width, -1)
    places[wanted] = range(len(wanted))
    columns = np.empty((len(wanted), len(data) // (2 * len(wanted)) + 1), np.uint32)
    delimiters = (_SPACE, _TAB) if layout.delimiter == " " else (delimiter_byte(layout.delimiter),) * 2
    starts = _starts_of_unused_fields(layout.delimiter, layout.marks, layout.tag)
    rows = _scan(np.frombuffer(data, np.uint8), *delimiters, starts, places, columns)
    return None if rows < 0 else [column[:rows].copy() for column in columns]


@cache
def _starts_of_unused_fields(delimiter: str, marks: str | None, tag: str) -> np.ndarray:
    """The bytes that surely start an ordinary field: in the first column, and in the others."""
    syntax = syntax_of(delimiter, marks)
    ordinary = syntax.roles == 0
    ordinary[ord("{")] = False
    first = np.arange(256) == ord(tag) if tag else ordinary & (syntax.marks == PLAIN)
    return np.stack([first, ordinary])


@inline
def _leading_digits(word: np.uint64) -> tuple[int, int]:
    """The value of the digits that eight bytes start with, and their number. Three multiplications add them all."""
    digits = word ^ _ZEROS
    count = trailing_zeros(((digits + _PAST_NINE) | digits) & _HIGH_BITS) >> np.uint64(3)
    value = digits << ((np.uint64(64) - np.uint64(8) * count) & np.uint64(63))
    value = ((value * np.uint64(10 << 8 | 1)) >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    value = ((value * np.uint64(100 << 16 | 1)) >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    value = (value * np.uint64(10000 << 32 | 1)) >> np.uint64(32)
    return np.int64(value), np.int64(count)  # type: ignore[return-value]


@kernel
def _scan(
    data: np.ndarray, delimiter: int, other_delimiter: int, starts: np.ndarray, places: np.ndarray, columns: np.ndarray
) -> int:
    """Give the number of rows, or -1 to decline. Field f goes to `columns[places[f]]`, unless that is negative."""
    at = rows = field = 0
    while at < len(data):
        start, place = at, places[np.uint64(field)]
        if place >= 0:
            value = count = 0
            if at + 8 <= len(data):
                value, count = _leading_digits(load_word(data, at))
                at += count
            if count & 7 == 0:  # there may be more than eight digits, or the block is at its end
                while _ZERO <= data[at] <= _ZERO + 9 and value < 1 << 32:
                    value = 10 * value + data[at] - _ZERO
                    at += 1
                if at == start and field == 0 and (data[at] == LINE_FEED or data[at] == RETURN):
                    at += 1
                    continue
                if at == start or value >= 1 << 32:
                    return -1
            if data[np.uint64(start)] == _ZERO and at > start + 1:
                return -1
            columns[np.uint64(place), np.uint64(rows)] = value
        elif starts[min(field, 1), data[at]]:
            while _SPACE <= data[at] < 128 and data[at] != delimiter and data[at] != QUOTE:
                at += 1
        else:
            return -1
        byte = data[np.uint64(at)]
        at += 1
        field += 1
        delimited = (byte == delimiter) | (byte == other_delimiter)
        if field < len(places):
            if not delimited:
                return -1
            continue
        if byte != LINE_FEED:
            if delimited:  # a trailing one does not count
                byte = data[at]
                at += 1
            if byte == RETURN and at < len(data) and data[at] == LINE_FEED:
                at += 1
            elif byte != RETURN and byte != LINE_FEED:
                return -1
        rows += 1
        field = 0
    return rows
