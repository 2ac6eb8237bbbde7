"""The first step of the Louvain and Leiden methods: each vertex moves to the community that adds most modularity.

Neighbours that moved at once might only swap places, so a sweep deals the vertices out into turns. A community is known
by one vertex's id, and that vertex adds up its members' strengths. `bulkstep communities` makes the same first sweep.

bulkstep run examples/local_moves.py friends.txt --set sweeps=5
"""

from typing import NamedTuple

import numpy as np

from bulkstep import Sum, VertexId, VertexProgram, hash64

TURNS = 8
ANNOUNCE, MOVE, ADD_UP = range(3)


class Note(NamedTuple):
    community: int
    total: float  # the strength of that community
    weight: float  # of the edge that the note came along
    sender: int


class LocalMoves(VertexProgram):
    sweeps: int = 3
    seed: int = 0

    state = {"community": VertexId, "strength": float, "community_total": float, "total": float}
    message = Note
    aggregators = {"strength": Sum(float)}
    direction = "both"
    shared = "total"

    def compute(self, vertex, inbox, step):
        state, phase, turn = vertex.state, step.number % 3, step.number // 3 - 1  # Turn -1 only finds the strengths.
        if phase == ANNOUNCE:
            state.community = state.community if step.number else vertex.id
            state.community_total = vertex.response if step.number else 0.0
            vertex.broadcast(Note(state.community, state.community_total, 0.0, vertex.id))
        elif phase == MOVE:
            state.strength = sum([note.weight for note in inbox])
            if turn >= 0 and self.turn_of(vertex, turn // TURNS) == turn % TURNS:
                state.community = best_community(vertex.id, state, inbox, step.previous.strength)
            vertex.send(state.community, Note(state.community, state.strength, 0.0, vertex.id))
        else:
            state.total = sum([note.total for note in inbox])
            vertex.request(state.community)
        step.totals.strength += state.strength

    def turn_of(self, vertex, sweep):
        return int(hash64(self.seed, sweep, vertex.id) % np.uint64(TURNS))

    def along_edge(self, note, weight):
        return note._replace(weight=weight)

    def after_step(self, step):
        if step.number == 3 * TURNS * self.sweeps + MOVE:
            step.halt()

    def columns(self, state):
        return {"community": state.community}


def best_community(own_id, state, inbox, total_strength):
    """A community is worth the weight of the edges into it, less what chance would put there."""
    weights = {state.community: 0.0}
    totals = {state.community: state.community_total - state.strength}
    for note in inbox:
        if note.sender != own_id:
            weights[note.community] = weights.get(note.community, 0.0) + note.weight
            totals.setdefault(note.community, note.total)
    best, most = state.community, weights[state.community] * total_strength - state.strength * totals[state.community]
    for community in sorted(weights):
        worth = weights[community] * total_strength - state.strength * totals[community]
        if worth > most:
            best, most = community, worth
    return best
