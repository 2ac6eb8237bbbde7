"""Blocks of lines cut into fields, by the same rules as a graph's file."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bulkstep.buffers.arrays import string_buffers
from bulkstep.buffers.spans import Spans
from bulkstep.io.text.rows import split
from bulkstep.io.text.syntax import BROKEN, LINE_FEED, Syntax, syntax_of

BAD_QUOTES = -1  # stands for a row's width
WORDS = syntax_of(" ", "")


class Lines(NamedTuple):
    text: bytearray  # whole lines of UTF-8, each ending in a line feed
    first_line: int
    num_lines: int

    def lines(self) -> Spans:
        data = np.frombuffer(self.text, np.uint8)
        ends = np.flatnonzero(data == LINE_FEED)
        return Spans(data, np.append(0, ends + 1)[:-1], ends)

    def from_line(self, line: int) -> "Lines":
        dropped = line - self.first_line
        start = self.lines().ends[dropped - 1] + 1 if dropped else 0
        return Lines(self.text[start:], line, self.num_lines - dropped)


@dataclass(frozen=True)
class SpanRows:
    fields: Spans
    firsts: np.ndarray  # where each row starts among the fields
    widths: np.ndarray
    lines: np.ndarray
    _columns: dict[int, Spans] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, which: np.ndarray | slice) -> "SpanRows":
        return SpanRows(self.fields, self.firsts[which], self.widths[which], self.lines[which])

    def without(self, unwanted: np.ndarray) -> "SpanRows":
        return self[~unwanted] if unwanted.any() else self

    def column(self, position: int) -> Spans:
        """Give one field of every row. Every row must be wide enough to have it."""
        if position not in self._columns:
            self._columns[position] = self.fields[self.firsts + position]
        return self._columns[position]

    def columns(self, start: int, stop: int | None = None) -> "SpanRows":
        """Each row's fields from `start` to `stop`, as far as it has them."""
        ends = self.widths if stop is None else np.minimum(self.widths, stop)
        return SpanRows(self.fields, self.firsts + start, np.maximum(ends - start, 0), self.lines)

    def positions(self) -> np.ndarray:
        """Give the places of all the rows' fields among `fields`, in reading order."""
        gaps = self.firsts - (self.widths.cumsum() - self.widths)
        return np.arange(self.widths.sum()) + gaps.repeat(self.widths)

    def flat(self) -> Spans:
        return self.fields[self.positions()]

    def pairs(self) -> Spans:
        """The first two fields of every row, in reading order."""
        return self.fields[np.column_stack([self.firsts, self.firsts + 1]).ravel()]


def split_fields(block: Lines, syntax: Syntax) -> SpanRows:
    """Split every row but the comments. Padding, quotes and trailing empty fields are dropped."""
    rows = split(block.text, syntax)
    offsets, characters = string_buffers(rows.fields)
    offsets = offsets.astype(np.int64)
    characters = np.append(characters, np.zeros(8, np.uint8))
    one_a_line = len(rows) == block.num_lines
    lines = np.arange(len(rows)) if one_a_line else np.searchsorted(block.lines().ends, rows.table["start"])
    widths = np.where(rows.kinds == BROKEN, BAD_QUOTES, rows.counts.astype(np.int64))
    fields = Spans(characters, offsets[:-1], offsets[1:])
    return SpanRows(fields, rows.table["first"].astype(np.int64), widths, block.first_line + lines)


def split_words(block: Lines, punctuation: bytes) -> SpanRows:
    """Split each line into the words between its blanks and `punctuation`, which must include both quotes."""
    blanked = block.text.translate(bytes.maketrans(punctuation, b" " * len(punctuation)))
    return split_fields(block._replace(text=blanked), WORDS)
