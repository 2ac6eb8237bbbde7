"""The compiled worker: it hands the compiled loop its arrays, and what the loop sent to the mail."""

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.compiled.translation import Parameters, Translator, compiled_operations
from bulkstep.bsp.compiled.vertex import Facts, Post
from bulkstep.bsp.compiled.vertex_loop import Inboxes, Slots, compile_vertex_loop
from bulkstep.bsp.diagnosis import explain_compile_error
from bulkstep.bsp.fields import read_only
from bulkstep.bsp.messages.combined import CombinedMail
from bulkstep.bsp.messages.letters import LetterLog
from bulkstep.bsp.messages.uncombined import UncombinedMail
from bulkstep.bsp.program import Step, VertexProgram
from bulkstep.bsp.worker import Activity, VertexError, Worker
from bulkstep.graph.partition import Direction, Partition
from bulkstep.graph.rows import NO_WEIGHTS


class CompiledWorker(Worker):
    def __init__(self, partition: Partition, program: VertexProgram, blueprint: Blueprint) -> None:
        super().__init__(partition, program, blueprint)
        self.translator = Translator()
        self.parameters = Parameters(program, blueprint, self.translator)
        ops = compiled_operations(blueprint, self.translator, self.parameters.cls)
        weighted = partition.weighted and blueprint.has_along_edge
        compute = self.translator.function(type(program).compute)
        self.loop = compile_vertex_loop(blueprint, self.needs, compute, self.parameters.cls, ops, weighted)

        direction = blueprint.direction
        self.mail: CombinedMail | UncombinedMail = (
            CombinedMail(partition, self.frontier, direction, blueprint.combiner, ops, self.needs, weighted)
            if blueprint.combiner
            else UncombinedMail(partition, self.frontier, direction, blueprint.message, self.needs)
        )
        rows = partition.adjacency(direction if self.needs.broadcasts else "out").rows
        self.log = LetterLog(blueprint.message)
        edges = rows.starts, rows.targets, rows.weights if weighted else NO_WEIGHTS
        requests = self.requests if blueprint.shared else None
        self.post = Post(partition.num_vertices, (), self.mail.outbox, self.log.header, requests, edges)
        self.facts = self._facts()
        senders = np.empty(len(self.state), np.uint32)
        flags = self.frontier.flags
        words = np.empty(len(flags.words), np.uint32)
        self.slots = Slots(flags, words, self.priorities.tree, senders, rows.starts, np.zeros(1, np.int64))
        self.senders = senders[:0]

    def compute(self, step: Step, totals: np.ndarray) -> Activity:
        inboxes = Inboxes(self.mail.inbox, self.mail.bounds)
        slots = self.slots
        slots.current[0] = -1
        self.post = self.post._replace(parameters=self.parameters.values())
        try:
            counts = self.loop(self.state, self.facts, self.post, inboxes, slots, step.number, totals)
        except Exception as error:
            if slots.current[0] >= 0:
                raise VertexError(slots.current[0]) from error
            raise explain_compile_error(error, self.blueprint.name) from None
        computed, awake, senders, edges = counts
        self.senders = slots.senders[:senders]
        return Activity(computed, awake, edges, len(self.log), self.priorities.lowest)

    def deliver(self, activity: Activity) -> None:
        letters = self.log.view() if activity.letters else None
        self.mail.deliver(self.senders, letters, self.post.parameters, activity)
        if letters is not None:
            self.log.clear()

    def waiting_messages(self) -> tuple[np.ndarray, np.ndarray]:
        return self.mail.waiting()

    def restore_messages(self, slots: np.ndarray, messages: np.ndarray) -> None:
        self.mail.restore(slots, messages)

    def _facts(self) -> Facts:
        partition, needs = self.partition, self.needs
        return Facts(
            ids=partition.placement.ids,
            out_starts=partition.out.rows.starts,
            responses=self.responses,
            answered=self.answered,
            in_degrees=partition.in_degrees if needs.in_degrees else None,
            out_weight=partition.total_out_weights if needs.out_weight else None,
            out_edges=self._edges("out", needs.out_weights) if needs.out_edges else None,
            in_edges=self._edges("in", needs.in_weights) if needs.in_edges else None,
        )

    def _edges(self, direction: Direction, needs_weights: bool) -> tuple[np.ndarray, ...]:
        rows = self.partition.neighbors(direction)
        weights = np.ones(len(rows.targets) if needs_weights else 0) if rows.weights is None else rows.weights
        return rows.starts, read_only(rows.targets), read_only(weights)
