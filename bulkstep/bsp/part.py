"""Programs that see all of one rank's vertices at once, as arrays: `compute_partition(self, part, step)`."""

from functools import cached_property
from typing import Any

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.compiled.translation import Translator
from bulkstep.bsp.compiled.worker import compiled_operations
from bulkstep.bsp.fields import Fields, read_only
from bulkstep.bsp.messages.combined import CombinedMail
from bulkstep.bsp.messages.letters import Letters
from bulkstep.bsp.mistakes import NOTHING_IS_SHARED, NoSuchVertexError
from bulkstep.bsp.program import Step, VertexProgram
from bulkstep.bsp.worker import Activity, Worker
from bulkstep.errors import ProgramError
from bulkstep.graph.partition import Partition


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


class PartitionWorker(Worker):
    def __init__(self, partition: Partition, program: VertexProgram, blueprint: Blueprint) -> None:
        super().__init__(partition, program, blueprint)
        self.letters: list[tuple[np.ndarray, np.ndarray]] = []
        self.has_voted = self.has_requests = False
        self.may_request = True  # ordinary Python can call what it does not mention
        self.adjacency = partition.adjacency(blueprint.direction)
        part = self.part = Part(self)
        starts, targets, weights = self.adjacency.rows
        part.starts, part.targets = read_only(starts), read_only(targets)
        part.weights = None if weights is None else read_only(weights)
        part.ids = read_only(partition.slot_ids(blueprint.direction))
        part.out_degrees, part.undirected = read_only(partition.out.rows.degrees), partition.undirected
        part.state = Fields(self.state, slice(None))
        if self.responses is not None:
            part.responses = self.responses
        if blueprint.combiner:
            part.inbox, part.has_messages = self.mail.inbox, self.mail.has_messages

    @cached_property
    def mail(self) -> CombinedMail:
        assert self.blueprint.combiner
        ops = compiled_operations(self.blueprint, Translator())
        return CombinedMail(self.partition, self.blueprint.direction, self.blueprint.combiner, ops, weighted=False)

    def compute(self, step: Step, totals: np.ndarray) -> Activity:
        if self.blueprint.shared and "shared" in self.blueprint.mentions:
            self.part.shared = self.adjacency.with_ghosts(self.state[self.blueprint.shared])
        self.has_voted = self.has_requests = False
        self.program.compute_partition(self.part, step)
        if self.blueprint.combiner:
            self.mail.inbox.fill(self.blueprint.combiner.identity)
            self.mail.has_messages[:] = False
        is_awake = self.has_requests or not self.has_voted
        return Activity(len(self.state), is_awake, 0, sum(len(targets) for targets, _ in self.letters))

    def deliver(self, activity: Activity) -> None:
        if activity.letters.any():
            self.letters.append((np.empty(0, np.int64), self.blueprint.message.empty(0)))
            targets, messages = (np.concatenate(column) for column in zip(*self.letters, strict=True))
            self.mail.deliver_letters(Letters(targets, targets[:0], messages))
        self.letters.clear()

    def waiting_messages(self) -> tuple[np.ndarray, np.ndarray]:
        return self.mail.waiting() if self.blueprint.combiner else (np.empty(0, int), self.blueprint.message.empty(0))

    def restore_messages(self, slots: np.ndarray, messages: np.ndarray) -> None:
        if self.blueprint.combiner:
            self.mail.restore(slots, messages)
