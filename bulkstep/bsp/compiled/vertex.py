"""The `vertex` that compiled `compute` is handed. All of it is inlined, so a program pays only for what it uses."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.messages.letters import add_letter
from bulkstep.bsp.messages.operations import Operations
from bulkstep.bsp.mistakes import NO_MESSAGE_TYPE, NO_RESPONSE, NOTHING_IS_SHARED, NoSuchVertexError
from bulkstep.bsp.priorities import PRIORITY_IS_NAN
from bulkstep.errors import ProgramError
from bulkstep.jit import inline
from bulkstep.jit.methods import with_members
from bulkstep.jit.strict.storing import as_id, conformer, only_if

# What a vertex has done in this call of `compute`.
HALTED, REQUESTED, BROADCAST, SENT, DONE = 1, 2, 4, 8, 16


class Facts(NamedTuple):
    """What a vertex can read about itself, by slot. Those that the program never mentions are None."""

    ids: np.ndarray
    out_starts: np.ndarray
    responses: Any
    answered: Any  # whether there is a response
    in_degrees: Any
    out_weight: Any
    out_edges: Any  # (starts, ids, weights)
    in_edges: Any


class Post(NamedTuple):
    """Where a vertex's messages go."""

    num_vertices: int
    parameters: Any  # their values
    outbox: np.ndarray
    log: np.ndarray  # the header of a LetterLog
    requests: Any
    edges: Any  # (starts, slots, weights), for a broadcast that must become a letter for each edge


def vertex_class(blueprint: Blueprint, ops: Operations, weighted: bool) -> Any:
    """See `program.Vertex` for what each member means."""
    write, broadcast = ops.write, _broadcaster(ops, bool(blueprint.combiner), weighted)
    conform = conformer(*blueprint.message) if blueprint.has_message else only_if(False, NO_MESSAGE_TYPE)
    shared = only_if(blueprint.shared is not None, NOTHING_IS_SHARED)

    class Vertex(NamedTuple):
        slot: int
        state: Any
        has_messages: bool
        facts: Facts
        post: Post
        marks: np.ndarray
        new_priority: np.ndarray

        @inline
        def vote_to_halt(self) -> None:
            self.marks[0] |= HALTED

        @inline
        def sleep_until(self, priority: float) -> None:
            if priority != priority:
                raise ValueError(PRIORITY_IS_NAN)
            self.marks[0] |= HALTED
            self.new_priority[0] = priority

        @inline
        def finish(self) -> None:
            self.marks[0] |= DONE

        @inline
        def broadcast(self, message: Any) -> None:
            broadcast(self, conform(message))

        @inline
        def send(self, target: int, message: Any) -> None:
            message, target = conform(message), _checked(target, self.post.num_vertices)
            self.marks[0] |= SENT
            messages, i = add_letter(self.post.log, self.post.outbox, target, self.facts.ids[self.slot])
            write(messages, i, message)

        @inline
        def request(self, target: int) -> None:
            self.marks[0] |= REQUESTED
            shared(self.post.requests)[self.slot] = _checked(target, self.post.num_vertices)

        @property
        @inline
        def has_response(self) -> bool:
            return shared(self.facts.answered)[self.slot]

        @property
        @inline
        def response(self) -> Any:
            if not shared(self.facts.answered)[self.slot]:
                raise ProgramError(NO_RESPONSE)
            return self.facts.responses[self.slot]

    for name, getter in _FACTS.items():
        setattr(Vertex, name, property(inline(getter)))
    return with_members(Vertex)


def _broadcaster(ops: Operations, combined: bool, weighted: bool) -> Any:
    """A vertex's first broadcast goes in its outbox, and later ones join it there if they can.

    With no weights, `along_edge` is applied once, here. With them it waits for each edge, so nothing can join.
    """
    write_along, merge_along = ops.write_along, ops.merge_along
    write_outbox = ops.write if weighted else write_along

    @inline
    def into_outbox(vertex: Any, message: Any) -> None:
        vertex.marks[0] |= BROADCAST
        write_outbox(vertex.post.outbox, vertex.slot, message, (vertex.post.parameters, 1.0))

    @inline
    def join_outbox(vertex: Any, message: Any) -> None:
        merge_along(vertex.post.outbox, vertex.slot, message, (vertex.post.parameters, 1.0))

    @inline
    def as_letters(vertex: Any, message: Any) -> None:
        post, (starts, slots, weights), sender = vertex.post, vertex.post.edges, vertex.facts.ids[vertex.slot]
        for edge in range(starts[vertex.slot], starts[vertex.slot + 1]):
            messages, i = add_letter(post.log, post.outbox, -1 - slots[edge], sender)
            write_along(messages, i, message, (post.parameters, weights[edge] if weighted else 1.0))

    later = join_outbox if combined and not weighted else as_letters
    outbox_closed = BROADCAST if combined else BROADCAST | SENT  # uncombined, the outbox must come first in order

    @inline
    def broadcast(vertex: Any, message: Any) -> None:
        if vertex.marks[0] & outbox_closed:
            later(vertex, message)
        else:
            into_outbox(vertex, message)

    return as_letters if weighted and not combined else broadcast


_FACTS: dict[str, Callable[[Any], Any]] = {
    "id": lambda self: self.facts.ids[self.slot],
    "out_degree": lambda self: self.facts.out_starts[self.slot + 1] - self.facts.out_starts[self.slot],
    "in_degree": lambda self: self.facts.in_degrees[self.slot],
    "out_weight": lambda self: self.facts.out_weight[self.slot],
    "out_neighbors": lambda self: _row(self.facts.out_edges[0], self.facts.out_edges[1], self.slot),
    "out_weights": lambda self: _row(self.facts.out_edges[0], self.facts.out_edges[2], self.slot),
    "in_neighbors": lambda self: _row(self.facts.in_edges[0], self.facts.in_edges[1], self.slot),
    "in_weights": lambda self: _row(self.facts.in_edges[0], self.facts.in_edges[2], self.slot),
}


@inline
def _row(starts: np.ndarray, values: np.ndarray, slot: int) -> np.ndarray:
    return values[starts[slot] : starts[slot + 1]]


@inline
def _checked(target: Any, num_vertices: int) -> int:
    if not 0 <= as_id(target) < num_vertices:
        raise NoSuchVertexError(target)
    return as_id(target)
