"""Seeded random multigraphs, and a way to check one property of them on several rank counts."""

import json
import runpy
from collections import Counter

import igraph
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bulkstep

NAMES = [
    st.integers(0, 30),
    st.integers(-(2**63), 2**63 - 1),
    st.text("ab,é0 #", min_size=1, max_size=12).map("v{}v".format),
]


@st.composite
def cases(draw):
    names = draw(st.lists(draw(st.sampled_from(NAMES)), min_size=1, max_size=40, unique=True))
    ends, weights = st.sampled_from(names), st.sampled_from([0.0, 0.5, 1.0, 1.0, 3.0, 250.0])
    size = draw(st.sampled_from([0, 1, 3, 20, 60]))
    return {
        "names": sorted(names),
        "edges": draw(st.lists(st.tuples(ends, ends, weights), min_size=size, max_size=2 * size)),
        "undirected": draw(st.booleans()),
        "weighted": draw(st.booleans()),
        "partitioner": draw(st.sampled_from(["stripes", "hash", "range"])),
        "source": draw(ends),
    }


def load(case, **options):
    sources, targets, weights = ([edge[column] for edge in case["edges"]] for column in range(3))
    options = {"undirected": case["undirected"], "partitioner": case["partitioner"], "mirror": "max"} | options
    weights = weights if case["weighted"] else None
    return bulkstep.Graph.from_edges(sources, targets, weights, vertices=case["names"], **options)


def arcs(graph, direction="out"):
    """Every rank's edges as (source name, target name, weight). The loader's own tests vouch for them."""
    placement = graph.partition.placement
    names = [name for part in graph.comm.allgather(placement.directory.names.to_pylist()) for name in part]
    starts, targets, weights = graph.partition.adjacency(direction).rows
    ids = graph.partition.slot_ids(direction)
    own = [
        (names[ids[slot]], names[ids[targets[edge]]], 1.0 if weights is None else weights[edge])
        for slot in range(len(starts) - 1)
        for edge in range(starts[slot], starts[slot + 1])
    ]
    return Counter(tuple(arc) for part in graph.comm.allgather(own) for arc in part)


def as_igraph(graph):
    """The same graph, with the vertex attribute `name` and the edge attribute `weight`."""
    names = [
        name for part in graph.comm.allgather(graph.partition.placement.directory.names.to_pylist()) for name in part
    ]
    edges = [edge for edge in sorted(arcs(graph).elements()) if edge[0] <= edge[1] or not graph.undirected]
    ends = [(names.index(source), names.index(target)) for source, target, _ in edges]
    weights = [weight for *_, weight in edges]
    return igraph.Graph(
        len(names), ends, not graph.undirected, vertex_attrs={"name": names}, edge_attrs={"weight": weights}
    )


def checked_cases(check, examples):
    """Let Hypothesis drive `check(case)`, and return the cases that it tried."""
    seen = []

    @settings(max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
    @given(cases())
    def here(case):
        seen.append(case)
        check(case)

    here()
    return seen


def replay(module, name, path, stride):
    check = runpy.run_path(module)[name]
    with open(path) as file:  # noqa: PTH123
        for case in json.load(file)[::stride]:
            check(case)
