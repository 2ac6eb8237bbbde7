"""FastRP: a vector for each vertex, such that vertices with similar surroundings have similar vectors.

(Chen, Sultan, Tian, Chen and Skiena 2019.) Every vertex starts with a random vector. In each hop, its vector becomes
the sum of its neighbours', scaled to length 1. The embedding is a weighted sum of the hops' vectors, scaled likewise.
The paper's first vectors are sparse. These are dense, since a message takes as long to add either way.
"""

import numpy as np

from bulkstep.bsp import Step, Sum, Vertex, VertexProgram

SHORTEST = 1e-38  # The inverse of a shorter vector's length is too large for a float32.


class FastRP(VertexProgram):
    revision = 1

    dimensions: int
    hop_weights: np.ndarray  # The first weighs the vector that the vertex starts with.
    has_features: bool  # They are the start values, and take the place of the random vectors.
    weight_scale: float  # It brings the edges' weights into the range of a float32.

    state = property(lambda self: {"embedding": (np.float32, self.dimensions)})
    message = property(lambda self: Sum(np.float32, self.dimensions))
    direction = "both"

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        embedding = vertex.state.embedding
        if step.number == 0:
            for i in range(len(inbox)):  # The inbox holds the message, to save an allocation.
                inbox[i] = embedding[i] if self.has_features else vertex.random() - 0.5
                embedding[i] = 0
        normalise(inbox)
        weight = np.float32(self.hop_weights[step.number])
        for i in range(len(embedding)):
            embedding[i] += weight * inbox[i]
        if step.number + 1 < len(self.hop_weights):
            vertex.broadcast(inbox)
        else:
            normalise(embedding)

    def along_edge(self, message: np.float32, weight: float) -> np.float32:
        return message * np.float32(weight * self.weight_scale)

    def after_step(self, step: Step) -> None:
        step.report(f"hop {step.number} of {len(self.hop_weights) - 1}")
        if step.number + 1 == len(self.hop_weights):
            step.halt()


def normalise(vector: np.ndarray) -> None:
    """Scale a vector to length 1, unless it is all zeros."""
    squares = 0.0
    for element in vector:
        squares += float(element) * float(element)
    scale = np.float32(1 / max(np.sqrt(squares), SHORTEST))
    for i in range(len(vector)):
        vector[i] *= scale
