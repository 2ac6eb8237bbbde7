"""What the spectral centralities share: each multiplies its scores by the graph's matrix until they settle.

One broadcast is one product. When every vertex sends its score, each inbox is the weighted sum over the edges into it.
"""

import numpy as np

from bulkstep.bsp import Combiner, Step, Sum, VertexProgram


class Iteration(VertexProgram):
    epsilon: float

    message: Combiner = Sum(np.float64)

    updates = 0
    change = 0.0

    def along_edge(self, message: float, weight: float) -> float:
        return message * weight

    def count_update(self, step: Step, change: float) -> bool:
        """In the master, report how much an update has changed the scores. Tell whether they have settled."""
        self.updates += 1
        self.change = float(change)
        step.report(f"the change is {change:.3g}")
        return self.change < self.epsilon

    def summary(self) -> dict[str, object]:
        return {"iterations": self.updates, "change": self.change}
