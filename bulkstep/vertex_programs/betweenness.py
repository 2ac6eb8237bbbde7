"""Betweenness: the number of shortest paths between other vertices that pass through this one (Brandes 2001).

A pair with several shortest paths gives each an equal share. A batch of sources searches at once, each in one element
of the messages. On the way out, the vertices count their shortest paths from each source. On the way back, farthest
first, they add up the shares that depend on them. On a large graph the sources are a sample (Brandes and Pich 2007).
"""

import math
from typing import Any

import numpy as np

from bulkstep.bsp import Combiner, Step, Sum, Vertex, VertexProgram
from bulkstep.vertex_programs.sampling import place_among, sample_weight

BATCH = 16
UNREACHED = -1


class Betweenness(VertexProgram):
    """It stops early, and its summary says so, if there are more paths than a float can count."""

    revision = 1

    sources: np.ndarray  # sorted ids

    state = {"betweenness": np.float64, "weight": np.float64, "hops": (np.int64, BATCH), "paths": (np.float64, BATCH)}
    message: Combiner = Sum(np.float64, BATCH)
    aggregators = {"sent": Sum(np.int64), "overflows": Sum(np.int64)}
    direction = "both"

    no_paths = 0.0
    one_path = 1.0

    first = 0  # the position of this batch among the sources
    hops = 0
    is_going_out = True
    has_overflowed = False

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        if self.hops == 0:
            self.start_batch(vertex, inbox, step)
        if self.is_going_out:
            self.count_paths(vertex, inbox, step)
        else:
            self.add_dependencies(vertex, inbox)

        next_turn = 0
        for hops in vertex.state.hops:
            if self.is_going_out or hops < self.hops:
                next_turn = max(next_turn, hops)
        if next_turn > 0:
            vertex.sleep_until(-next_turn)
        else:
            vertex.vote_to_halt()

    def start_batch(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        place = place_among(self.sources, vertex.id)
        vertex.state.weight = sample_weight(step.num_vertices, len(self.sources), place >= 0)
        vertex.state.hops[:] = UNREACHED
        if self.first <= place < self.first + BATCH:
            inbox[place - self.first] = self.one_path

    def count_paths(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        state = vertex.state
        has_news = False
        for k in range(BATCH):
            if state.hops[k] == UNREACHED and inbox[k] != self.no_paths:
                state.hops[k], state.paths[k] = self.hops, inbox[k]
                step.totals.overflows += inbox[k] > 1e280
                has_news = True
            else:
                inbox[k] = self.no_paths
        if has_news:
            step.totals.sent += vertex.out_degree
            vertex.broadcast(inbox, direction="out")

    def add_dependencies(self, vertex: Vertex, inbox: np.ndarray) -> None:
        state = vertex.state
        has_news = False
        for k in range(BATCH):
            if state.hops[k] == self.hops:
                dependency = self.for_all_paths(inbox[k], state.paths[k])
                state.betweenness += dependency
                inbox[k] = self.for_one_path(1 + dependency, state.paths[k])
                has_news = True
            else:
                inbox[k] = self.no_paths
        if has_news and self.hops > 1:
            vertex.broadcast(inbox, direction="in")

    def for_one_path(self, total: float, paths: float) -> float:
        return total / paths

    def for_all_paths(self, share: float, paths: float) -> float:
        return share * paths

    def after_step(self, step: Step) -> None:
        if step.totals.overflows:
            self.has_overflowed = True
            step.halt()
        elif step.totals.sent:
            self.hops += 1
        elif step.lowest_priority < 0:
            self.is_going_out = False
            self.hops = -int(step.lowest_priority)
            step.wake_up_to(step.lowest_priority)
        elif self.first + BATCH < len(self.sources):
            self.is_going_out = True
            self.hops = 0
            self.first += BATCH
            step.wake_all()

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"betweenness": state.betweenness * state.weight}

    def summary(self) -> dict[str, object]:
        return {"has_overflowed": self.has_overflowed}


class BetweennessInLogarithms(Betweenness):
    """Counts of paths are kept as their logarithms, which is slower. A grid of 500 by 500 already needs it."""

    message = Combiner(np.float64, lambda a, b: np.logaddexp(a, b), -np.inf, BATCH)

    no_paths = -np.inf
    one_path = 0.0

    def for_one_path(self, total: float, paths: float) -> float:
        return math.log(total) - paths

    def for_all_paths(self, share: float, paths: float) -> float:
        return math.exp(share + paths)
