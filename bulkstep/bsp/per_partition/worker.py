"""The per-partition worker: it fills the `Part`, and delivers what that sent."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.compiled.translation import Translator, compiled_operations
from bulkstep.bsp.fields import StateFields
from bulkstep.bsp.frontier import ARRIVED
from bulkstep.bsp.messages.combined import CombinedMail
from bulkstep.bsp.messages.letters import Letters
from bulkstep.bsp.needs import Needs
from bulkstep.bsp.per_partition.lockstep import Lockstep
from bulkstep.bsp.per_partition.part import Part
from bulkstep.bsp.program import Step, VertexProgram
from bulkstep.bsp.worker import Activity, Worker
from bulkstep.graph.partition import Partition
from bulkstep.memory.sizing import letter_bytes


class PartitionWorker(Worker):
    def __init__(self, partition: Partition, program: VertexProgram, blueprint: Blueprint) -> None:
        super().__init__(partition, program, blueprint)
        self.letters: list[tuple[np.ndarray, np.ndarray]] = []
        self.has_voted = self.has_requests = False
        self.adjacency = partition.adjacency(blueprint.direction)
        self.lockstep = Lockstep(partition.comm)
        part = self.part = Part(self)
        part.state = StateFields(self.state, slice(None))
        if self.responses is not None:
            part.responses = self.responses
        if blueprint.combiner:
            part.inbox = self.mail.inbox

    def _needs(self) -> Needs:
        """Ordinary Python can call what it does not mention, and a part can neither broadcast nor sleep."""
        return Needs.of(frozenset({"request", "has_messages"}))

    @cached_property
    def mail(self) -> CombinedMail:
        assert self.blueprint.combiner
        ops = compiled_operations(self.blueprint, Translator())
        direction = self.blueprint.direction
        return CombinedMail(self.partition, self.frontier, direction, self.blueprint.combiner, ops, self.needs)

    def compute(self, step: Step, totals: np.ndarray) -> Activity:
        if (budget := self.partition.placement.budget).spills:
            budget.release_freed_memory()
        if self.blueprint.shared and "shared" in self.blueprint.mentions:
            self.part.shared = self.adjacency.with_ghosts(self.state[self.blueprint.shared])
        self.has_voted = self.has_requests = False
        vars(self.part).pop("has_messages", None)
        self.lockstep.run(self.program.compute_partition, self.part, step)
        self.part.state.settle()
        if self.blueprint.combiner:
            self.mail.inbox.fill(self.blueprint.combiner.identity)
            self.frontier.clear(ARRIVED)
        is_awake = self.has_requests or not self.has_voted
        return Activity(len(self.state), is_awake, 0, sum(len(targets) for targets, _ in self.letters))

    def answer_requests(self) -> None:
        """A program may only read `part.shared`, and is then spared the search for requests."""
        if self.blueprint.shared and self.partition.comm.any(self.has_requests):
            super().answer_requests()

    def deliver(self, activity: Activity) -> None:
        if activity.letters:
            self.letters.append((np.empty(0, np.int64), self.blueprint.message.empty(0)))
            targets, messages = (np.concatenate(column) for column in zip(*self.letters, strict=True))
            self.letters.clear()
            for batch in self._batches(len(targets)):
                self.mail.deliver_letters(Letters(targets[batch], targets[:0], messages[batch]))
        self.letters.clear()

    def _batches(self, count: int) -> Iterable[slice]:
        """Collective. Where memory is short the letters go a few at a time, unless that could change a rounding."""
        budget = self.partition.placement.budget
        if not budget.spills or not self.mail.combiner.is_exact:
            return [slice(count)]
        size = budget.buffer_bytes // letter_bytes(self.blueprint.message.size) + 1
        return budget.comm.in_lockstep((slice(start, start + size) for start in range(0, count, size)), slice(0))

    def waiting_messages(self) -> tuple[np.ndarray, np.ndarray]:
        return self.mail.waiting() if self.blueprint.combiner else (np.empty(0, int), self.blueprint.message.empty(0))

    def restore_messages(self, slots: np.ndarray, messages: np.ndarray) -> None:
        if self.blueprint.combiner:
            self.mail.restore(slots, messages)
