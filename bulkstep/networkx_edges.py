"""The edges of a NetworkX graph as arrays, for `Graph.from_networkx` and for the backend.

`G.edges` makes a tuple for each edge in Python. Here the dicts of neighbours are walked by `map` and `chain`, in C.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import chain, compress
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import networkx

_values = methodcaller("values")


class NetworkXEdges:
    """`sources` and `targets` are the edges in the order of `G.edges`, with each end as its position in `nodes`.

    `starts` and `neighbors` are the rows of `G.adj`, where an undirected edge stands twice and parallel ones once.
    """

    def __init__(self, graph: "networkx.Graph") -> None:
        rows = dict(graph.adjacency())
        self._rows = list(rows.values())
        self.is_directed, self.is_multigraph = graph.is_directed(), graph.is_multigraph()
        self.nodes = list(rows)
        self.positions = {node: position for position, node in enumerate(self.nodes)}
        self.starts = np.append(0, _lengths(self._rows).cumsum())
        self.neighbors = np.fromiter(map(self.positions.__getitem__, chain.from_iterable(self._rows)), np.uint32)

        owners = np.arange(len(self.nodes), dtype=np.uint32).repeat(np.diff(self.starts))
        self._is_listed = (owners <= self.neighbors) | self.is_directed
        repeats = _lengths(self._entries()) if self.is_multigraph else 1
        self.sources, self.targets = (ends[self._is_listed].repeat(repeats) for ends in (owners, self.neighbors))

    def attributes(self) -> Iterator[dict[Hashable, Any]]:
        """Give each edge's own dict."""
        return chain.from_iterable(map(_values, self._entries())) if self.is_multigraph else self._entries()

    def values(self, attribute: Hashable, default: object = None) -> list[Any]:
        return list(map(methodcaller("get", attribute, default), self.attributes()))

    def multigraph_keys(self) -> list[Hashable]:
        return list(chain.from_iterable(self._entries()))

    def _entries(self) -> Iterator[Any]:
        return compress(chain.from_iterable(map(_values, self._rows)), self._is_listed.tobytes())


def pair_keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Make one number of each pair of positions."""
    return sources.astype(np.int64) << 32 | targets


def _lengths(mappings: Iterable[Mapping[Hashable, Any]]) -> np.ndarray:
    return np.fromiter(map(len, mappings), np.int64)
