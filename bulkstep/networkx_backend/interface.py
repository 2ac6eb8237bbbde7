"""The object that NetworkX asks to convert a graph, whether a call is worth making, and for each function."""

from collections.abc import Callable
from typing import Any

import networkx as nx

from bulkstep.compile_cache import cache_folder
from bulkstep.networkx_backend import centrality, components, pairs, paths, spectral, structure, trees  # noqa: F401
from bulkstep.networkx_backend.converted import Converted
from bulkstep.networkx_backend.offers import OFFERS  # The modules above fill it.

_CONVERTING_SECONDS = 0.5e-6  # for each edge
_STARTING_SECONDS = 1  # to import bulkstep, and load its machine code
_COMPILING_SECONDS = 10


def __getattr__(name: str) -> Callable[..., object]:
    if name not in OFFERS:
        raise AttributeError(f"the bulkstep backend has no function {name!r}")
    return OFFERS[name].call


def convert_from_nx(graph: nx.Graph, **_: object) -> Converted:
    """One conversion serves every function, since it reads an attribute only when that is needed."""
    return Converted.kept_by(graph) or Converted(graph)


def convert_to_nx(result: object, **_: object) -> object:
    return result.original if isinstance(result, Converted) else result


def should_run(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool | str:
    """Under automatic dispatch, take only a call that would end sooner. Otherwise give the reason not to."""
    offer = OFFERS[name]
    if offer.cost is None:
        return "it runs only when it is asked for by name"
    graph, given = offer.bind(arguments, keywords)
    if any(given.get(subset) is not None for subset in ("nodes", "nbunch")):
        return "it would compute a value for every node, and only some are wanted"
    edges = graph.number_of_edges()
    saved = offer.cost(len(graph), edges) - (0 if Converted.kept_by(graph) else _CONVERTING_SECONDS * edges)
    if saved < _STARTING_SECONDS:
        return "the work would not repay converting the graph"
    if saved < _COMPILING_SECONDS and not any(cache_folder().glob("*")):
        return "the work would not repay compiling"
    return True
