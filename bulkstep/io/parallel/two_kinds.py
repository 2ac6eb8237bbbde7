"""Ends named like `userId,movieId`, where user 1 and movie 1 would become one vertex.

The first rows seldom show it, since such files are sorted by one end. So each end's integers are noted while all the
rows are read.
"""

import numpy as np

from bulkstep.buffers.arrays import compute, matches, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.io.batches import Batch, Edges, Names
from bulkstep.io.file_layout import FileLayout
from bulkstep.wording import quoted, to_type


class IntegersAtEnds:
    def __init__(self) -> None:
        self._seen = [np.empty(0, np.int64)], [np.empty(0, np.int64)]  # For each end, the first array has no repeats.
        self._is_shared = False

    def include(self, batch: Batch) -> None:
        if self._is_shared or not isinstance(batch, Edges):
            return
        for seen, names in zip(self._seen, batch[:2], strict=True):
            seen.append(_distinct([_integers(names)]))
        if any(sum(map(len, seen)) > 2 * len(seen[0]) for seen in self._seen):
            sources, targets = map(_distinct, self._seen)
            self._seen = [sources], [targets]
            self._is_shared = bool(np.isin(sources, targets, assume_unique=True).any())

    def are_shared(self, comm: Comm) -> bool:
        """Tell whether any integer is at both ends, on any ranks. This is collective."""
        if comm.any(self._is_shared):
            return True
        sources, targets = (_dealt(_distinct(seen), comm) for seen in self._seen)
        return comm.any(bool(np.isin(sources, targets).any()))


def question_of_kinds(layout: FileLayout) -> str:
    source, target = (layout.columns.headings[column] for column in layout.columns.of_ids)
    positions = ",".join(str(column + 1) for column in layout.columns.of_ids)
    columns = positions if "," in source + target else to_type(f"{source},{target}")
    return (
        f"{quoted(source)} and {quoted(target)} may be two kinds of id, and some numbers are in both. If such a number "
        f"stands for two vertices, say --bipartite. If it stands for one, say --columns {columns}"
    )


def _integers(names: Names) -> np.ndarray:
    if isinstance(names, np.ndarray):
        return names
    return to_numpy(compute("filter", names, matches(names, "0|-?[1-9][0-9]{0,17}")).cast("int64"))


def _distinct(arrays: list[np.ndarray]) -> np.ndarray:
    values = np.sort(np.concatenate(arrays))
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]], dtype=np.int64)


def _dealt(values: np.ndarray, comm: Comm) -> np.ndarray:
    """Send equal values to the same rank."""
    ranks = values % comm.size
    counts = np.bincount(ranks, minlength=comm.size)
    return comm.exchange(values[ranks.argsort(kind="stable")], counts, comm.exchange_counts(counts))
