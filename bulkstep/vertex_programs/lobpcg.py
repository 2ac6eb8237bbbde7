"""The leading eigenvector of a symmetric matrix, such as an undirected graph's: LOBPCG for one vector (Knyazev 2001).

Power iteration takes the product as its next vector. LOBPCG takes the best mix of three: the *best* vector so far, the
*residual* by which that fails to be an eigenvector, and the last *stride*. It needs about the square root of power
iteration's updates, so thousands and not millions on a large mesh. It converges on a bipartite graph too.

Each vertex holds its element of those three, the *basis*, and of their *images* under the matrix. Only the residual is
ever multiplied: the other images are mixed as their vectors are. An update takes two supersteps, one to send the
residual and one to add up the inner products, from which the master finds the next mix.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Max, Step, Sum, Vertex
from bulkstep.vertex_programs.iteration import Iteration

BEST, RESIDUAL, STRIDE = 0, 1, 2
LEAST_INDEPENDENCE = 1e-10  # Vectors that are less independent than this differ only by rounding.


class LOBPCG(Iteration):
    """The start values give the first vector, as `score`."""

    revision = 1

    state = {"score": np.float64, "basis": (np.float64, 3), "images": (np.float64, 3)}
    aggregators = {
        "overlaps": Sum(np.float64, 9),  # of the basis with itself
        "products": Sum(np.float64, 9),  # of the basis with the images
        "heaviest": Max(np.float64),
        "largest": Max(np.float64),
        "residual": Max(np.float64),
    }

    turns = 2  # the supersteps of one update
    scale = 1.0  # The matrix is divided by it, so that no square outgrows a float.
    eigenvalue = 0.0  # of the scaled matrix
    mix = np.zeros(3)

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        if step.number % self.turns == 0:
            vertex.broadcast(self.next_residual(vertex, step))
        else:
            self.add_inner_products(vertex.state, inbox / self.scale, step)

    def next_residual(self, vertex: Vertex, step: Step) -> float:
        state = vertex.state
        if step.number == 0:
            state.basis[RESIDUAL] = state.score
            step.totals.heaviest = max(step.totals.heaviest, vertex.out_weight)
        else:
            self.advance(state.basis)
            self.advance(state.images)
            state.basis[RESIDUAL] = state.images[BEST] - self.eigenvalue * state.basis[BEST]
            step.totals.residual = max(step.totals.residual, abs(state.basis[RESIDUAL]))
            step.totals.largest = max(step.totals.largest, abs(state.images[BEST]))
        return state.basis[RESIDUAL]

    def advance(self, elements: np.ndarray) -> None:
        elements[STRIDE] = self.mix[RESIDUAL] * elements[RESIDUAL] + self.mix[STRIDE] * elements[STRIDE]
        elements[BEST] = self.mix[BEST] * elements[BEST] + elements[STRIDE]

    def add_inner_products(self, state: Any, image: float, step: Step) -> None:
        state.images[RESIDUAL] = image
        for row in range(3):
            for column in range(row + 1):
                step.totals.overlaps[3 * row + column] += state.basis[row] * state.basis[column]
                step.totals.products[3 * row + column] += state.basis[row] * state.images[column]

    def after_step(self, step: Step) -> None:
        totals, turn = step.totals, step.number % self.turns
        if step.number == 0:
            self.scale = float(totals.heaviest) if totals.heaviest > 0 else 1.0
        elif turn == self.turns - 1:
            self.eigenvalue, self.mix = best_mix(symmetric(totals.overlaps), symmetric(totals.products))
        elif turn == 0 and self.count_update(step, totals.residual / totals.largest if self.eigenvalue else 0):
            step.halt()

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"score": abs(state.basis[:, BEST])}

    def summary(self) -> dict[str, object]:
        return {"eigenvalue": self.eigenvalue * self.scale} | super().summary()


def best_mix(overlaps: np.ndarray, products: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the largest eigenvalue within the span of a basis, and the mix that is its unit vector (Rayleigh-Ritz)."""
    lengths = np.sqrt(overlaps.diagonal())
    if not lengths.any():
        return 0.0, lengths
    to_unit = np.diag(1 / np.where(lengths > 0, lengths, np.inf))
    independence, axes = np.linalg.eigh(to_unit @ overlaps @ to_unit)
    is_kept = independence > LEAST_INDEPENDENCE
    to_orthonormal = to_unit @ axes[:, is_kept] / np.sqrt(independence[is_kept])
    eigenvalues, eigenvectors = np.linalg.eigh(to_orthonormal.T @ products @ to_orthonormal)
    return float(eigenvalues[-1]), to_orthonormal @ eigenvectors[:, -1]


def symmetric(lower_triangle: np.ndarray) -> np.ndarray:
    matrix = lower_triangle.reshape(3, 3)
    return matrix + np.tril(matrix, -1).T
