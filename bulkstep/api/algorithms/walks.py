"""Random walks, such as DeepWalk and node2vec learn from."""

from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, Rule, RunKeywords, Seed, whole_number
from bulkstep.defaults import SEED

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

_MOST = 1_000_000
_BIAS = Rule(lambda value: 1e-100 <= value <= 1e100, "from 1e-100 to 1e100")


@algorithm(
    columns={
        "vertex": "your own id of the walk's first vertex",
        "walk": "which of the vertex's walks this is, from 0",
        "path": "the ids along the walk, starting with the vertex",
    },
    example="follows.csv --undirected --count 5 --length 40 --q 0.5 -o walks.parquet",
    best={"walk": "smallest"},
    own_rows=True,
    weighs=True,
)
def walks(
    graph: "Graph",
    *,
    count: Annotated[int, Option("The walks from each vertex.", whole_number(1, _MOST), "N")] = 10,
    length: Annotated[int, Option("The vertices on a walk, with its first.", whole_number(1, _MOST), "N")] = 80,
    p: Annotated[float, Option("Divide the chance of stepping straight back by this.", _BIAS)] = 1.0,
    q: Annotated[float, Option("Divide the chance of moving away from the vertex before by this.", _BIAS)] = 1.0,
    seed: Seed = SEED,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Random walks from every vertex, for DeepWalk and node2vec.

    A walk follows out-edges, by their weights if the graph has any, and ends early at a vertex with no way out.
    """
    from bulkstep.api.random_walks import RandomWalking
    from bulkstep.api.weights import check_weights

    check_weights(graph, tiny_is_fine=True)
    return RandomWalking(graph, int(count), int(length), float(p), float(q), int(seed), options).result()
