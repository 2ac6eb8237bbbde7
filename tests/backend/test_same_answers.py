"""On seeded awkward graphs, the backend gives NetworkX's values, types, order and exceptions, or declines."""

import inspect
import math
import random
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pytest

from bulkstep.networkx_backend import FUNCTIONS

NODES = [0, 1, 7, -3, 2**70, 2.5, "0", "a", "", "NULL", ("a", 1), (), frozenset([1]), True, b"x"]
WEIGHTS = {
    "none": lambda draw: {},
    "whole": lambda draw: {"weight": draw.randint(1, 3)},
    "some missing": lambda draw: {"weight": draw.randint(2, 3)} if draw.random() < 0.5 else {},
    "with zeros": lambda draw: {"weight": draw.randint(0, 2)},
    "tenths": lambda draw: {"weight": draw.randint(1, 4) / 10},
}
GRAPHS = 60


def awkward_graph(draw):
    graph = draw.choice([nx.Graph, nx.Graph, nx.DiGraph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])()
    graph.add_nodes_from(draw.sample(NODES, draw.choice([0, 1, 2, 3, 5, 8, 8, 12, 12, 15])))
    nodes, weights, has_loops = list(graph), draw.choice(list(WEIGHTS.values())), draw.random() < 0.4
    is_one_way = draw.random() < 0.3
    for _ in range(draw.choice([0, 1, 1, 2, 2, 3, 5]) * len(nodes)):
        source, target = draw.choices(nodes, k=2)
        if (has_loops or source != target) and not (is_one_way and graph.has_edge(target, source)):
            graph.add_edge(source, target, **weights(draw))
    views = [graph.subgraph(nodes[1:]), graph.edge_subgraph(list(graph.edges)[::2]), graph.to_undirected(as_view=True)]
    return draw.choice(views) if draw.random() < 0.25 else graph


def arguments(graph, draw):
    """Each parameter's values that are worth trying. A function gets a draw of those that it has."""
    nodes = list(graph) or ["absent"]
    some, values = draw.sample(nodes, (len(nodes) + 1) // 2), {node: draw.random() for node in reversed(nodes)}
    required = {
        "source": draw.choice([*nodes, "absent"]),
        "sources": draw.choice([some, set(some), some * 2, []]),
        "ebunch": [tuple(draw.choices([*nodes * 9, "absent"], k=2)) for _ in range(draw.choice([0, 6, 6]))],
    }
    optional = {
        "weight": ["weight", None, "other"],
        "distance": ["weight"],
        "cutoff": [-1, 0, 0.3, 1.5, 2, math.inf],
        "alpha": [0.02, 0.05, 0.5],
        "beta": [2, values],
        "tol": [1e-2, 1e-10],
        "max_iter": [0, 1, 5],
        "personalization": [{node: 1 + draw.random() for node in some}, {"absent": 1}],
        "dangling": [values],
        "nstart": [values],
        "nodes": [some, some[0], [*some, "absent"]],
        "nbunch": [some],
        **{flag: [True, False] for flag in ("normalized", "count_zeros", "usebounds", "keys", "data")},
    }
    return required, {name: draw.choice(choices) for name, choices in optional.items() if draw.random() < 0.4}


def has_several_answers(graph):
    """For hubs and authorities. NetworkX then gives one at random."""
    values = np.linalg.svd(nx.to_numpy_array(graph), compute_uv=False) if len(graph) > 1 else [1, 0]
    return values[1] > 0.99 * values[0]


def outcome(function, graph, **keywords):
    try:
        return comparable(function(graph, **keywords))
    except NotImplementedError:
        raise
    except Exception as error:
        return type(error)


def comparable(value):
    """Make order and types count in a comparison."""
    if isinstance(value, nx.Graph):
        return type(value), value.graph, list(value.nodes.items()), [list(row.items()) for _, row in value.adjacency()]
    if isinstance(value, dict):
        return dict, [(key, comparable(each)) for key, each in value.items()]
    if isinstance(value, Iterator | list | tuple):
        return Iterator if isinstance(value, Iterator) else type(value), [comparable(each) for each in value]
    return type(value), pytest.approx(value, rel=1e-7, abs=1e-9) if isinstance(value, float) else value


def unwrapped(value):
    """An approximate value is compared with a plain one."""
    if isinstance(value, list | tuple):
        return type(value)(map(unwrapped, value))
    return getattr(value, "expected", value)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")
@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"leiden_communities"}))
def test_the_answer_is_that_of_networkx(name):
    function, answered = getattr(nx, name), 0
    parameters = inspect.signature(function).parameters
    for seed in range(GRAPHS):
        draw = random.Random(f"{name} {seed}")
        graph = awkward_graph(draw)
        if name == "hits" and has_several_answers(graph):
            continue
        required, optional = arguments(graph, draw)
        keywords = {key: value for key, value in (required | optional).items() if key in parameters}
        if name == "harmonic_centrality":
            del keywords["sources"]  # There it is an option, and is declined.
        try:
            ours = outcome(function, graph, **keywords, backend="bulkstep")
        except NotImplementedError:
            continue
        theirs = outcome(function, graph, **keywords, backend="networkx")
        assert unwrapped(ours) == theirs, (seed, type(graph), graph.edges(data=True), keywords)
        answered += not isinstance(theirs, type) and graph.number_of_edges() > 0
    assert answered >= 5
