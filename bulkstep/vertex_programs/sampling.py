"""The sources from which a centrality searches: every vertex of a small graph, or a seeded sample of a large one."""

import numpy as np


def sampled_sources(num_vertices: int, samples: int, seed: int) -> np.ndarray:
    """Return that many distinct vertex ids, or all if there are no more, in sorted order."""
    if samples >= num_vertices:
        return np.arange(num_vertices)
    return np.sort(np.random.default_rng(seed).choice(num_vertices, samples, replace=False))


def place_among(sources: np.ndarray, vertex_id: int) -> int:
    """Return the vertex's position in the sorted sources, or -1."""
    place = np.searchsorted(sources, vertex_id)
    return int(place) if place < len(sources) and sources[place] == vertex_id else -1


def sample_weight(num_vertices: int, samples: int, is_source: bool) -> float:
    """Return how many of the other vertices each sampled one stands for, so that a vertex's sum is unbiased."""
    return (num_vertices - 1) / max(samples - int(is_source), 1)
