"""Closeness: 1 over the mean distance from the other vertices that reach this one (Bavelas 1950).

It is scaled by the share of the graph that reaches the vertex, so that a small component does not come first
(Wasserman and Faust 1994). On a large graph the sources are a sample (Eppstein and Wang 2001).
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Part, Step
from bulkstep.vertex_programs.hops import ByHops
from bulkstep.vertex_programs.lengths import ByLengths, Lanes

SUMS = {"reached_by": np.int64, "total_distance": np.float64}


class Closeness(ByHops):
    revision = 1

    state = SUMS | ByHops.state

    def add_arrivals(self, state: Any, arrivals: int) -> None:
        state.reached_by += arrivals
        state.total_distance += arrivals * self.hops

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        """The closeness is the product of these two columns, divided by the number of other vertices."""
        nearness = state.reached_by / np.where(state.reached_by, state.total_distance, 1)
        return {"nearness": nearness, "reached_by": state.reached_by * state.weight}


class ClosenessByLengths(ByLengths):
    revision = 1

    state = SUMS | {"weight": np.float64}
    columns = Closeness.columns

    def add_batch(self, part: Part, step: Step, lanes: Lanes, distances: np.ndarray) -> None:
        for lane in lanes.own(distances):
            is_reached = (lane > 0) & (lane < np.inf)
            part.state.reached_by += is_reached
            part.state.total_distance += np.where(is_reached, lane, 0)
