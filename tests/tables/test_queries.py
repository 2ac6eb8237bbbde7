"""Many random walks at once. A linear solve gives the answers."""

import numpy as np
import pytest

import bulkstep
from bulkstep.api.rwr.batches import BATCH_QUERIES

COUNT = 30
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.random((COUNT, COUNT)) * (RANDOM.random((COUNT, COUNT)) < 0.3) * (np.arange(COUNT) > 0)[:, None]
QUERIES = {
    f"set {number:02}": {int(vertex): RANDOM.random() for vertex in RANDOM.choice(COUNT, 3)}
    for number in range(2 * BATCH_QUERIES + 3)
}


def weighted_graph():
    return bulkstep.Graph.from_edges(*WEIGHTS.nonzero(), WEIGHTS[WEIGHTS > 0])


def solved(query):
    restart = np.zeros(COUNT)
    restart[list(query)] = list(query.values())
    steps = WEIGHTS / np.maximum(WEIGHTS.sum(axis=1, keepdims=True), 1e-300)
    visits = np.linalg.solve(np.eye(COUNT) - 0.85 * steps.T, restart)
    return visits / visits.sum()


def nearest(top, exclude_query):
    for name, query in QUERIES.items():
        scores = solved(query)
        vertices = [v for v in np.argsort(-scores).tolist() if not (exclude_query and v in query)]
        yield from ((name, vertex, pytest.approx(scores[vertex], abs=1e-7)) for vertex in vertices[:top])


def rows_of(result):
    return [tuple(row.values()) for row in result.to_arrow().to_pylist()]


def check_batches():
    graph = weighted_graph()
    wide = bulkstep.rwr(graph, queries=QUERIES).to_arrow()
    assert wide.column_names == ["vertex", *QUERIES]
    assert all(wide[name].to_pylist() == pytest.approx(solved(query), abs=1e-7) for name, query in QUERIES.items())
    long = bulkstep.rwr(graph, queries=QUERIES, top=4, exclude_query=True)
    assert rows_of(long) == list(nearest(4, exclude_query=True)) and long.summary["queries"] == len(QUERIES)


@pytest.mark.slow
def test_on_one_rank():
    check_batches()


def test_on_three_ranks(on_ranks):
    on_ranks(3, check_batches)


def test_a_lone_query_can_be_left_out_of_its_result():
    result = bulkstep.rwr(weighted_graph(), [3, 4], exclude_query=True)
    assert result.to_arrow()["vertex"].to_pylist() == [vertex for vertex in range(COUNT) if vertex not in (3, 4)]
    best = [vertex for vertex in np.argsort(-solved({3: 1, 4: 1})) if vertex not in (3, 4)]
    assert result.top(5)["vertex"].to_pylist() == best[:5]


def test_each_batch_has_its_own_checkpoints(tmp_path):
    graph = weighted_graph()
    with pytest.raises(bulkstep.UnfinishedError, match="queries 1 to 16 of 35"):
        bulkstep.rwr(graph, queries=QUERIES, top=2, checkpoint=tmp_path, max_supersteps=3)
    resumed = bulkstep.rwr(graph, queries=QUERIES, top=2, checkpoint=tmp_path, resume=True)
    assert rows_of(resumed) == list(nearest(2, exclude_query=False))
