"""Radius and diameter: HADI (Kang, Tsourakakis, Appel, Faloutsos and Leskovec 2010).

Each vertex keeps a sketch of a set, which at first holds only itself. In every superstep it adds the sets of the
vertices that it links to, so after h supersteps its set is all that it reaches in h hops. Its radius is the last hop
at which the set grew, and the sizes of all the sets add up to the pairs within h hops.

The last few vertices to join a set seldom change its sketch, so the radius comes out low. `far_searches` raises it.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import BitOr, Step, Sum, Vertex, VertexProgram, count_bits
from bulkstep.vertex_programs.growths import distance_figures, effective_radius, growth_fields, record_growth
from bulkstep.vertex_programs.sketches import BITS, add_exactly, add_vertex, corrected, estimated_sizes, merge


class Radius(VertexProgram):
    """Unless the run is exact, it starts from the `size` and `component_bits` of each vertex's component."""

    revision = 2

    sketches: int
    seed: int
    exact: bool = False  # Every vertex has a bit of its own, so a sketch needs as many bits as there are vertices.
    all_pairs: int | None = None  # the number of pairs that a path joins, where it is known

    message = property(lambda self: BitOr(np.uint32, self.sketches))
    aggregators = {"new_pairs": Sum(np.float64), "grown": Sum(np.int64)}
    direction = "in"

    def __init__(self, **parameters: object) -> None:
        super().__init__(**parameters)
        self.sizes = np.arange(BITS * self.sketches + 1.0) if self.exact else estimated_sizes(self.sketches)
        self.pairs: list[float] = []  # within 0, 1, 2... hops
        self.state = {"radius": np.int64, "effective_radius": np.float64, "sketch": (np.uint32, self.sketches)}
        self.state |= growth_fields(self.sizes, self.sketches) | {"size": np.int64, "component_bits": np.int64}

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        state = vertex.state
        if step.number == 0 and self.exact:
            add_exactly(inbox, vertex.id)
        elif step.number == 0:
            add_vertex(inbox, vertex.id, self.seed)
        if merge(state.sketch, inbox):
            bits = count_bits(state.sketch)
            bits_before = record_growth(state, step.number, bits)
            state.radius = step.number
            state.effective_radius = effective_radius(state, self.sizes)
            step.totals.new_pairs += self.reached(state, bits) - self.reached(state, bits_before)
            step.totals.grown += 1
            vertex.broadcast(state.sketch)
        vertex.vote_to_halt()

    def reached(self, state: Any, bits: int) -> float:
        """Return the number of vertices that a sketch with this many bits stands for."""
        if self.exact:
            return self.sizes[bits]
        return corrected(self.sizes[bits], self.sizes[state.component_bits], state.size)

    def after_step(self, step: Step) -> None:
        if step.totals.grown:
            self.pairs.append(step.totals.new_pairs + (self.pairs[-1] if self.pairs else 0))
            step.report(f"the diameter is at least {step.number:,}")

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"radius": state.radius, "effective_radius": state.effective_radius}

    def summary(self) -> dict[str, object]:
        estimates = ["effective_radius", "effective_diameter", "average_distance", "pairs_within_hops"]
        return distance_figures(self.pairs, self.all_pairs) | {
            "exact": self.exact,
            "estimates": [] if self.exact else estimates,
            "lower_bounds": [] if self.exact else ["radius", "diameter"],
        }
