"""The edges of a NetworkX graph as arrays, for `Graph.from_networkx` and for the backend.

`G.edges` makes a tuple for each edge in Python. Here `map` and `chain` walk the dicts of neighbours, in C.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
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
        # A view's row may give a length that counts hidden neighbours too.
        self._rows = [row if isinstance(row, dict) else dict(row.items()) for row in rows.values()]
        self.is_directed, self.is_multigraph = graph.is_directed(), graph.is_multigraph()
        self.nodes = list(rows)
        self.starts = np.append(0, _lengths(self._rows).cumsum())
        self.neighbors = self._positions_of(chain.from_iterable(self._rows))

        owners = np.arange(len(self.nodes), dtype=np.uint32).repeat(np.diff(self.starts))
        self._is_listed = (owners <= self.neighbors) | self.is_directed
        repeats = _lengths(self._entries()) if self.is_multigraph else 1
        self.sources, self.targets = (ends[self._is_listed].repeat(repeats) for ends in (owners, self.neighbors))

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    def attributes(self) -> Iterator[dict[Hashable, Any]]:
        """Give each edge's own dict."""
        return chain.from_iterable(map(_values, self._entries())) if self.is_multigraph else self._entries()

    def values(self, attribute: Hashable, default: object = None) -> list[Any]:
        return [attributes.get(attribute, default) for attributes in self.attributes()]

    def multigraph_keys(self) -> list[Hashable]:
        return list(chain.from_iterable(self._entries()))

    def _positions_of(self, nodes: Iterable[Hashable]) -> np.ndarray:
        """A large dict waits for memory at each look-up. Where no two nodes share a hash, NumPy can match those."""
        known = np.fromiter(map(hash, self.nodes), np.int64)
        order = known.argsort()
        if not np.diff(known[order]).all():
            return np.fromiter(map(self.positions.__getitem__, nodes), np.uint32)
        sought = np.fromiter(map(hash, nodes), np.int64)
        by_low_bits = np.zeros(4 << len(known).bit_length(), np.uint32)
        low_bits = len(by_low_bits) - 1
        by_low_bits[known & low_bits] = np.arange(len(known))
        found = by_low_bits[sought & low_bits]
        missed = known[found] != sought
        found[missed] = order[known[order].searchsorted(sought[missed])]
        return found

    def _entries(self) -> Iterator[Any]:
        return compress(chain.from_iterable(map(_values, self._rows)), self._is_listed.tobytes())


def pair_keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Make one number of each pair of positions."""
    return sources.astype(np.int64) << 32 | targets


def _lengths(mappings: Iterable[Mapping[Hashable, Any]]) -> np.ndarray:
    return np.fromiter(map(len, mappings), np.int64)
