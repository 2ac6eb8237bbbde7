"""What NetworkX keeps in a graph's cache for the backend."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

import bulkstep
from bulkstep.networkx_edges import NetworkXEdges

if TYPE_CHECKING:
    from bulkstep import Graph, Result

Node = Any
Scores = dict[Node, float]
Attribute = Hashable | None  # the name of the edges' weights

_EXACT_IN_FLOATS = 2**53


def decline_if(condition: object, what: str) -> None:
    if condition:
        raise NotImplementedError(f"bulkstep declines {what}")


def _is_view(graph: nx.Graph) -> bool:
    return hasattr(graph, "_graph")


def _hides_direction(graph: nx.Graph) -> bool:
    return _is_view(graph) and (graph._graph.is_directed() > graph.is_directed() or _hides_direction(graph._graph))


class Converted:
    """A NetworkX graph, and the graphs that were loaded from it. A node's name and id there is its position."""

    __networkx_backend__ = "bulkstep"

    def __init__(self, original: nx.Graph) -> None:
        self.original = original
        self._loaded: dict[Hashable, tuple[np.ndarray | None, Graph]] = {}

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A pickle or a deep copy of a graph takes its cache along. It gets None, and so loads without bulkstep."""
        return type(None), ()

    @staticmethod
    def kept_by(graph: nx.Graph) -> "Converted | None":
        if _is_view(graph) or not nx.config.cache_converted_graphs:
            return None
        cache = getattr(graph, "__networkx_cache__", None)
        return next(filter(None, (cache or {}).get("backends", {}).get("bulkstep", {}).values()), None)

    def up_to_date(self) -> "Converted":
        """A view's cache is not cleared when the graph behind it changes."""
        return Converted(self.original) if _is_view(self.original) else self

    @cached_property
    def edges(self) -> NetworkXEdges:
        return NetworkXEdges(self.original)

    @property
    def nodes(self) -> list[Node]:
        return self.edges.nodes

    @property
    def loops(self) -> np.ndarray:
        """The position of each loop's node."""
        return self.edges.sources[self.edges.sources == self.edges.targets]

    def weights(self, attribute: Attribute) -> np.ndarray | None:
        """Return integers if all are, and None if all are 1, as a missing one is.

        They are read for each call, since `G[u][v]["weight"] = 2` does not clear the cache.
        """
        if attribute is None:
            return None
        decline_if(callable(attribute), "a function as the weight")
        decline_if(_hides_direction(self.original), "weights in an undirected view, where an edge may have two")
        if not any(self.edges.attributes()):  # To see that a dict is empty is quicker than to look into it.
            return None
        values = self.edges.values(attribute, 1)
        kinds = set(map(type, values))
        decline_if(not all(issubclass(kind, int | float | np.integer) for kind in kinds), "weights of that type")
        if any(issubclass(kind, float) for kind in kinds):
            return np.array(values, np.float64)
        if values.count(1) == len(values):
            return None
        decline_if(np.abs(np.array(values, np.float64)).sum() >= _EXACT_IN_FLOATS, "integer weights that are so large")
        return np.array(values, np.int64)

    def run(
        self,
        algorithm: Callable[..., "Result"],
        *arguments: object,
        weights: np.ndarray | None = None,
        lightest_only: bool = False,
        **options: object,
    ) -> "Result":
        """`lightest_only` keeps one of a multigraph's parallel edges, as NetworkX's searches do."""
        return algorithm(self._load(weights, lightest_only), *arguments, **options, progress=False)

    def _load(self, weights: np.ndarray | None, lightest_only: bool) -> "Graph":
        """The ranks of a script may hold different graphs, or call at different times, so each works alone."""
        ranks = nx.config.backends.bulkstep.ranks
        options: dict[str, Any] = {"comm": "self"} if ranks is None else {"ranks": ranks}
        if lightest_only and self.original.is_multigraph():
            options |= {"duplicates": "drop", "keep_lightest": True}
        key = (weights is None, *options.items())
        if key not in self._loaded or (weights is not None and np.any(self._loaded[key][0] != weights)):
            graph = bulkstep.Graph.from_edges(
                self.edges.sources,
                self.edges.targets,
                weights,
                vertices=np.arange(len(self.nodes)),
                undirected=not self.original.is_directed(),
                negative_weights=True,
                progress=False,
                **options,
            )
            self._loaded[key] = weights, graph
        return self._loaded[key][1]

    def by_node(self, values: np.ndarray) -> dict[Node, Any]:
        return dict(zip(self.nodes, values.tolist(), strict=True))

    def by_position(self, values: Scores) -> np.ndarray:
        return np.array([values.get(node, 0) for node in self.nodes], np.float64)

    def nodes_at(self, positions: np.ndarray) -> list[Node]:
        return list(map(self.nodes.__getitem__, positions.tolist()))
