"""Random walks from every vertex, as DeepWalk (Perozzi et al. 2014) and node2vec (Grover and Leskovec 2016) take them.

A walk stays with its first vertex, and in each superstep asks the owner of its latest vertex for the next one. Every
draw is a hash of the seed, the walk and the hop, so the walks do not depend on the ranks or on how they are batched.

node2vec weighs an edge by where it leads: *back* to the vertex before, *near* if the vertex before has an edge there
too, or else *far*. Only the owner of the vertex before can tell near from far, so a hop proposes an edge, which that
owner may reject. The way back is weighed exactly, and is never rejected (as in KnightKing: Yang et al. 2019). After a
few rejections the two vertices' rows are compared instead, which bounds the time of a hop whatever the bias.
"""

from functools import partial

import numpy as np

from bulkstep.bsp import Part, Step, VertexProgram, hash64, kernel
from bulkstep.vertex_programs.tickets import NOWHERE, Bias, Rows, choose, choose_exactly, has_edges, propose

PROPOSALS = 8


class RandomWalks(VertexProgram):
    """One run takes `walks` walks from each vertex `hops` hops further, from the trails of the run before."""

    revision = 1

    first_walk: int
    walks: int
    first_hop: int  # Hop 0 puts a walk on its first vertex.
    hops: int
    window: int  # A trail is what a walk visits in one run, and has room for so many hops.
    p: float
    q: float
    seed: int
    id_type: str

    state = property(lambda self: {"trails": (self.id_type, self.window * self.walks)})

    def compute_partition(self, part: Part, step: Step) -> None:
        trails = part.state.trails.reshape(len(part), self.window, self.walks)
        own = part.ids[: len(part), np.newaxis]
        hop = self.first_hop + step.number
        if hop == 0:
            trails[:, 0] = own
        else:
            if not part.memory:
                keys = hash64(self.seed, own, self.first_walk + np.arange(self.walks)).ravel()
                part.memory.update(keys=keys, rows=Rows.of(*part.sorted_rows()))
            # A trail is a ring, so at first these are the last two hops of the run before.
            at, before = trails[:, step.number - 1].ravel(), trails[:, step.number - 2].ravel()
            taken = Hop(part, part.memory["rows"], part.memory["keys"], hop, at)
            following = taken.plain() if hop == 1 or self.p == self.q == 1 else taken.biased(before, self.p, self.q)
            trails[:, step.number] = following.reshape(len(part), self.walks)
            if not part.total(np.count_nonzero(following != NOWHERE)):
                trails[:, step.number :] = NOWHERE
                part.vote_to_halt()

    def after_step(self, step: Step) -> None:
        step.report(f"hop {self.first_hop + step.number}")
        if step.number + 1 == self.hops:
            step.halt()


class Hop:
    """This is one hop of all the walks that start on this rank. Its methods return the vertex that each goes to."""

    def __init__(self, part: Part, rows: Rows, keys: np.ndarray, number: int, at: np.ndarray) -> None:
        self.part = part
        self.rows = rows
        self.keys = keys
        self.number = number
        self.at = at
        self.following = np.full_like(at, NOWHERE)
        self.draws_made = 0

    def plain(self) -> np.ndarray:
        walks = np.flatnonzero(self.at != NOWHERE)
        self.following[walks] = self.part.ask(self.at[walks], partial(choose, self.rows), self._draw(walks))
        return self.following

    def biased(self, before: np.ndarray, p: float, q: float) -> np.ndarray:
        ask, rows, bias = self.part.ask, self.rows, Bias.of(p, q)
        walks = np.flatnonzero(self.at != NOWHERE)  # those that have yet to decide
        for _ in range(PROPOSALS):
            draws = self._draw(walks), self._draw(walks)
            proposed = ask(self.at[walks], partial(propose, rows, bias), before[walks], *draws)
            self.following[walks] = proposed
            # A draw below both biases passes either way, and any other passes only on the favoured side.
            is_onward = (proposed != before[walks]) & (proposed != NOWHERE)
            walks = walks[is_onward & (self._draw(walks) >= min(bias.near, bias.far))]
            is_near = ask(before[walks], partial(has_edges, rows), self.following[walks])
            walks = walks[is_near != (bias.near > bias.far)]
            if not self.part.total(len(walks)):
                return self.following
        exactly = partial(self._by_both_rows, bias)
        self.following[walks] = ask(self.at[walks], exactly, before[walks], self._draw(walks), self._draw(walks))
        return self.following

    def _by_both_rows(self, bias: Bias, slots: np.ndarray, before: np.ndarray, *draws: np.ndarray) -> np.ndarray:
        """The row of each vertex before comes here once, however many walks have come from it."""
        distinct, places = np.unique(before, return_inverse=True)
        following = np.empty(len(slots), np.int64)
        for arrived, starts, (ids,) in self.part.rows_of(distinct, self.rows.starts, self.rows.ids):
            row_of = np.full(len(distinct), -1)
            row_of[arrived] = np.arange(len(arrived))
            here = np.flatnonzero(row_of[places] >= 0)
            questions = [column[here] for column in (slots, before, *draws)]
            following[here] = choose_exactly(self.rows, bias, Rows(starts, ids), row_of[places[here]], *questions)
        return following

    def _draw(self, walks: np.ndarray) -> np.ndarray:
        self.draws_made += 1
        return uniform(self.keys, walks, hash64(self.number, self.draws_made))


@kernel
def uniform(keys: np.ndarray, walks: np.ndarray, stream: np.uint64) -> np.ndarray:
    """Draw a number from 0 up to 1 for each of some walks."""
    draws = np.empty(len(walks))
    for i in range(len(walks)):
        draws[i] = (hash64(keys[walks[i]] ^ stream) >> np.uint64(11)) / 2.0**53
    return draws
