"""Katz centrality."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import algorithm
from bulkstep.api.parameters import Option, Rule, RunKeywords, SpectralEpsilon, for_stage
from bulkstep.api.start_option import Start, read_start
from bulkstep.defaults import SPECTRAL_EPSILON
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

_USUAL_ALPHA = 0.1
_NEAREST_TO_LIMIT = 1 - 1e-8  # The limit itself is known no better.
_ALPHA = Option(
    "What each further edge leaves of a walk's worth.",
    Rule(lambda value: 0 < value < math.inf, "above 0, and finite"),
    shown_default=f"{_USUAL_ALPHA}, or half the most that converges if that is less",
)


@algorithm(
    columns={"katz": "the walks that end at the vertex, of which the longer count less"},
    example="citations.csv --top 20",
    weighs=True,
    prepare=read_start,
)
def katz(
    graph: "Graph",
    *,
    alpha: Annotated[float | None, _ALPHA] = None,
    epsilon: SpectralEpsilon = SPECTRAL_EPSILON,
    start: Start = None,
    **options: Unpack[RunKeywords],
) -> "Result":
    """Katz centrality, which also suits a directed graph with few cycles or none.

    The squares of the scores add up to 1. `alpha` must be below 1 over the graph's largest eigenvalue. `start` is an
    earlier result, or a table or file with the columns `vertex` and `katz`.
    """
    from bulkstep.api.result import after
    from bulkstep.api.running import run
    from bulkstep.api.spectrum import first_scores, scaled
    from bulkstep.api.weights import check_weights
    from bulkstep.vertex_programs.katz import LARGEST_SCORE, Katz

    check_weights(graph)
    first = None if start is None else first_scores(graph, start, "katz")
    limit, runs = _limit(graph, 2 * _USUAL_ALPHA if alpha is None else float(alpha), options)
    alpha = min(_USUAL_ALPHA, limit / 2) if alpha is None else float(alpha)
    with graph.comm.agreed():
        if alpha >= limit * _NEAREST_TO_LIMIT:
            raise InputError(
                f"--alpha must be below {limit:.6g}, which is 1 over this graph's largest eigenvalue, not {alpha:g}"
            )
    found = run(graph, Katz(alpha=alpha, epsilon=epsilon), start=first, **options)
    with graph.comm.agreed():
        if found.by_slot["score"].max(initial=0) > LARGEST_SCORE:
            raise InputError(f"the walks count more than a float can hold: give --alpha a value below {alpha:g}")
    return replace(after(runs, found), by_slot={"katz": scaled(found.by_slot["score"], graph, power=2)})


def _limit(graph: "Graph", enough: float, options: RunKeywords) -> tuple[float, list["Result"]]:
    """Return the least alpha that diverges, or infinity if it is surely above `enough`; and the runs that found it."""
    from bulkstep.api.running import run
    from bulkstep.api.spectrum import first_scores, leading_eigenvector
    from bulkstep.vertex_programs.katz import WalksFade

    walks = run(graph, WalksFade(alpha=enough), **for_stage(options, "walks"))
    if walks.summary["have_faded"]:
        return math.inf, [walks]
    stage = for_stage(options, "eigenvalue")
    leading = leading_eigenvector(graph, first_scores(graph), SPECTRAL_EPSILON, stage, needs_scores=False)
    eigenvalue = leading.summary["eigenvalue"]
    return 1 / eigenvalue if eigenvalue else math.inf, [walks, leading]
