"""Connected components in about log n supersteps, by FastSV (Zhang, Azad and Hu 2020): `request`, and `send`.

Each vertex points to a parent in its component, at first itself. In the end all point to the smallest id.
`bulkstep components` is this method, with all the vertices that one rank's edges connect acting as one.

bulkstep run examples/components.py friends.txt
"""

import numpy as np

from bulkstep import Min, Sum, VertexId, VertexProgram


class Components(VertexProgram):
    state = {"component": VertexId}
    message = Min(np.int64)
    aggregators = {"changes": Sum(np.int64)}
    direction = "both"
    shared = "component"

    def compute(self, vertex, inbox, step):
        parent = vertex.state.component if step.number else vertex.id
        grandparent = vertex.response if step.number else vertex.id
        lowest = min(inbox, grandparent)  # jump
        if lowest < parent or step.number == 0:
            vertex.send(parent, lowest)  # hook
            vertex.broadcast(lowest)
            step.totals.changes += 1
        vertex.state.component = lowest
        vertex.request(lowest)

    def after_step(self, step):
        if not step.totals.changes:
            step.halt()
