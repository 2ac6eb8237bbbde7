"""Running `compute` as ordinary Python, where print and pdb work and values may be anything that msgpack holds.

It shares no delivery code with the compiled path, so each is a check on the other.
"""

import bdb
import operator
from functools import reduce
from typing import Any

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.compiled import read_only
from bulkstep.bsp.fields import Fields, plain
from bulkstep.bsp.program import Step, VertexProgram
from bulkstep.bsp.vertex_loop import NoSuchVertexError, WrongLengthError
from bulkstep.bsp.worker import NO_REQUEST, Activity, VertexError, Worker
from bulkstep.comm.group import pack, unpack
from bulkstep.errors import ProgramError
from bulkstep.graph.partition import Direction, Partition


class InterpretedWorker(Worker):
    def __init__(self, partition: Partition, program: VertexProgram, blueprint: Blueprint) -> None:
        super().__init__(partition, program, blueprint)
        for name, declared in program.state.items():
            if self.state.dtype[name].hasobject:
                empty = (None if declared is object else declared() for _ in self.state)
                self.state[name] = np.fromiter(empty, object, len(self.state))
        self.rows = {"out": partition.neighbors("out"), "in": partition.neighbors("in")}
        self.inboxes: dict[int, list[Any]] = {}  # by slot; each message as a msgpack value
        self.letters: dict[int, list[tuple[int, Any]]] = {}  # by target id: (sender id, message)

    @np.errstate(over="ignore", divide="raise")  # as in compiled code
    def compute(self, step: Step, totals: np.ndarray) -> Activity:
        computed, awake = self.active.tolist(), []
        for slot in computed:
            vertex = _Vertex(self, slot)
            try:
                self.program.compute(vertex, self._open(self.inboxes.pop(slot, [])), step)
            except bdb.BdbQuit:
                raise
            except Exception as error:
                raise VertexError(slot) from error
            if not vertex.has_voted or (self.blueprint.shared and self.requests[slot] != NO_REQUEST):
                awake.append(slot)
        self.active = np.array(awake, np.uint32)
        return Activity(len(computed), len(awake), 0, len(self.letters))

    def deliver(self, activity: Activity) -> None:
        comm, placement = self.partition.comm, self.partition.placement
        addresses = placement.addresses_of(np.fromiter(self.letters, np.int64))
        outgoing: list[list[Any]] = [[] for _ in range(comm.size)]
        for address, letters in zip(addresses, self.letters.values(), strict=True):
            owner = placement.starts.searchsorted(address, "right") - 1
            outgoing[owner] += [(sender, address - placement.starts[owner], message) for sender, message in letters]
        self.letters = {}
        arrived = [letter for packed in comm.exchange_bytes(list(map(pack, outgoing))) for letter in unpack(packed)]
        for _, slot, message in sorted(arrived, key=operator.itemgetter(0)):
            self.inboxes.setdefault(slot, []).append(message)
        self.wake(np.fromiter(self.inboxes, np.uint32))

    def waiting_messages(self) -> tuple[np.ndarray, np.ndarray]:
        if self.blueprint.combiner:
            waiting = [(slot, self._open(sealed)) for slot, sealed in self.inboxes.items()]
        else:
            waiting = [(slot, self.unsealed(message)) for slot, sealed in self.inboxes.items() for message in sealed]
        messages = self.blueprint.message.empty(len(waiting))
        for i, (_, message) in enumerate(waiting):
            messages[i] = message
        return np.array([slot for slot, _ in waiting], int), messages

    def restore_messages(self, slots: np.ndarray, messages: np.ndarray) -> None:
        for slot, message in zip(slots.tolist(), unpack(pack(messages)), strict=True):
            self.inboxes.setdefault(slot, []).append(message)

    def post(self, target: int, sender: int, message: Any) -> None:
        letters = self.letters.setdefault(target, [])
        if self.blueprint.combiner and letters:
            message = self.blueprint.combiner.combine(
                self.unsealed(letters.pop()[1]), self.unsealed(self.sealed(message))
            )
        letters.append((sender, self.sealed(message)))

    def sealed(self, message: Any) -> Any:
        """A copy of the message in its declared type, as a msgpack value."""
        kind = self.blueprint.message
        if not self.blueprint.has_message:
            raise ProgramError("to send messages, declare their type, as message = Sum(np.float64)")
        if kind.length is not None and len(message) != kind.length:
            raise WrongLengthError(len(message), kind.length)
        if kind.record:
            message = tuple(getattr(message, name) for name in kind.record._fields)
        elif kind.dtype.kind in "iub" and np.asarray(message).dtype.kind == "f":
            raise ProgramError(f"the message type is {kind.dtype}, which would cut this float short")
        typed = kind.empty(1)
        typed[0] = message
        return unpack(pack(typed[0]))

    def unsealed(self, sealed: Any) -> Any:
        kind = self.blueprint.message
        if kind.record:
            return kind.record(*sealed)
        return sealed if kind.dtype == object else plain(np.array(sealed, kind.dtype)[()])

    def _open(self, sealed: list[Any]) -> Any:
        kind, combiner = self.blueprint.message, self.blueprint.combiner
        if combiner:
            messages = map(self.unsealed, sealed or [unpack(pack(combiner.identities(1)[0]))])
            return self.unsealed(self.sealed(reduce(combiner.combine, messages)))
        if kind.record or kind.dtype == object:
            return list(map(self.unsealed, sealed))
        return np.array(sealed, kind.dtype).reshape(-1, *kind.shape)


