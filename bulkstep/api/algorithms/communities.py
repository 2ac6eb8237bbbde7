"""Communities."""

from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from bulkstep.api.catalog import Keywords, algorithm
from bulkstep.api.parameters import Option, Rule, RunKeywords, Seed, whole_number
from bulkstep.defaults import SEED
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

_ITERATIONS = 10
_RESOLUTION = 1.0

Method = Annotated[
    Literal["leiden", "propagate"] | None,
    Option("propagate is label propagation, as LDBC Graphalytics defines it.", shown_default="leiden"),
]
Resolution = Annotated[
    float,
    Option("Above 1 gives more and smaller communities.", Rule(lambda value: 0 <= value <= 1e100, "from 0 to 1e100")),
]
Iterations = Annotated[
    int | None,
    Option(f"Rounds of label propagation, by default {_ITERATIONS}. It implies --method propagate.", whole_number(0)),
]


def _check(keywords: Keywords) -> None:
    has_iterations = keywords["iterations"] is not None
    if has_iterations and keywords["method"] == "leiden":
        raise InputError("--iterations is for --method propagate. Leiden goes on for as long as it gains")
    tunes_leiden = keywords["resolution"] != _RESOLUTION or keywords["seed"] != SEED
    if (has_iterations or keywords["method"] == "propagate") and tunes_leiden:
        raise InputError("--resolution and --seed are for Leiden, and have no meaning for label propagation")


@algorithm(
    columns={"community": "the smallest id in the vertex's community; with propagate, the id that its label came from"},
    example="friends.txt --undirected -o communities.csv",
    check=_check,
)
def communities(
    graph: "Graph",
    *,
    method: Method = None,
    resolution: Resolution = _RESOLUTION,
    seed: Seed = SEED,
    iterations: Iterations = None,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Communities by the Leiden method, ignoring direction."""
    from bulkstep.api.running import run
    from bulkstep.api.weights import check_weights
    from bulkstep.vertex_programs.communities import Communities
    from bulkstep.vertex_programs.leiden import Leiden

    if method == "propagate" or iterations is not None:
        return run(graph, Communities(iterations=_ITERATIONS if iterations is None else iterations), **options)
    check_weights(graph, tiny_is_fine=True)
    return run(graph, Leiden(resolution=resolution, seed=int(seed)), **options)
