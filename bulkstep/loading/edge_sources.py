"""The forms in which the edges of a graph reach `assemble`. Each knows the cheapest way to their sources' owners."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from bulkstep import monitor
from bulkstep.graph.directory import Directory
from bulkstep.graph.distinct import encode
from bulkstep.graph.distribution import distribute
from bulkstep.graph.indexing import REGION_STEP, tally, translate_scattered, translated
from bulkstep.graph.moving import move_rows
from bulkstep.graph.placement import Placement
from bulkstep.graph.routes import Routes
from bulkstep.graph.rows import SENT_EDGES, EdgeList, Rows
from bulkstep.loading.bands import in_equal_groups, joined
from bulkstep.memory.budget import Budget
from bulkstep.memory.pages import give_back_pages

_GROUPS_AT_ONCE = REGION_STEP // SENT_EDGES
_SAMPLE_EDGES = 32


class Delivered(NamedTuple):
    """It has a row for each own slot. The targets are places in `addresses`, or addresses if that is None."""

    rows: Rows
    addresses: np.ndarray | None = None


class EdgeSource(Protocol):
    """This holds some of a graph's edges, on any rank. Every method is collective."""

    def out_degrees(self, directory: Directory) -> np.ndarray:
        """Count the edges, from all ranks, that start at each vertex that this rank is home to."""

    def in_degrees(self, directory: Directory) -> np.ndarray:
        """Count the edges, from all ranks, that end at each vertex that this rank is home to."""

    def deliver(self, placement: Placement, out_degrees: np.ndarray) -> Delivered:
        """Move the edges to their sources' owners, and let go of them. `out_degrees` is by slot."""


@dataclass
class LooseEdges:
    """These are edges in any order. Their ends are places in a sorted list of ids, which `homes` leads to."""

    batches: list[EdgeList]
    homes: Routes
    payload_type: np.dtype | None
    codes: np.ndarray | None = None  # what stands for each place in the list, in rising order, if it is not the place

    def out_degrees(self, directory: Directory) -> np.ndarray:
        return self._degrees([batch.sources for batch in self.batches], directory)

    def in_degrees(self, directory: Directory) -> np.ndarray:
        return self._degrees([batch.targets for batch in self.batches], directory)

    def deliver(self, placement: Placement, out_degrees: np.ndarray) -> Delivered:
        addressed = self._addressed(self._by_code(self.homes.pull(placement.addresses)), placement)
        del self.homes, self.codes
        types = placement.addresses.dtype, self.payload_type
        return Delivered(distribute(addressed, out_degrees, placement.starts, types, placement.budget))

    def _degrees(self, ends: list[np.ndarray], directory: Directory) -> np.ndarray:
        if self.codes is None:
            return self.homes.add_up(tally(ends, self.homes.wanted.sum()), len(directory.names))
        return self.homes.add_up(translated(self.codes, tally(ends, int(self.codes[-1]) + 1)), len(directory.names))

    def _by_code(self, values: np.ndarray) -> np.ndarray:
        if self.codes is None:
            return values
        spread = np.empty(int(self.codes[-1]) + 1, values.dtype)
        spread[self.codes] = values
        return spread

    def _addressed(self, addresses: np.ndarray, placement: Placement) -> Iterator[EdgeList]:
        groups = in_equal_groups(self.batches, SENT_EDGES)
        groups.sort(key=lambda group: _turn_of(group, addresses, placement))
        total = len(groups)
        while groups:
            monitor.progress("Distributing edges", fraction=1 - len(groups) / total)
            batch = joined([piece for group in groups[:_GROUPS_AT_ONCE] for piece in group])
            del groups[:_GROUPS_AT_ONCE]
            sources = translated(batch.sources, addresses)
            targets = np.empty_like(sources)
            translate_scattered(batch.targets, addresses, targets)
            for start in range(0, len(sources), SENT_EDGES):
                yield EdgeList(sources, targets, batch.payload).where(slice(start, start + SENT_EDGES))


def _turn_of(group: list[EdgeList], addresses: np.ndarray, placement: Placement) -> float:
    """Tell how far round the ring of ranks the owners of a group's first sources are, on average.

    The sources of a group are close, so most have one owner. If all ranks sent to that one at once, the others would
    wait while it filled its rows.
    """
    sample = np.concatenate([piece.sources[:_SAMPLE_EDGES] for piece in group[:_SAMPLE_EDGES]])[:_SAMPLE_EDGES]
    give_back_pages()  # The group may lie in a scratch file.
    owners = placement.starts.searchsorted(addresses[sample], "right") - 1
    return ((owners - placement.comm.rank) % placement.comm.size).mean()


class WholeRows:
    """These are edges in rows already, as in a store or another graph: each vertex has one row, on one rank."""

    def __init__(self, rows: Rows, ids: np.ndarray, directory: Directory, budget: Budget) -> None:
        """`ids` has the id of each row's vertex, and the targets are ids too."""
        self.rows = rows
        self._budget = budget
        self._in_id_order = ids.argsort(kind="stable")
        self._homes = Routes.to(ids[self._in_id_order], directory.starts, directory.comm)

    def out_degrees(self, directory: Directory) -> np.ndarray:
        return self._homes.add_up(self.rows.degrees[self._in_id_order], len(directory.names))

    def in_degrees(self, directory: Directory) -> np.ndarray:
        with directory.comm.agreed():
            places = self._budget.copy(self.rows.targets)
        ids = encode([places])
        return Routes.to(ids, directory.starts, directory.comm).add_up(tally([places], len(ids)), len(directory.names))

    def deliver(self, placement: Placement, out_degrees: np.ndarray) -> Delivered:
        monitor.progress("Distributing edges")
        addresses = np.empty(len(self._in_id_order), placement.addresses.dtype)
        addresses[self._in_id_order] = self._homes.pull(placement.addresses)
        rows = move_rows(self.rows, None, addresses, placement.starts, self._budget)
        del self.rows
        homes = Routes.to(encode([rows.targets]), placement.directory.starts, placement.comm)
        return Delivered(rows, homes.pull(placement.addresses))
