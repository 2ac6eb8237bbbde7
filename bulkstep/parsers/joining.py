"""Numbers and fields joined into lines. Through Arrow this would take longer than all the rest of a parser."""

from collections.abc import Sequence

import numpy as np

from bulkstep.buffers.spans import Spans, byte_at
from bulkstep.jit import inline, kernel
from bulkstep.parsers.rows import SpanRows

_NEWLINE, _QUOTE, _SPACE, _MINUS, _ZERO = b'\n" -0'
_NUMBER_BYTES = 21  # a sign, 19 digits and a separator


def join_lines(
    before: Sequence[np.ndarray] = (),
    rows: SpanRows | None = None,
    after: Sequence[np.ndarray] = (),
    *,
    separator: str = " ",
    quote: bool = True,
) -> memoryview:
    """A line for each row: the columns of integers `before`, the row's fields, and the columns `after`."""
    numbers = np.array([*before, *after], np.int64)
    if rows is None:
        nothing = np.zeros(numbers.shape[1], np.int64)
        rows = SpanRows(Spans(np.empty(0, np.uint8), nothing, nothing), nothing, nothing, nothing)
    fields = rows.fields
    out = np.empty(_NUMBER_BYTES * numbers.size + 2 * fields.lengths.sum() + 3 * len(fields), np.uint8)
    size = _join(
        numbers,
        len(before),
        fields.data,
        fields.starts,
        fields.ends,
        rows.firsts,
        rows.widths,
        ord(separator),
        quote,
        out,
    )
    return out[:size].data


@kernel
def _join(
    numbers: np.ndarray,
    num_before: int,
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    firsts: np.ndarray,
    widths: np.ndarray,
    separator: int,
    quote: bool,
    out: np.ndarray,
) -> int:
    size = 0
    for row in range(len(firsts)):
        for column in range(len(numbers) + widths[row]):
            if column < num_before:
                size = _put_integer(numbers[column, row], out, size)
            elif column < num_before + widths[row]:
                field = firsts[row] + column - num_before
                size = _put_field(data, starts[field], ends[field], separator, quote, out, size)
            else:
                size = _put_integer(numbers[column - widths[row], row], out, size)
            size = _put_byte(separator, out, size)
        out[size - 1] = _NEWLINE
    return size


@inline
def _put_byte(byte: int, out: np.ndarray, size: int) -> int:
    out[np.uint64(size)] = byte
    return size + 1


@inline
def _put_integer(value: int, out: np.ndarray, size: int) -> int:
    if value < 0:
        size = _put_byte(_MINUS, out, size)
    rest, ten = np.uint64(abs(value)), np.uint64(10)
    last, power = size, ten
    while rest >= power:
        last += 1
        power *= ten
    for position in range(last, size - 1, -1):
        out[np.uint64(position)] = np.uint64(_ZERO) + rest % ten
        rest //= ten
    return last + 1


@inline
def _put_field(data: np.ndarray, start: int, end: int, separator: int, quote: bool, out: np.ndarray, size: int) -> int:
    bare = start < end and byte_at(data, start) != _QUOTE
    for position in range(start, end):
        byte = byte_at(data, position)
        bare &= (byte != separator) & (byte > _NEWLINE)
        out[np.uint64(size + position - start)] = byte
    if bare or not quote:
        return size + end - start
    size = _put_byte(_QUOTE, out, size)
    for position in range(start, end):
        size = _put_byte(_SPACE if data[position] == _NEWLINE else data[position], out, size)  # a row is one line
        if data[position] == _QUOTE:
            size = _put_byte(_QUOTE, out, size)
    return _put_byte(_QUOTE, out, size)
