"""Embeddings by FastRP."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

from bulkstep.api.catalog import Keywords, Setting, algorithm
from bulkstep.api.parameters import SEED_OPTION, Condition, Option, Rule, RunKeywords, items_of, whole_number
from bulkstep.defaults import SEED
from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.api.result import Result

DIMENSIONS = 128
MOST_DIMENSIONS = 16384
HOP_WEIGHTS = "1,1,1"
_LARGEST_TOTAL = 1e15  # The edges' weights are scaled to this, which leaves a float32 room on both sides.
_VECTOR_COPIES = 4  # the state, the inbox, the outbox and the result


def _numbers(given: Sequence[float] | str) -> list[float]:
    return list(map(float, items_of(given)))


_DIMENSIONS = Option(
    "The length of the vectors.",
    whole_number(1, MOST_DIMENSIONS),
    metavar="N",
    shown_default=f"{DIMENSIONS}, or the number of features",
)
_HOP_WEIGHTS = Option(
    "How much the vertices count that are one hop away, two hops, and so on.",
    Rule(lambda given: set(map(math.isfinite, _numbers(given))) == {True}, "numbers, as in 0,1,1"),
    metavar="A,B,C",
    typed=str,
)
_SELF_WEIGHT = Option("How much the vertex's own vector counts.", Rule(math.isfinite, "a finite number"))
_FEATURES = Option(
    "A table of ids and numbers, which are spread in place of random vectors.",
    metavar="TABLE",
    typed=str,
    file="read later",
)
_WITH_FEATURES = Condition(lambda keywords: keywords["features"] is not None, "--features")
_FEATURE_COLUMNS = Option(
    "The columns of --features to use. Default: all.", metavar="A,B", typed=str, only_for=_WITH_FEATURES
)
_FEATURE_ID = Option("The column of ids in --features.", metavar="COLUMN", only_for=_WITH_FEATURES)
_DRAWING = Condition(
    lambda keywords: keywords["features"] is None or keywords["dimensions"] is not None,
    "random vectors, or --features with --dimensions",
)


def _check(keywords: Keywords) -> None:
    if not any([keywords["self_weight"], *_numbers(keywords["hop_weights"])]):
        raise InputError("--hop-weights must not all be 0")


def _prepare(keywords: Keywords, setting: Setting) -> Keywords:
    return keywords | {"encoding": setting.encoding}


@algorithm(
    columns={"embedding": "a vector of length 1; those of vertices with similar surroundings point the same way"},
    example="follows.csv --dimensions 256 -o vectors.parquet",
    weighs=True,
    check=_check,
    prepare=_prepare,
)
def embed(
    graph: "Graph",
    *,
    dimensions: Annotated[int | None, _DIMENSIONS] = None,
    hop_weights: Annotated[Sequence[float] | str, _HOP_WEIGHTS] = HOP_WEIGHTS,
    self_weight: Annotated[float, _SELF_WEIGHT] = 0.0,
    features: Annotated[object, _FEATURES] = None,
    feature_columns: Annotated[Sequence[str] | str | None, _FEATURE_COLUMNS] = None,
    feature_id: Annotated[str | None, _FEATURE_ID] = None,
    seed: Annotated[int, replace(SEED_OPTION, only_for=_DRAWING)] = SEED,
    encoding: str | None = None,
    **options: Unpack[RunKeywords],
) -> "Result":
    """A vector for each vertex, by FastRP, ignoring direction.

    `features` is a table with numbers or vectors for each vertex. They are projected at random if `dimensions` is
    given, and is not their number.
    """
    import numpy as np

    from bulkstep.api.features import projected, read_features
    from bulkstep.api.result import Result
    from bulkstep.api.running import run
    from bulkstep.api.weights import check_weights
    from bulkstep.vertex_programs.fastrp import FastRP

    check_weights(graph)
    partition, start = graph.partition, None
    own = None
    if features is not None:
        own = read_features(features, feature_id, items_of(feature_columns or ()), encoding, graph)
    width = int(dimensions or (DIMENSIONS if own is None else own.shape[1]))
    with graph.comm.agreed():
        if width > MOST_DIMENSIONS:
            raise InputError(f"there are {width:,} features: give --dimensions {MOST_DIMENSIONS} or fewer")
    partition.make_room("embed", _VECTOR_COPIES * np.float32().nbytes * width * partition.size.vertices)
    if own is not None:
        own = partition.placement.to_slots(own if own.shape[1] == width else projected(own, width, seed))
        start = Result(graph, {"embedding": own}, [], {}, [])
    weights = np.array([self_weight, *_numbers(hop_weights)])
    heaviest = graph.comm.reduce(np.maximum, partition.total_out_weights.max(initial=0)) if graph.weighted else 0
    program = FastRP(
        dimensions=width,
        hop_weights=np.trim_zeros(weights, "b") / abs(weights).max(),
        has_features=start is not None,
        weight_scale=_LARGEST_TOTAL / float(heaviest) if heaviest else 1.0,
    )
    return run(graph, program, start=start, seed=seed, **options)
