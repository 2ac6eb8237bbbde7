"""The compiled loop that calls the user's `compute` for each active vertex.

numba drops a branch that tests a constant of the enclosing function, so the other side need not even compile.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp.aggregators import CURRENT, PREVIOUS
from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.compiled.vertex import BROADCAST, HALTED, REQUESTED, Facts, Post, vertex_class
from bulkstep.bsp.messages.operations import Operations
from bulkstep.jit.intrinsics import borrow, stack_row


class Inboxes(NamedTuple):
    messages: np.ndarray
    has_messages: np.ndarray
    bounds: Any  # without a combiner


class Slots(NamedTuple):
    active: np.ndarray
    awake: np.ndarray  # filled with those that did not vote to halt
    senders: np.ndarray  # filled with those whose broadcast is in the outbox
    starts: np.ndarray  # of their edges in the program's direction
    current: np.ndarray  # the slot being computed, for the message when it raises


class CompiledStep(NamedTuple):
    number: int
    num_vertices: int
    previous: Any
    totals: Any


def compile_vertex_loop(
    blueprint: Blueprint, compute: Any, parameters_class: Any, ops: Operations, weighted: bool
) -> Callable[..., tuple[int, int, int]]:
    Vertex = vertex_class(blueprint, ops, weighted)
    combined = blueprint.combiner is not None
    read, clear, merge_along = ops.read, ops.clear, ops.merge_along

    @ops.kernel
    def vertex_loop(
        state: Any, facts: Facts, post: Post, inboxes: Inboxes, slots: Slots, number: int, totals: Any
    ) -> tuple[int, int, int]:
        """Returns the number of vertices still awake, of senders, and of their edges."""
        state, facts, post, inboxes, slots = borrow((state, facts, post, inboxes, slots))
        program, marks = parameters_class(*post.parameters), stack_row(slots.current, 1)
        previous, running = stack_row(totals, 1), stack_row(totals, 1)
        previous[0], running[0] = totals[PREVIOUS], totals[CURRENT]
        step = CompiledStep(number, post.num_vertices, previous[0], running[0])
        awake = senders = edges = 0
        for slot in slots.active:
            slots.current[0], marks[0], has_messages = slot, 0, inboxes.has_messages[slot]
            vertex = Vertex(slot, state[slot], has_messages, facts, post, marks)
            if combined:
                compute(program, vertex, read(inboxes.messages, slot), step)
                clear(inboxes.messages, slot)
            else:
                stop = inboxes.bounds[slot, 1] if has_messages else 0
                compute(program, vertex, inboxes.messages[inboxes.bounds[slot, 0] : stop], step)
            inboxes.has_messages[slot] = False
            if marks[0] & (HALTED | REQUESTED) != HALTED:
                slots.awake[awake] = slot
                awake += 1
            if marks[0] & BROADCAST:
                slots.senders[senders], post.sent[slot] = slot, True
                senders, edges = senders + 1, edges + slots.starts[slot + 1] - slots.starts[slot]
        totals[CURRENT] = running[0]
        if number < 0:  # never; it makes an error in the combiner or `along_edge` show now, not in mid-delivery
            merge_along(post.outbox, 0, read(post.outbox, 0), (post.parameters, 1.0))
        return awake, senders, edges

    return vertex_loop
