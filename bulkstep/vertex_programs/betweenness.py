"""Betweenness: the number of shortest paths between other vertices that pass through this one (Brandes 2001).

A pair with several shortest paths gives each an equal share. A batch of sources searches at once, each in one element
of the messages. On the way out, the vertices count their shortest paths from each source. On the way back, farthest
first, they add up the shares that depend on them. On a large graph the sources are a sample (Brandes and Pich 2007).
"""

import math
from typing import Any

import numpy as np

from bulkstep.bsp import Combiner, Part, Step, Sum, Vertex
from bulkstep.vertex_programs.lengths import ByLengths, Lanes
from bulkstep.vertex_programs.sampling import FromSample

BATCH = 16
UNREACHED = -1
MOST_PATHS = 1e280  # Beyond it, a share of one path is no longer a precise float.


class Betweenness(FromSample):
    """The run stops early, and its summary says so, if there are more paths than a float can count."""

    revision = 1

    state = {"betweenness": np.float64, "weight": np.float64, "hops": (np.int64, BATCH), "paths": (np.float64, BATCH)}
    message: Combiner = Sum(np.float64, BATCH)
    aggregators = {"sent": Sum(np.int64), "overflows": Sum(np.int64)}
    direction = "both"

    no_paths = 0.0
    one_path = 1.0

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
        place = self.enrol(vertex, step)
        vertex.state.hops[:] = UNREACHED
        if self.first <= place < self.first + BATCH:
            inbox[place - self.first] = self.one_path

    def count_paths(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        state = vertex.state
        has_news = False
        for k in range(BATCH):
            if state.hops[k] == UNREACHED and inbox[k] != self.no_paths:
                state.hops[k], state.paths[k] = self.hops, inbox[k]
                step.totals.overflows += inbox[k] > MOST_PATHS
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
        elif self.start_next_batch(step, BATCH):
            self.is_going_out = True
            self.hops = 0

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


class BetweennessByLengths(ByLengths):
    """The run stops early, and its summary says so, if rounding loses a length that is added to a distance."""

    revision = 1

    state = {"betweenness": np.float64, "weight": np.float64}
    aggregators = {"without_path": Sum(np.int64)}
    columns = Betweenness.columns

    has_lost_length = False

    @np.errstate(all="ignore")  # Nodes that were not reached have no paths to divide by, and are left out in the end.
    def add_batch(self, part: Part, step: Step, lanes: Lanes, distances: np.ndarray) -> None:
        one_at_sources = (distances == 0).astype(np.float64)
        is_between = lanes.own((distances > 0) & (distances < np.inf))
        paths = lanes.sums_along(lanes.forward, distances, one_at_sources, in_logarithms=False)
        step.totals.without_path = np.count_nonzero(is_between & (lanes.own(paths) == 0))
        if part.total(np.count_nonzero(paths > MOST_PATHS)) == 0:
            shares = lanes.sums_along(lanes.backward, distances, 1 / paths, in_logarithms=False)
            dependencies = (shares - 1 / paths) * paths
        else:
            paths = lanes.sums_along(lanes.forward, distances, np.log(one_at_sources), in_logarithms=True)
            shares = lanes.sums_along(lanes.backward, distances, -paths, in_logarithms=True)
            dependencies = np.expm1(shares + paths)
        part.state.betweenness += lanes.own(dependencies).sum(axis=0, where=is_between)

    def after_step(self, step: Step) -> None:
        self.has_lost_length = bool(step.totals.without_path)
        if not self.has_lost_length:
            super().after_step(step)

    def summary(self) -> dict[str, object]:
        return {"has_lost_length": self.has_lost_length}
