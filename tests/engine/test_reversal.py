"""Reversed and two-way edges against swapping the columns."""

from collections import Counter
from unittest.mock import patch

import numpy as np
from random_graphs import arcs

import bulkstep


def reverse_in_tiles_of_every_size():
    random = np.random.default_rng(0)
    for vertices, edges, tile, block_edges in [(1, 1, 1, 1), (300, 5000, 1, 1), (300, 5000, 7, 90), (70_000, 99, 9, 9)]:
        sources, targets = (vertices * random.random((2, edges)) ** 3).astype(int).tolist()
        for weights in (None, random.integers(1, 9, edges).tolist()):
            graph = bulkstep.Graph.from_edges(sources, targets, weights, vertices=np.arange(vertices))
            forward = Counter(zip(sources, targets, weights or [1] * edges, strict=True))
            backward = Counter(zip(targets, sources, weights or [1] * edges, strict=True))
            sizes = {"LEAST_TILE": tile, "LEAST_BLOCK_EDGES": block_edges, "_CELL_EDGES": 1}
            with patch.multiple("bulkstep.graph.reversal", **sizes):
                assert arcs(graph, "in") == backward and arcs(graph, "both") == forward + backward


def test_reversal(on_ranks):
    reverse_in_tiles_of_every_size()
    on_ranks(3, reverse_in_tiles_of_every_size)
