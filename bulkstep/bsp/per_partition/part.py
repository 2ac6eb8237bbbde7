"""The `part` that `compute_partition` is handed."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bulkstep.bsp.mistakes import NOTHING_IS_SHARED, NoSuchVertexError
from bulkstep.errors import ProgramError

if TYPE_CHECKING:
    from bulkstep.bsp.per_partition.worker import PartitionWorker


class Part:
    """One rank's vertices. Arrays are by slot: first the `len(part)` own vertices, then, in `ids`, `shared` and
    `targets`, the ghosts: other ranks' vertices that the edges lead to.
    """

    ids: np.ndarray
    starts: np.ndarray  # own slot s has the edges from starts[s] to starts[s + 1], in the program's direction
    targets: np.ndarray  # a slot for each edge
    weights: np.ndarray | None
    out_degrees: np.ndarray
    undirected: bool  # every direction then has the same edges
    shared: np.ndarray  # the `shared` state field as it stood when this superstep began
    state: Any  # an array for each field
    inbox: np.ndarray
    has_messages: np.ndarray
    responses: np.ndarray

    def __init__(self, worker: "PartitionWorker") -> None:
        self._worker = worker
        self.memory: dict[str, Any] = {}  # kept between supersteps but not in checkpoints: for what can be rebuilt

    def __len__(self) -> int:
        return len(self._worker.state)

    def send(self, targets: np.ndarray, messages: Any) -> None:
        """Send each message to the vertex with that id. One message may stand for all."""
        if not self._worker.blueprint.combiner:
            raise ProgramError("to send messages, declare a combiner, as message = Sum(np.float64)")
        copies = self._worker.blueprint.message.empty(len(targets))
        np.copyto(copies, messages)
        self._worker.letters.append((self._checked(targets).astype(np.int64), copies))

    def request(self, targets: np.ndarray, slots: Any = slice(None)) -> None:
        """Have the own vertices in `slots` each ask for one vertex's `shared` field; see `responses`."""
        if not self._worker.blueprint.shared:
            raise ProgramError(NOTHING_IS_SHARED)
        self._worker.requests[slots] = self._checked(targets)
        self._worker.has_requests |= len(targets) > 0

    def vote_to_halt(self) -> None:
        """The run ends when every rank has voted in one superstep, and nothing is under way."""
        self._worker.has_voted = True

    def _checked(self, targets: np.ndarray) -> np.ndarray:
        targets = np.asarray(targets)
        if targets.size and (targets.dtype.kind not in "iu" or targets.ndim != 1):
            raise ProgramError("vertex ids are a one-dimensional array of integers")
        for extreme in (targets.min(), targets.max()) if targets.size else ():
            if not 0 <= extreme < self._worker.partition.num_vertices:
                raise NoSuchVertexError(extreme)
        return targets