class _Vertex:
    """See `program.Vertex`."""

    def __init__(self, worker: InterpretedWorker, slot: int) -> None:
        self._worker, self._slot, self.has_voted = worker, slot, False
        self.id = int(worker.partition.placement.ids[slot])
        self.state = Fields(worker.state, slot)
        self.has_messages = slot in worker.inboxes
        self.response = None if worker.responses is None else plain(worker.responses[slot])
        self.out_neighbors, self.out_weights = self._edges("out")
        self.in_neighbors, self.in_weights = self._edges("in")
        self.out_degree, self.in_degree = len(self.out_neighbors), len(self.in_neighbors)
        self.out_weight = float(worker.partition.out_weights[slot])

    def __repr__(self) -> str:
        return f"Vertex(id={self.id}, state={self.state})"

    def broadcast(self, message: Any) -> None:
        worker = self._worker
        direction = "out" if worker.partition.undirected else worker.blueprint.direction
        for side in ("out", "in") if direction == "both" else (direction,):
            for target, weight in zip(*(column.tolist() for column in self._edges(side)), strict=True):
                worker.post(target, self.id, self._along_edge(message, weight))

    def send(self, target: int, message: Any) -> None:
        self._worker.post(self._checked(target), self.id, message)

    def request(self, target: int) -> None:
        if not self._worker.blueprint.shared:
            raise ProgramError("to use requests, name the state field that others may read, as shared = 'field'")
        self._worker.requests[self._slot] = self._checked(target)

    def vote_to_halt(self) -> None:
        self.has_voted = True

    def _along_edge(self, message: Any, weight: float) -> Any:
        program, blueprint = self._worker.program, self._worker.blueprint
        if not blueprint.has_along_edge:
            return message
        if blueprint.message.length is None:
            return program.along_edge(message, weight)
        return [program.along_edge(element, weight) for element in message]

    def _checked(self, target: int) -> int:
        if not 0 <= operator.index(target) < self._worker.partition.num_vertices:
            raise NoSuchVertexError(target)
        return int(target)

    def _edges(self, direction: Direction) -> tuple[np.ndarray, np.ndarray]:
        starts, ids, weights = self._worker.rows[direction]
        edges = slice(starts[self._slot], starts[self._slot + 1])
        return read_only(ids[edges]), read_only(np.ones(len(ids[edges])) if weights is None else weights[edges])
