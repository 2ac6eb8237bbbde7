"""Harmonic centrality."""

from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Lengths, RunKeywords, Samples, Seed
from bulkstep.defaults import SAMPLES, SEED

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={"harmonic": "the sum of 1/distance from every other vertex that reaches this one"},
    example="links.csv --top 20",
)
def harmonic(
    graph: "Graph",
    *,
    lengths: Lengths = False,
    samples: Samples = SAMPLES,
    seed: Seed = SEED,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Harmonic centrality: how near each vertex is to all the others, by hops or by lengths.

    It is exact in each component that has no more vertices than `samples`, and otherwise an estimate.
    """
    from bulkstep.api.sampling import from_samples
    from bulkstep.api.weights import check_lengths
    from bulkstep.vertex_programs.harmonic import Harmonic, HarmonicByLengths

    if lengths:
        check_lengths(graph, "harmonic by lengths", otherwise="leave out lengths")
    program = HarmonicByLengths if lengths else Harmonic
    return from_samples(graph, lambda sample: sample.run(program), int(samples), int(samples), int(seed), options)
