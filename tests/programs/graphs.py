"""Seeded random graphs, and running a program both ways."""

from typing import NamedTuple

import numpy as np
import pytest

import bulkstep


class Sample(NamedTuple):
    """Its vertices are named 0 to n-1, so a name is an id."""

    n: int
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def graph(self, **options):
        return bulkstep.Graph.from_edges(*self[1:], vertices=np.arange(self.n), **options)

    def edges(self):
        return list(zip(*(column.tolist() for column in self[1:]), strict=True))

    def matrix(self, weighted=False):
        dense = np.zeros((self.n, self.n))
        np.add.at(dense, (self.sources, self.targets), self.weights if weighted else 1)
        return dense


def sample(seed, n, edges):
    """With loops, repeated edges, a hub and isolated vertices. Weights are whole, so their sums are exact."""
    random = np.random.default_rng(seed)
    sources, targets = random.integers(0, n, edges), (n * random.random(edges) ** 2).astype(int)
    return Sample(n, sources, targets, random.integers(1, 9, edges).astype(float))


SAMPLES = [sample(seed, *size) for seed, size in enumerate([(1, 0), (2, 3), (9, 30), (40, 45), (60, 150), (150, 260)])]


def both_ways(graph, program, **options):
    """The columns, which must be the same compiled and interpreted."""
    results = [bulkstep.run(graph, program, interpreted=way, max_supersteps=999, **options) for way in (False, True)]
    compiled, interpreted = (result.to_arrow().to_pydict() for result in results)
    assert results[0].supersteps == results[1].supersteps
    assert results[0].summary == pytest.approx(results[1].summary)
    assert compiled.keys() == interpreted.keys()
    for name, values in compiled.items():
        if np.asarray(values).dtype.kind == "f":
            np.testing.assert_allclose(values, interpreted[name], rtol=1e-11, err_msg=name)
        else:
            assert values == interpreted[name], name
    return compiled
