"""The files that map names to their numbers, and back."""

from collections.abc import Iterator

import numpy as np

from bulkstep.buffers.dictionary import BATCH_NAMES, Dictionary
from bulkstep.buffers.spans import Spans
from bulkstep.parsers.joining import join_lines
from bulkstep.parsers.rows import SpanRows
from bulkstep.parsers.run import Run


class Maps:
    """`{stem}map.text` has `name number` lines by name, and `{stem}reverse.map.text` has `number name` by number."""

    def __init__(self, run: Run, stem: str) -> None:
        self.dictionary = Dictionary()
        self._run = run
        self._forward, self._reverse = run.claim_maps(f"{stem}map.text", f"{stem}reverse.map.text")

    def write(self) -> None:
        self._run.write(self._forward, self._by_name())
        self._run.write(self._reverse, self._by_number())

    def _by_name(self) -> Iterator[memoryview]:
        numbers, names = self.dictionary.in_byte_order()
        for start in range(0, len(names), BATCH_NAMES):
            batch = slice(start, start + BATCH_NAMES)
            yield join_lines([], _one_a_row(Spans.of(names[batch])), [numbers[batch].astype(np.int64)], quote=False)

    def _by_number(self) -> Iterator[memoryview]:
        names = self.dictionary.names()
        for start in range(0, len(names), BATCH_NAMES):
            rows = _one_a_row(names[start : start + BATCH_NAMES])
            yield join_lines([start + 1 + np.arange(len(rows))], rows, quote=False)


def _one_a_row(names: Spans) -> SpanRows:
    rows = np.arange(len(names))
    return SpanRows(names, rows, np.ones_like(rows), rows)
