"""The `part` that `compute_partition` is handed."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bulkstep.bsp.fields import StateFields
from bulkstep.bsp.frontier import ARRIVED
from bulkstep.bsp.mistakes import NO_OUTPUT, NOTHING_IS_SHARED
from bulkstep.bsp.per_partition.graph_part import GraphPart
from bulkstep.errors import ProgramError

if TYPE_CHECKING:
    from bulkstep.bsp.per_partition.worker import PartitionWorker


class Part(GraphPart):
    """This is one rank's part of the graph, with its edges in the program's direction, its state and its messages."""

    shared: np.ndarray  # the `shared` state field as it stood when this superstep began, ghosts included
    state: StateFields  # an array for each field
    inbox: np.ndarray
    responses: np.ndarray

    def __init__(self, worker: "PartitionWorker") -> None:
        super().__init__(worker.partition, worker.blueprint.direction, worker.lockstep)
        self._worker = worker
        self.memory: dict[str, Any] = {}  # It outlasts a superstep but is in no checkpoint, so must be rebuildable.

    @cached_property
    def has_messages(self) -> np.ndarray:
        """This tells whether each own vertex got a message. The worker forgets it before each superstep."""
        return self._worker.frontier.mask(ARRIVED)

    def send(self, targets: np.ndarray, messages: ArrayLike) -> None:
        """Send each message to the vertex with that id. One message may stand for all."""
        if not self._worker.blueprint.combiner:
            raise ProgramError("to send messages, declare a combiner, as message = Sum(np.float64)")
        copies = self._worker.blueprint.message.empty(len(targets))
        np.copyto(copies, messages)
        self._worker.letters.append((self._checked_ids(targets).astype(np.int64), copies))

    def request(self, targets: np.ndarray, slots: np.ndarray | slice = slice(None)) -> None:
        """Have the own vertices in `slots` each ask for one vertex's `shared` field; see `responses`."""
        if not self._worker.blueprint.shared:
            raise ProgramError(NOTHING_IS_SHARED)
        self._worker.requests[slots] = self._checked_ids(targets)
        self._worker.has_requests |= len(targets) > 0

    def emit(self, slots: np.ndarray, **fields: ArrayLike) -> None:
        """Add a row of the program's `output` type for each of some own slots, which may repeat."""
        kind, emitted = self._worker.blueprint.output, self._worker.emitted
        if kind is None or emitted is None:
            raise ProgramError(NO_OUTPUT)
        if fields.keys() != set(kind.record._fields):
            raise ProgramError(f"emit takes own slots, and then an array for each of {', '.join(kind.record._fields)}")
        slots = np.asarray(slots)
        if slots.size and (
            slots.ndim != 1 or slots.dtype.kind not in "iu" or slots.astype(np.uint64).max() >= len(self)
        ):
            raise ProgramError("emit takes an array of own slots, with one for each row")
        rows = np.zeros(len(slots), kind.dtype)
        for name, values in fields.items():
            np.copyto(rows[name], values)
        emitted.add(slots, rows)

    def vote_to_halt(self) -> None:
        """The run ends when every rank has voted in one superstep, and nothing is under way."""
        self._worker.has_voted = True
