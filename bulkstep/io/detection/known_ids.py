"""A few of a graph's ids, by which the id column of another table is recognised."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute
from bulkstep.comm.group import Comm
from bulkstep.io.batches import Batch, Edges, Names, ReadReport
from bulkstep.io.detection import cells
from bulkstep.io.detection.headings import name_alike, noun
from bulkstep.wording import quoted

SIDES = ("1:", "2:")  # Each id of a bipartite graph starts with one.

_MOST_IDS = 1000
_TWO_PARTS = re.compile(r"((?:[^:\\]|\\.)*):((?:[^:\\]|\\.)*)", re.DOTALL)


class IdSample(NamedTuple):
    ids: frozenset[str]
    is_whole: bool  # The graph has no others.
    ends: tuple[str, ...] = ()  # the names of the columns that they came from
    sides: tuple[list[str], ...] = ()  # the same for each side, if the graph is bipartite
    side: int | None = None  # the one that every table is about, where that is known
    start_with_side: bool = False  # The rest of each id is then as the file had it, and may hold colons.

    def first_parts(self) -> set[str]:
        return {first for first, _ in self._parts()}

    def side_named_in(self, header: Sequence[str]) -> str | None:
        """Tell which side of a bipartite graph a table is about, if it has a column for just one."""
        if self.side:
            return str(self.side)
        named = [any(name_alike(name, end) for name in header for end in ends) for ends in self.sides]
        return str(named.index(True) + 1) if named.count(True) == 1 else None

    def is_for_other_side(self, heading: str) -> bool:
        """Tell whether a column of ids is named for one side alone, where every table is about the other."""
        kind = noun(heading)
        named = [any(name_alike(heading, end) or (kind and kind == noun(end)) for end in ends) for ends in self.sides]
        return self.side is not None and any(named) and not named[self.side - 1]

    def keeps_decimals(self, first_part: str | None = None) -> bool:
        """Tell whether the graph has an id such as `2.5` or `2.0`. In a table about it, `2.0` is then not `2`."""
        ids = self.second_parts(first_part).ids | (frozenset() if first_part else self.ids)
        return any("." in name and cells.is_number(name) for name in ids)

    def side_label(self, side: int) -> str:
        """Give what a message calls a side."""
        return quoted(self.sides[side - 1][0]) if self.sides[side - 1] else f"side {side}"

    def second_parts(self, first_part: str | None = None) -> "IdSample":
        """Take apart the ids that are made of two columns, and keep those with the given first part."""
        ids = frozenset(second for first, second in self._parts() if first_part in (None, first))
        return self._replace(ids=ids, start_with_side=False)

    def _parts(self) -> list[tuple[str, str]]:
        if self.start_with_side:
            return [name.partition(":")[::2] for name in self.ids if ":" in name]
        return [(_unescaped(pair[1]), _unescaped(pair[2])) for pair in map(_TWO_PARTS.fullmatch, self.ids) if pair]


def _unescaped(part: str) -> str:
    return re.sub(r"\\(.)", r"\1", part)


class KnownIds:
    def __init__(
        self, *names: "Names | pa.ChunkedArray", report: ReadReport | None = None, side: int | None = None
    ) -> None:
        """Start with any of this rank's names. The report of the graph's files need be complete only later."""
        self._report = report or ReadReport()
        self._side = side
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
        ids = frozenset(name for names in comm.allgather(own[::step]) for name in names)
        sides = self._report.source_columns, self._report.target_columns
        bipartite = self._report.bipartite
        return IdSample(ids, is_whole, (*sides[0], *sides[1]), sides if bipartite else (), self._side, bipartite)

    def _add(self, names: "Names | pa.ChunkedArray") -> None:
        self._count += len(names)
        if len(self._own) < 4 * _MOST_IDS:
            spread = np.arange(0, len(names), max(len(names) // _MOST_IDS, 1))
            taken = (
                names[spread].tolist() if isinstance(names, np.ndarray) else compute("take", names, spread).to_pylist()
            )
            self._own += map(str, taken)
