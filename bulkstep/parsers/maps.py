"""The files that map names to their numbers, and back."""

import os
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkstep.io.arrays import string_buffers, to_arrow, to_numpy
from bulkstep.io.dictionary import Dictionary
from bulkstep.io.spans import Spans
from bulkstep.parsers.job import Job
from bulkstep.parsers.lines import join_lines
from bulkstep.parsers.rows import Rows

BATCH_NAMES = 1 << 13


class Maps:
    """`{stem}map.text` has `name number` lines by name, and `{stem}reverse.map.text` has `number name` by number."""

    def __init__(self, job: Job, stem: str) -> None:
        self.dictionary = Dictionary()
        self._job = job
        self._forward = job.claim(f"{stem}map.text")
        self._reverse = job.claim(f"{stem}reverse.map.text")

    def write(self) -> None:
        self._job.write(self._forward, self._by_name())
        self._job.write(self._reverse, self._by_number())

    def _by_name(self) -> Iterator[memoryview]:
        names = self.dictionary.to_arrow()
        for positions in _alphabetical_batches(self.dictionary):
            batch = names.take(to_arrow(positions))
            order = to_numpy(pc.sort_indices(batch)).view(np.int64)
            yield join_lines([], _one_a_row(batch)[order], [positions[order] + 1], quote=False)

    def _by_number(self) -> Iterator[memoryview]:
        names = self.dictionary.to_arrow()
        for start in range(0, len(names), BATCH_NAMES):
            rows = _one_a_row(names.slice(start, BATCH_NAMES))
            yield join_lines([start + 1 + np.arange(len(rows))], rows, quote=False)


def _alphabetical_batches(dictionary: Dictionary) -> list[np.ndarray]:
    """The names' positions, in batches that follow each other in order but are not sorted within.

    One sort of all the names would miss the cache at every comparison. This sorts integers instead: the first four
    bytes in which names differ, above each one's position.
    """
    if not dictionary:
        return []
    extremes = pc.min_max(dictionary.to_arrow()).as_py().values()
    shared = len(os.path.commonprefix([name.encode() for name in extremes]))  # noqa: RUF071 - bytes are meant
    names = dictionary.names()
    keys = np.arange(len(names))
    for byte in range(4):
        places = names.starts + shared + byte
        keys |= np.where(places < names.ends, names.data[places], 0).astype(np.int64) << 55 - 8 * byte
    keys.sort()
    cuts = np.unique(keys.searchsorted(keys[::BATCH_NAMES] >> 31 << 31))
    return np.split(keys & 2**31 - 1, cuts[1:])


def _one_a_row(names: pa.Array) -> Rows:
    offsets, characters = string_buffers(names)
    rows = np.arange(len(names))
    return Rows(Spans(characters, offsets[:-1], offsets[1:]), rows, np.ones_like(rows), rows)
