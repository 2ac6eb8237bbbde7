"""Core numbers: the largest k for which a vertex lies in a subgraph whose degrees are all k or more.

For k = 0, 1, 2..., remove every vertex that has at most k neighbours left, until there is none. A vertex's core is the
*level* k at which it falls (Batagelj and Zaversnik 2003).

examples/cores.py is that method in plain form, and takes a superstep for each wave of falls. Here a superstep takes a
whole level, in *rounds*: each rank removes all the own vertices that it can, and then tells the others which fell.
"""

from itertools import count

import numpy as np

from bulkstep.bsp import Min, Part, Step, VertexProgram
from bulkstep.vertex_programs.remainder import NO_DEGREE, Remainder

STANDING = -1
PATIENCE = 64  # A level calls `topple_chains` after this many rounds, and again each time that their number doubles.


class Cores(VertexProgram):
    revision = 1

    state = {"core": np.int64}
    aggregators = {"least_degree": Min(np.int64)}
    direction = "both"

    level = 0

    def compute_partition(self, part: Part, step: Step) -> None:
        if step.number == 0:
            part.state.core = STANDING
        if not part.memory:
            part.memory["remainder"] = Remainder(part, part.state.core == STANDING)
        remainder = part.memory["remainder"]

        falling = remainder.start_level(self.level)
        for round in count(1):
            fallen = remainder.remove(falling)
            if not part.total(len(fallen)):
                break
            part.state.core[fallen] = self.level
            falling, _ = part.to_ghosts(fallen, np.ones(len(fallen), bool))
            if round >= PATIENCE and round.bit_count() == 1:
                falling = np.append(falling, remainder.topple_chains(falling))
        step.totals.least_degree = remainder.next_level(any_have_fallen=round > 1)

    def after_step(self, step: Step) -> None:
        step.report(f"cores up to {self.level:,} are known")
        if step.totals.least_degree == NO_DEGREE:
            step.halt()
        else:
            self.level = step.totals.least_degree

    def summary(self) -> dict[str, object]:
        return {"degeneracy": self.level}
