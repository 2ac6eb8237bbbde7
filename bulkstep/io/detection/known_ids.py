"""A few of a graph's ids, by which the id column of another table is recognised."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute
from bulkstep.comm.group import Comm
from bulkstep.io.batches import Batch, Edges, Names

_MOST_IDS = 1000
_TWO_PARTS = re.compile(r"((?:[^:\\]|\\.)*):((?:[^:\\]|\\.)*)", re.DOTALL)


class IdSample(NamedTuple):
    ids: frozenset[str]
    is_whole: bool  # The graph has no others.

    def second_parts(self, first_part: str | None = None) -> "IdSample":
        """Take apart the ids that are made of two columns, and keep those with the given first part."""
        pairs = (pair.groups() for pair in map(_TWO_PARTS.fullmatch, self.ids) if pair)
        plain = ([re.sub(r"\\(.)", r"\1", part) for part in pair] for pair in pairs)
        return self._replace(ids=frozenset(second for first, second in plain if first_part in (None, first)))


class KnownIds:
    def __init__(self, *names: "Names | pa.ChunkedArray") -> None:
        """Start with any of this rank's names, such as those that it is home to."""
        self._own: list[str] = []
        self._count = 0
        for column in names:
            self._add(column)

    def watching(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass the batches on, and remember some ids of the first ones."""
        for batch in batches:
            for names in batch[:2] if isinstance(batch, Edges) else batch[:1]:
                self._add(names)
            yield batch

    def gathered(self, comm: Comm) -> IdSample:
        """Gather a sample of all the ranks' ids. This is collective."""
        is_whole = comm.sum(self._count) <= _MOST_IDS
        own = sorted(set(self._own))
        step = 1 if is_whole else max(len(own) * comm.size // _MOST_IDS, 1)
        return IdSample(frozenset(name for names in comm.allgather(own[::step]) for name in names), is_whole)

    def _add(self, names: "Names | pa.ChunkedArray") -> None:
        self._count += len(names)
        if len(self._own) < 4 * _MOST_IDS:
            spread = np.arange(0, len(names), max(len(names) // _MOST_IDS, 1))
            taken = (
                names[spread].tolist() if isinstance(names, np.ndarray) else compute("take", names, spread).to_pylist()
            )
            self._own += map(str, taken)
