"""What one rank keeps for its vertices between supersteps, whichever way their program is run."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.frontier import Frontier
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

    @property
    def is_idle(self) -> bool:
        """Whether every vertex sleeps, with no message under way."""
        return not (self.awake.any() or self.broadcast_edges.any() or self.letters.any())


class VertexError(Exception):
    """`compute` raised its `__cause__` at this slot."""


class Worker(ABC):
    def __init__(self, partition: Partition, program: VertexProgram, blueprint: Blueprint) -> None:
        self.partition, self.program, self.blueprint = partition, program, blueprint
        count = len(partition.placement.ids)
        self.state = np.zeros(count, blueprint.state_type)
        self.frontier = Frontier(count)
        self.may_request = "request" in blueprint.mentions
        self.requests = np.full(count if blueprint.shared else 0, NO_REQUEST)
        self.responses = np.zeros_like(self.state[blueprint.shared]) if blueprint.shared else None

    @abstractmethod
    def compute(self, step: Step, totals: np.ndarray) -> Activity:
        """Run the active vertices, leaving in the frontier those still awake. `totals` is `Aggregators.totals`."""

    @abstractmethod
    def deliver(self, activity: Activity) -> None:
        """Collective. Move what was sent to the inboxes, and wake its receivers."""

    @abstractmethod
    def waiting_messages(self) -> tuple[np.ndarray, np.ndarray]:
        """After `deliver`: a slot for each message in an inbox, and those messages, each inbox's in order."""

    @abstractmethod
    def restore_messages(self, slots: np.ndarray, messages: np.ndarray) -> None:
        """Fill a new worker's inboxes from `waiting_messages`. It wakes nobody."""

    def answer_requests(self) -> None:
        """Collective. A rank asks for each vertex once, however many of its own want it."""
        if self.responses is None or not self.may_request:
            return
        asking = self.frontier.slots[self.requests[self.frontier.slots] != NO_REQUEST]
        codes = self.requests[asking]
        addresses = self.partition.placement.addresses_of(encode([codes]))
        order = addresses.argsort()
        routes = Routes.to(addresses[order], self.partition.placement.starts, self.partition.comm)
        pulled = routes.pull(self.state[str(self.blueprint.shared)])
        answers = np.empty_like(pulled)
        answers[order] = pulled
        self.responses[asking] = answers[codes]
        self.requests[asking] = NO_REQUEST
