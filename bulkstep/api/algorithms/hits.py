"""Hubs and authorities."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import RunKeywords, SpectralEpsilon
from bulkstep.defaults import SPECTRAL_EPSILON

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result


@algorithm(
    columns={
        "hub": "in proportion to the authorities that the vertex links to",
        "authority": "in proportion to the hubs that link to it",
    },
    example="links.csv --by authority --top 20",
    weighs=True,
)
def hits(graph: "Graph", *, epsilon: SpectralEpsilon = SPECTRAL_EPSILON, **options: Unpack[RunKeywords]) -> "Result":
    """Hubs and authorities (HITS).

    Each column adds up to 1. On an undirected graph they are the same.
    """
    from bulkstep.api.running import run
    from bulkstep.api.spectrum import as_start, scaled
    from bulkstep.api.weights import check_weights
    from bulkstep.vertex_programs.hits import HITS
    from bulkstep.vertex_programs.lobpcg import LOBPCG

    check_weights(graph)
    first = as_start(graph, (graph.partition.total_out_weights > 0).astype(float))
    found = run(graph, (LOBPCG if graph.undirected else HITS)(epsilon=epsilon), start=first, **options)
    scores = dict.fromkeys(("hub", "authority"), found.by_slot["score"]) if graph.undirected else found.by_slot
    columns = {name: scaled(values, graph, power=1, error=epsilon) for name, values in scores.items()}
    return replace(found, by_slot=columns, summary={name: found.summary[name] for name in ("iterations", "change")})
