"""The first rows of a file, from which all about it is judged."""

import codecs
import re
from pathlib import Path

import numpy as np

from bulkstep.io import limits
from bulkstep.io.faults import BadLineError, Faults
from bulkstep.io.text.rows import Rows, split
from bulkstep.io.text.source import Source
from bulkstep.io.text.syntax import count_lines, syntax_of

SAMPLE_ROWS = 100

_DATA_LINE = re.compile(rb"(?<![^\r\n])[ \t]*+(?:[^#%c\r\n]|c\S|[#%][^\s#%])")
_ENOUGH_BYTES = 1 << 20


class Head:
    def __init__(self, path: Path, source: Source) -> None:
        self.path = path
        self.skipped = len(codecs.BOM_UTF8) if source.peek(3) == codecs.BOM_UTF8 else 0
        size = 1 << 13
        while True:
            data = source.peek(size)
            self.whole_file = len(data) < size
            if self.whole_file:
                self.data = bytearray(data[self.skipped :] + b"\n")
                break
            self.data = bytearray(data[self.skipped : max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1])
            if 0 in data:  # a binary file may have no line end to wait for
                self.data = bytearray(data[self.skipped :] + b"\n")
                break
            if _has_data_lines(self.data, SAMPLE_ROWS if size < _ENOUGH_BYTES else 2):
                break
            if size > limits.ROW_BYTES:
                if len(self.data) < limits.ROW_BYTES // 2:
                    raise BadLineError(count_lines(self.data), limits.LONG_ROW)
                break
            size = min(4 * size, limits.ROW_BYTES + 1)
        self.first_line = bytes(re.split(rb"[\r\n]", self.data.lstrip()[:1000])[0])

    def rows(self, delimiter: str, marks: str | None) -> Rows:
        """Those that are not blank."""
        rows = split(self.data, syntax_of(delimiter, marks))
        rows = rows.where(rows.counts > 0)
        if len(rows) < SAMPLE_ROWS:
            rows.settle(Faults(0), skip_bad_rows=False)
        if not self.whole_file and len(rows) > 1:  # the last may be cut inside quotes
            rows = rows.where(np.arange(len(rows)) < len(rows) - 1)
        return rows

    def body_at(self, offset: int) -> dict[str, int]:
        """The fields of a Layout whose rows start at this offset in `data`."""
        above = re.findall(rb"(?<![^\r\n])[ \t]*(?:[#%]|c\s)", self.data[:offset])
        return {"start": self.skipped + int(offset), "comments_above": len(above)}


def _has_data_lines(data: bytearray, count: int) -> bool:
    return any(number == count for number, _ in enumerate(_DATA_LINE.finditer(data), 1))
