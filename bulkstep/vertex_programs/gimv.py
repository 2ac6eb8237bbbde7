"""GIM-V, PEGASUS's generalised iterated matrix-vector product (Kang, Tsourakakis and Faloutsos 2009).

One iteration sets v[i] = assign(v[i], combine_all over j of combine2(m[i, j], v[j])), where m[i, j] is the weight of
an edge from i to j. A subclass gives `combine2`, `combine_all` and `assign`.
"""

import numpy as np

from bulkstep.bsp import Step, Sum, Vertex, VertexProgram


class GIMV(VertexProgram):
    revision = 1

    iterations: int | None = None  # None: until no value changes by as much as `tolerance`, or at all
    tolerance: float = 0.0

    combine_all = Sum(np.float64)

    state = property(lambda self: {"value": self.combine_all.dtype})
    message = property(lambda self: self.combine_all)
    aggregators = {"changed": Sum(np.int64)}
    direction = "in"

    def initial(self, vertex: Vertex) -> float:
        """Return v[i] before the first iteration, which by default is the start value that `run` was given."""
        return vertex.state.value

    def combine2(self, entry: float, value: float) -> float:
        return entry * value

    def assign(self, old: float, new: float) -> float:
        """`new` is the identity of `combine_all` where row i is empty."""
        return new

    def along_edge(self, message: float, weight: float) -> float:
        return self.combine2(weight, message)

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        old = vertex.state.value
        new = self.assign(old, inbox) if step.number else self.initial(vertex)
        step.totals.changed += new != old and abs(float(new) - float(old)) >= self.tolerance
        vertex.state.value = new
        vertex.broadcast(vertex.state.value)

    def after_step(self, step: Step) -> None:
        is_steady = step.number > 0 and step.totals.changed == 0
        if is_steady if self.iterations is None else step.number >= self.iterations:
            step.halt()


class MatrixVectorProduct(GIMV):
    """This computes y = Ax, where x is the `value` column of the start values."""

    iterations: int | None = 1
