"""Radii and the diameter, from sketches."""

from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, RunKeywords, Seed, whole_number
from bulkstep.defaults import SEED, SKETCHES

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={
        "radius": "the hops to the farthest vertex that this one reaches",
        "effective_radius": "the hops within which it reaches 90% of those",
    },
    example="roads.txt --undirected -o radii.csv",
    plotted=["effective_radius", "radius"],
)
def radius(
    graph: "Graph",
    *,
    sketches: Annotated[int, Option("More are slower, and more precise.", whole_number(1, 4096))] = SKETCHES,
    seed: Seed = SEED,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Each vertex's radius, and the graph's diameter (HADI).

    The summary also has the number of pairs within each number of hops.
    """
    from bulkstep.api.connectivity import weak_components
    from bulkstep.api.far_searches import with_far_searches
    from bulkstep.api.running import run
    from bulkstep.tables.histograms import value_counts
    from bulkstep.vertex_programs.radius import Radius
    from bulkstep.vertex_programs.sketches import ComponentBits

    sketches, seed = int(sketches), int(seed)
    if is_exact(graph, sketches):
        return run(graph, Radius(sketches=sketches, seed=seed, exact=True), **options)
    components = weak_components(graph)
    wholes = run(graph, ComponentBits(sketches=sketches, seed=seed), start=components)
    all_pairs = None
    if graph.undirected:  # A vertex then reaches its whole component.
        sizes, vertices = value_counts(wholes.by_slot["size"], graph.comm)
        all_pairs = sum(int(size) * int(count) for size, count in zip(sizes, vertices, strict=True))
    sketched = run(graph, Radius(sketches=sketches, seed=seed, all_pairs=all_pairs), start=wholes, **options)
    sketched.estimates = {"radius": "a lower bound", "effective_radius": "an estimate"}
    return with_far_searches(sketched, components, seed)


def is_exact(graph: "Graph", sketches: int) -> bool:
    """Tell whether every vertex can have a bit of its own in the sketches, so that nothing is estimated."""
    from bulkstep.vertex_programs.sketches import BITS

    return graph.num_vertices <= BITS * sketches
