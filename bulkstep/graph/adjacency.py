"""A rank's edges in one direction, by source, with every target known by its slot here."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from bulkstep.graph.distinct import encode, tally, translated
from bulkstep.graph.placement import Placement, check_slot_count
from bulkstep.graph.routes import Routes
from bulkstep.graph.rows import EdgeList, Rows, assemble, slot_batches
from bulkstep.jit import kernel


@dataclass
class Adjacency:
    placement: Placement
    rows: Rows  # the targets are slots: own vertices, then ghosts
    ghost_addresses: np.ndarray  # sorted, and so grouped by owner
    ghosts: Routes  # from the ghosts to their owners' slots

    @classmethod
    def of(cls, rows: Rows, placement: Placement) -> "Adjacency":
        """From rows of target addresses, which it overwrites."""
        own, comm = placement.own_addresses, placement.homes.comm
        _move_own_to_front(rows.targets, own.start, own.stop)
        ghosts = encode([rows.targets, np.arange(len(own), dtype=rows.targets.dtype)])[len(own) :]
        ghosts[: ghosts.searchsorted(own.stop)] -= len(own)
        with comm.agreed():
            check_slot_count(len(own) + len(ghosts))
        rows = rows._replace(targets=rows.targets.astype(np.uint32, copy=False))
        return cls(placement, rows, ghosts.astype(placement.addresses.dtype), Routes.to(ghosts, placement.starts, comm))

    @property
    def own_count(self) -> int:
        return len(self.rows.starts) - 1

    @property
    def slot_count(self) -> int:
        return self.own_count + len(self.ghost_addresses)

    @cached_property
    def addresses(self) -> np.ndarray:
        """By slot, ghosts included."""
        own = self.placement.own_addresses
        return np.concatenate([np.arange(own.start, own.stop, dtype=self.ghost_addresses.dtype), self.ghost_addresses])

    def with_ghosts(self, values: np.ndarray) -> np.ndarray:
        """Values for the own slots, followed by their owners' values for the ghosts."""
        return np.concatenate([values, self.ghosts.pull(values)])

    def arriving_degrees(self) -> np.ndarray:
        """How many edges, from all ranks, end at each own slot."""
        counts = tally([self.rows.targets], self.slot_count)
        return counts[: self.own_count] + self.ghosts.add_up(counts[self.own_count :], self.own_count)

    def edges(self) -> Iterator[EdgeList]:
        """In batches, between addresses."""
        for slots in slot_batches(self.rows.starts):
            sources, targets, weights = self.rows.edges_from(slots)
            yield EdgeList(translated(sources, self.addresses), translated(targets, self.addresses), weights)

    def reversed_rows(self) -> Rows:
        return assemble(self._flipped(), self.arriving_degrees(), self.placement, self.rows.weights is not None)

    def two_way_rows(self) -> Rows:
        degrees = self.rows.degrees + self.arriving_degrees()
        return assemble(chain(self.edges(), self._flipped()), degrees, self.placement, self.rows.weights is not None)

    def _flipped(self) -> Iterator[EdgeList]:
        return (EdgeList(targets, sources, weights) for sources, targets, weights in self.edges())


@kernel
def _move_own_to_front(addresses: np.ndarray, start: int, stop: int) -> None:
    for i in range(len(addresses)):
        address = np.int64(addresses[i])
        addresses[i] = address + (stop - start if address < start else -start if address < stop else 0)
