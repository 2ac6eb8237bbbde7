"""Harmonic centrality: the sum of 1/distance from every other vertex that reaches this one (Boldi and Vigna 2014).

On a large graph the sources are a sample, and the sums are scaled up (Eppstein and Wang 2001).
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Part, Step
from bulkstep.vertex_programs.hops import ByHops
from bulkstep.vertex_programs.lengths import ByLengths, Lanes


class Harmonic(ByHops):
    revision = 1

    state = {"harmonic": np.float64} | ByHops.state

    def add_arrivals(self, state: Any, arrivals: int) -> None:
        state.harmonic += arrivals / self.hops

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"harmonic": state.harmonic * state.weight}


class HarmonicByLengths(ByLengths):
    revision = 1

    state = {"harmonic": np.float64, "weight": np.float64}
    columns = Harmonic.columns

    def add_batch(self, part: Part, step: Step, lanes: Lanes, distances: np.ndarray) -> None:
        for lane in lanes.own(distances):
            part.state.harmonic += np.divide(1, lane, out=np.zeros(len(lane)), where=lane > 0)
