"""What one rank keeps for its vertices between supersteps, whichever way their program is run."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.program import Step, VertexProgram
from bulkstep.graph.distinct import encode
from bulkstep.graph.partition import Partition
from bulkstep.graph.routes import Routes

NO_REQUEST = -1


class Activity(NamedTuple):
    """What a superstep's compute left to do. Each figure is one rank's, or an array of every rank's."""

    computed: Any
    awake: Any
    broadcast_edges: Any
    letters: Any


class VertexError(Exception):
    """`compute` raised its `__cause__` at this slot."""


class Worker(ABC):
    def __init__(self, partition: Partition, program: VertexProgram, blueprint: Blueprint) -> None:
        self.partition, self.program, self.blueprint = partition, program, blueprint
        count = len(partition.placement.ids)
        self.state = np.zeros(count, blueprint.state_type)
        self.all_slots = np.arange(count, dtype=np.uint32)
        self.active = self.all_slots  # sorted
        self.requests = np.full(count if blueprint.shared else 0, NO_REQUEST)
        self.responses = np.zeros_like(self.state[blueprint.shared]) if blueprint.shared else None

    @abstractmethod
    def compute(self, step: Step, totals: np.ndarray) -> Activity:
        """Run the active vertices, leaving in `active` those still awake. `totals[1]` takes their contributions."""

    @abstractmethod
    def deliver(self, activity: Activity) -> None:
        """Collective. Move what was sent to the inboxes, and wake its receivers."""

    @abstractmethod
    def waiting_messages(self) -> tuple[np.ndarray, np.ndarray]:
        """After `deliver`: a slot for each message in an inbox, and those messages, each inbox's in order."""

    @abstractmethod
    def restore_messages(self, slots: np.ndarray, messages: np.ndarray) -> None:
        """Fill a new worker's inboxes from `waiting_messages`. It wakes nobody."""

    def wake(self, slots: np.ndarray) -> None:
        """`slots` may be in any order, with repeats, or a mask."""
        if len(self.active) == len(self.all_slots):
            return
        if slots.dtype == bool or len(slots) + len(self.active) > len(self.all_slots) // 32:
            mask = np.zeros(len(self.all_slots), bool)
            mask[self.active] = mask[slots] = True
            self.active = np.flatnonzero(mask).astype(np.uint32)
        elif len(slots):
            slots = np.sort(np.concatenate([self.active, slots], dtype=np.uint32, casting="unsafe"))
            self.active = slots[np.concatenate([[True], slots[1:] != slots[:-1]])]

    def answer_requests(self) -> None:
        """Collective. A rank asks for each vertex once, however many of its own want it."""
        assert self.blueprint.shared and self.responses is not None
        asking = self.active[self.requests[self.active] != NO_REQUEST]
        codes = self.requests[asking]
        addresses = self.partition.placement.addresses_of(encode([codes]))
        order = addresses.argsort()
        routes = Routes.to(addresses[order], self.partition.placement.starts, self.partition.comm)
        pulled = routes.pull(self.state[self.blueprint.shared])
        answers = np.empty_like(pulled)
        answers[order] = pulled
        self.responses[asking] = answers[codes]
        self.requests[asking] = NO_REQUEST
