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
        self.loop = compile_vertex_loop(blueprint, compute, self.parameters.cls, ops, weighted)

        self.mail: CombinedMail | UncombinedMail = (
            CombinedMail(partition, blueprint.direction, blueprint.combiner, ops, weighted)
            if blueprint.combiner
            else UncombinedMail(partition, blueprint.direction, blueprint.message)
        )
        rows = partition.out.rows
        if "broadcast" in blueprint.mentions:
            self.mail.prepare_broadcasts(track_arrivals=bool(blueprint.mentions & {"vote_to_halt", "has_messages"}))
            rows = self.mail.adjacency.rows
        self.log = LetterLog(blueprint.message)
        edges = rows.starts, rows.targets, rows.weights if weighted else NO_WEIGHTS
        requests = self.requests if blueprint.shared else None
        self.post = Post(partition.num_vertices, (), self.mail.outbox, self.mail.sent, self.log.header, requests, edges)
        self.facts = self._facts()
        awake, senders = np.empty((2, len(self.state)), np.uint32)
        self.slots = Slots(self.frontier.slots, awake, senders, rows.starts, current=np.zeros(1, np.int64))
        self.senders = senders[:0]

    def compute(self, step: Step, totals: np.ndarray) -> Activity:
        inboxes = Inboxes(self.mail.inbox, self.mail.has_messages, self.mail.bounds)
        slots = self.slots._replace(active=self.frontier.slots)
        slots.current[0] = -1
        self.post = self.post._replace(parameters=self.parameters.values())
        try:
            awake, senders, edges = self.loop(self.state, self.facts, self.post, inboxes, slots, step.number, totals)
        except Exception as error:
            if slots.current[0] >= 0:
                raise VertexError(slots.current[0]) from error
            raise explain_compile_error(error, self.blueprint.name) from None
        self.frontier.slots, self.senders = slots.awake[:awake], slots.senders[:senders]
        return Activity(len(slots.active), awake, edges, len(self.log))

    def deliver(self, activity: Activity) -> None:
        letters = self.log.view() if activity.letters.any() else None
        self.mail.deliver(self.senders, activity.broadcast_edges, letters, self.post.parameters, self.frontier)
        if letters is not None:
            self.log.clear()

    def waiting_messages(self) -> tuple[np.ndarray, np.ndarray]:
        return self.mail.waiting()

    def restore_messages(self, slots: np.ndarray, messages: np.ndarray) -> None:
        self.mail.restore(slots, messages)

    def _facts(self) -> Facts:
        partition, mentions = self.partition, self.blueprint.mentions
        return Facts(
            ids=partition.placement.ids,
            out_starts=partition.out.rows.starts,
            responses=self.responses,
            in_degrees=partition.in_degrees if "in_degree" in mentions else None,
            out_weight=partition.total_out_weights if "out_weight" in mentions else None,
            out_edges=self._edges("out") if mentions & {"out_neighbors", "out_weights"} else None,
            in_edges=self._edges("in") if mentions & {"in_neighbors", "in_weights"} else None,
        )

    def _edges(self, direction: Direction) -> tuple[np.ndarray, ...]:
        starts, ids, weights = self.partition.neighbors(direction)
        if weights is None:
            weights = np.ones(len(ids) if f"{direction}_weights" in self.blueprint.mentions else 0)
        return starts, read_only(ids), read_only(weights)
