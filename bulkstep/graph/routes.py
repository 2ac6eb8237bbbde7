"""A list of items that live on other ranks, agreed once, so that their values can then travel bare."""

from dataclasses import dataclass

import numpy as np

from bulkstep.comm.group import Comm


@dataclass
class Routes:
    """Each rank has a list of remote items, grouped by the rank that holds them."""

    comm: Comm
    wanted: np.ndarray  # how many of this rank's list each rank holds
    held: np.ndarray  # how many of each rank's list this rank holds
    positions: np.ndarray  # where this rank holds those, one list after another

    @classmethod
    def to(cls, numbers: np.ndarray, starts: np.ndarray, comm: Comm) -> "Routes":
        """Routes to sorted `numbers`, of which rank r holds those from `starts[r]` on."""
        cuts = numbers.searchsorted(starts)
        wanted = cuts[1:] - cuts[:-1]
        held = comm.exchange_counts(wanted)
        return cls(comm, wanted, held, comm.exchange((numbers - starts[:-1].repeat(wanted)).astype("u4"), wanted, held))

    def pull(self, values: np.ndarray) -> np.ndarray:
        """From the holders' `values`, one for each item of this rank's list."""
        return self.comm.exchange(values[self.positions], self.held, self.wanted)

    def push(self, values: np.ndarray) -> np.ndarray:
        """Hand the holders a value for each item of the list. Returns those that came here, beside `positions`."""
        return self.comm.exchange(values, self.wanted, self.held)

    def add_up(self, counts: np.ndarray, size: int) -> np.ndarray:
        """Push a count for each item; returns the total for each of the `size` items held here."""
        totals = np.zeros(size, np.int64)
        np.add.at(totals, self.positions, self.push(counts).astype(np.int64, copy=False))
        return totals
