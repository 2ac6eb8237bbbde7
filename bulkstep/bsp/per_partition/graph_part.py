"""One rank's vertices and edges as arrays, and the ways to trade values with the other ranks within a superstep."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bulkstep import monitor
from bulkstep.bsp.fields import read_only
from bulkstep.bsp.messages.exchange import Exchange
from bulkstep.bsp.mistakes import NoSuchVertexError
from bulkstep.bsp.per_partition.groups import Groups
from bulkstep.bsp.per_partition.lockstep import Lockstep
from bulkstep.errors import ProgramError
from bulkstep.graph.copies import Copies
from bulkstep.graph.distinct import encode
from bulkstep.graph.ghost_rows import GhostRows, RowBatch
from bulkstep.graph.indexing import placed
from bulkstep.graph.partition import Direction, Partition
from bulkstep.graph.ranges import Positions
from bulkstep.graph.routes import ByHolder, Leg, Routes, folded
from bulkstep.graph.rows import slot_batches
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.contraction import contracted
from bulkstep.loading.numbering import number_names
from bulkstep.partitioners import by_stripes_among, ranks_worth


class GraphPart:
    """Arrays are by slot: first the `len(part)` own vertices, and then, in `ids` and `targets`, the ghosts, which are
    the other ranks' vertices that the edges lead to.

    Every method but `slot_batches` and `slots_of` is an exchange: all ranks call it, in the same order.
    """

    def __init__(self, partition: Partition, direction: Direction, lockstep: Lockstep) -> None:
        self._partition = partition
        self._direction = direction
        self._adjacency = partition.adjacency(direction)
        self._lockstep = lockstep
        self._exchanges: dict[np.dtype, Exchange] = {}  # for `to_ghosts`, by the type of the numbers
        rows = self._adjacency.rows
        self.num_vertices = partition.num_vertices
        self.hosts = partition.comm.hosts.count  # Between several, bytes cost more than computing does.
        self.undirected = partition.undirected  # Every direction then has the same edges.
        self.ids = read_only(partition.slot_ids(direction))
        self.starts = read_only(rows.starts)  # Own slot s has the edges from starts[s] to starts[s + 1].
        self.targets = read_only(rows.targets)  # a slot for each edge
        self.weights = None if rows.weights is None else read_only(rows.weights)
        self.out_degrees = read_only(partition.out.rows.degrees)  # In the direction "both", these edges come first.

    def __len__(self) -> int:
        return self._adjacency.own_count

    def slot_batches(self) -> Iterator[range]:
        """Yield the own slots in consecutive batches. A program that reads its edges by these can have them on disk."""
        return slot_batches(self.starts)

    def sorted_rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the edges as starts, ids and weights. Each row is in order, and so the same on any ranks."""
        self._lockstep.meet("sorted_rows")
        with monitor.phase("load"):
            starts, ids, weights = self._partition.neighbors(self._direction)
        return read_only(starts), read_only(ids), None if weights is None else read_only(weights)

    def slots_of(self, ids: np.ndarray) -> np.ndarray:
        """Return the slot of each of these vertices, or -1 where it is neither own nor a ghost."""
        narrow = self._checked_ids(ids).astype(self._partition.placement.addresses.dtype, copy=False)
        return self._slots_by_id.of(narrow)

    def total(self, value: ArrayLike) -> Any:
        """Return the sum of every rank's number or small array."""
        value = np.asarray(value)
        if value.dtype == np.int64 and value.ndim == 0:
            return np.int64(self._lockstep.total(int(value)))
        self._lockstep.meet("total", value[np.newaxis])
        return self._partition.comm.reduce(np.add, value)

    def most(self, value: ArrayLike) -> Any:
        """Return the largest of every rank's number, or item by item of a small array."""
        value = np.asarray(value)
        self._lockstep.meet("most", value[np.newaxis])
        return self._partition.comm.reduce(np.maximum, value)

    def with_ghosts(self, values: np.ndarray) -> np.ndarray:
        """Return the own slots' values, followed by the values that the ghosts have at their owners."""
        values = self._by_own_slot(values)
        self._lockstep.meet("with_ghosts", values)
        return self._adjacency.with_ghosts(values)

    def gather(self, values: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Do `values[ids]` across the ranks: each gives its own slots' values, and asks for those of any vertices."""
        values = self._by_own_slot(values)
        ids = self._checked_ids(ids)
        self._lockstep.meet("gather", values)
        routes, places = self._routes_to(ids)
        return routes.pull(values)[places]

    def scatter(self, operation: np.ufunc, into: np.ndarray, ids: np.ndarray, values: ArrayLike) -> None:
        """Do `operation.at(into, ids, values)` across the ranks, where each rank's `into` is by own slot."""
        into = self._by_own_slot(into)
        ids = self._checked_ids(ids)
        given = np.empty((len(ids), *into.shape[1:]), into.dtype)
        np.copyto(given, values)
        if operation.identity is None and operation not in (np.minimum, np.maximum):
            raise ProgramError(f"scatter cannot use {operation.__name__}, since the order of the values would matter")
        self._lockstep.meet("scatter", into)
        routes, places = self._routes_to(ids)
        routes.fold(operation, into, folded(operation, places, given, routes.wanted.sum(), into.dtype))

    def ask(self, ids: np.ndarray, answer: Callable[..., np.ndarray], *questions: np.ndarray) -> np.ndarray:
        """Take each item of the `questions` to the owner of the vertex beside it, and return the answers, in order.

        Every rank calls `answer(slots, *questions)` once, with all that has come for its own vertices.
        """
        ids = self._checked_ids(ids)
        if not all(_has_numbers(column, len(ids)) for column in questions):
            raise ProgramError("ask takes ids, a function, and then arrays of numbers with an item for each id")
        self._lockstep.meet("ask", *questions)
        placement, comm = self._partition.placement, self._partition.comm
        order, counts, slots = ByHolder.of(placement.addresses_of(ids), placement.starts)
        expected = comm.exchange_counts(counts)
        leaving = slots, *(column.take(order, axis=0) for column in questions)
        answers = answer(*[comm.exchange(column, counts, expected) for column in leaving])
        if not _has_numbers(answers, expected.sum()):
            raise ProgramError("the function that ask calls must return an array of numbers, with one for each slot")
        self._lockstep.meet("the answers of ask", answers)
        return placed(comm.exchange(answers, expected, counts), order)

    def to_ghosts(self, slots: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Do as `with_ghosts` does, for a few own slots. Return the ghosts that got a number, and those numbers."""
        is_fit = values.ndim == 1 and values.dtype.kind in "biuf" and slots.shape == values.shape
        if not is_fit or slots.dtype.kind not in "iu" or (len(slots) and slots.astype(np.uint64).max() >= len(self)):
            raise ProgramError("to_ghosts takes an array of own slots, and an array with one number for each")
        self._lockstep.meet("to_ghosts", values)
        if values.dtype not in self._exchanges:
            self._exchanges[values.dtype] = Exchange(self._partition.comm, values.dtype)
        return self._exchanges[values.dtype].spread(self._ghost_copies, slots.astype(np.uint32, copy=False), values)

    def group(self, labels: np.ndarray, values: np.ndarray) -> Groups:
        """Group the vertices by their labels, which are vertex ids, and add up each group's values."""
        labels = self._checked_ids(self._by_own_slot(labels))
        values = self._by_own_slot(values)
        self._lockstep.meet("group", values)
        return Groups(self._adjacency, labels, values.copy(), self.to_ghosts)

    def ghost_rows(
        self, starts: np.ndarray, *columns: np.ndarray, wanted: np.ndarray | None = None
    ) -> Iterator[RowBatch]:
        """Yield the rows that the ghosts have at their owners, in batches of a bounded size.

        `starts` cuts `columns` into a row for each own slot. `wanted` may say, by slot, which rows to fetch.
        """
        starts, columns = self._checked_rows("ghost_rows", starts, columns)
        wanted = np.broadcast_to(True if wanted is None else wanted, len(self.ids)).astype(bool)
        self._lockstep.meet("ghost_rows", *columns)
        ghosts = np.arange(len(self), len(self.ids), dtype=np.uint32)
        yield from self._fetched(GhostRows(self._adjacency.to_owners(), ghosts, starts, columns, wanted[len(self) :]))

    def rows_of(self, ids: np.ndarray, starts: np.ndarray, *columns: np.ndarray) -> Iterator[RowBatch]:
        """Do as `ghost_rows` does, for any vertices. A batch has positions in `ids` in the place of slots."""
        starts, columns = self._checked_rows("rows_of", starts, columns)
        ids = self._checked_ids(ids)
        self._lockstep.meet("rows_of", *columns)
        placement = self._partition.placement
        addresses = placement.addresses_of(ids)
        order = addresses.argsort()
        leg = Leg.to(addresses[order], placement.starts, placement.comm)
        yield from self._fetched(GhostRows(leg, order, starts, columns, np.ones(len(ids), bool)))

    def contract(self, labels: np.ndarray, weights: np.ndarray | None = None) -> tuple["GraphPart", np.ndarray]:
        """Return this rank's part of a graph with a vertex for each integer label, and each own vertex's id there.

        Its weights are sums of `weights`, which by default are the graph's own. A small graph keeps to a few hosts.
        """
        places = self._by_own_slot(labels).astype(np.int64, casting="same_kind")
        adjacency = self._adjacency
        if weights is not None:
            weights = np.ascontiguousarray(weights, np.float64)
            if weights.shape != self.targets.shape:
                raise ProgramError("contract takes one weight for each of part.targets")
            adjacency = replace(adjacency, rows=adjacency.rows._replace(payload=weights))
        self._lockstep.meet("contract")
        comm = self._partition.comm
        ranks = ranks_worth(comm.sum(len(self.targets) + len(self)), comm)
        directory, homes = number_names(encode([places]), comm, ranks)
        ids = homes.pull(directory.ids)[places]
        with monitor.silenced():  # The progress goes on naming the program.
            coarse = contracted(adjacency, self.undirected, ids, directory, Cleaning(), by_stripes_among(ranks))
        return GraphPart(coarse, "out", self._lockstep), ids

    @cached_property
    def _ghost_copies(self) -> list[Copies]:
        return Copies.along(self._adjacency.ghosts, len(self), first_place=len(self))

    @cached_property
    def _slots_by_id(self) -> Positions:
        return Positions(self.ids, self.num_vertices)

    def _routes_to(self, ids: np.ndarray) -> tuple[Routes, np.ndarray]:
        """Return the routes to the owners of the distinct ids, and each id's place among those."""
        placement = self._partition.placement
        places = placement.addresses_of(ids)
        return Routes.to(encode([places]), placement.starts, placement.comm), places

    def _fetched(self, plan: GhostRows) -> Iterator[RowBatch]:
        for number in range(plan.batch_count):
            self._lockstep.meet(f"batch {number} of rows")
            yield plan.fetch(number)

    def _checked_rows(
        self, method: str, starts: np.ndarray, columns: tuple[np.ndarray, ...]
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        starts = np.ascontiguousarray(starts, np.int64)
        columns = tuple(map(np.ascontiguousarray, columns))
        is_ordered = starts.shape == (len(self) + 1,) and starts[0] >= 0 and (starts[1:] >= starts[:-1]).all()
        if not is_ordered or any(c.ndim != 1 or c.dtype.hasobject or len(c) < starts[-1] for c in columns):
            raise ProgramError(f"{method} takes len(part) + 1 rising starts, and then arrays of numbers that they cut")
        return starts, columns

    def _by_own_slot(self, values: np.ndarray) -> np.ndarray:
        if not _has_numbers(values, len(self)):
            raise ProgramError("this takes an array of numbers, with one for each of the len(part) own vertices")
        return values

    def _checked_ids(self, ids: np.ndarray) -> np.ndarray:
        ids = np.asarray(ids)
        if ids.size == 0:
            return np.empty(0, np.int64)
        if ids.dtype.kind not in "iu" or ids.ndim != 1:
            raise ProgramError("vertex ids are a one-dimensional array of integers")
        for extreme in ids.min(), ids.max():
            if not 0 <= extreme < self.num_vertices:
                raise NoSuchVertexError(extreme)
        return ids


def _has_numbers(values: object, count: int) -> bool:
    return isinstance(values, np.ndarray) and values.shape[:1] == (count,) and not values.dtype.hasobject
