"""How a sum over two vertices' shared neighbours becomes a score."""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp import kernel

SUM, JACCARD, COSINE = range(3)
_ROUNDING = 1 - 1e-9  # It lowers a bound by more than rounding could have raised it.


class Scoring(NamedTuple):
    metric: int
    unit: float  # what a sum of 1 is worth
    weights: np.ndarray  # by slot: what each neighbour adds to a sum
    sizes: np.ndarray  # by own slot: how many neighbours each vertex has


def unit_for(terms: int) -> float:
    """Return the finest unit in which so many numbers below 2 can be added up as 64-bit integers."""
    return 2.0 ** (int(terms).bit_length() - 62)


def in_units(values: np.ndarray, unit: float) -> np.ndarray:
    """No value is rounded to 0, since a sum of 0 means that nothing is shared."""
    return np.maximum(np.rint(values / unit).astype(np.int64), 1)


def norms_of(sizes: np.ndarray, metric: int) -> np.ndarray:
    return np.sqrt(sizes) if metric == COSINE else sizes.astype(np.float64)


@kernel
def score_of(metric: int, unit: float, total: int, size: int, other_size: int) -> float:
    """Each ratio is one division of whole numbers, so equal ratios give equal floats, and tie."""
    if metric == JACCARD:
        return total / (size + other_size - total)
    if metric == COSINE:
        return np.sqrt(float(total) * float(total) / (float(size) * float(other_size)))
    return total * unit


@kernel
def least_sum(metric: int, unit: float, score: float, size: int) -> tuple[float, float]:
    """Return a and b: to reach this score, a sum must exceed a + b * the other's norm. That spares most divisions."""
    score *= _ROUNDING
    if metric == JACCARD:
        return score / (1 + score) * size, score / (1 + score)
    if metric == COSINE:
        return 0.0, score * np.sqrt(size)
    return score / unit, 0.0
