"""The table of the functions that the backend offers, and the rules that hold for all of them.

Each has the name of NetworkX's. It lists the parameters that it honours, and those that cannot change the answer. A
call that sets any other is declined, which is to raise NotImplementedError. The defaults are NetworkX's own.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import networkx as nx

import bulkstep
from bulkstep.networkx_backend.converted import decline_if

Function = TypeVar("Function", bound=Callable[..., object])
Cost = Callable[[int, int], float]  # about how many seconds NetworkX takes, for so many nodes and edges


@dataclass
class Offer:
    ours: Callable[..., object]
    cost: Cost | None  # Without one, the function is never chosen automatically.

    @cached_property
    def theirs(self) -> Any:
        return getattr(nx, self.ours.__name__, None) or getattr(nx.community, self.ours.__name__)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.theirs)

    def bind(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Return the graph, and the other arguments by name."""
        given = self.signature.bind(*arguments, **keywords).arguments
        return given.pop("G"), given

    def call(self, *arguments: Any, **keywords: Any) -> object:
        graph, given = self.bind(arguments, keywords)
        if not len(graph.original):  # Each function has an answer of its own for that, if NetworkX implements it.
            with suppress(NotImplementedError):
                return self.theirs(graph.original, **given, backend="networkx")
        _, *honoured = inspect.signature(self.ours).parameters
        defaults = {name: parameter.default for name, parameter in self.signature.parameters.items()}
        for name in sorted(given.keys() - honoured):
            value, default = given[name], defaults.get(name)
            decline_if(type(value) is not type(default) or value != default, f"the argument {name}")
        try:
            return self.ours(graph.up_to_date(), **{name: (defaults | given)[name] for name in honoured})
        except (bulkstep.InputError, bulkstep.ResourceError, bulkstep.UnfinishedError, OverflowError) as error:
            raise NotImplementedError(f"bulkstep declines: {error}") from error


OFFERS: dict[str, Offer] = {}


def offered(cost: Cost | None = None) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        OFFERS[function.__name__] = Offer(function, cost)
        return function

    return register


def per_edge(microseconds: float) -> Cost:
    return lambda nodes, edges: microseconds * 1e-6 * edges


def per_edge_from_each_node(microseconds: float) -> Cost:
    return lambda nodes, edges: microseconds * 1e-6 * edges * min(nodes, edges)
