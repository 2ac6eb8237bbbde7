"""Joins, sorts and long results within a budget, in the miniature of test_spilling.py."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from memory.test_spilling import in_miniature

import bulkstep
from bulkstep.memory.sizes import parse_size
from bulkstep.memory.sizing import RankSize, hierarchy_bytes

VERTICES = 300
BUDGET = "1M"


def ring(memory=None):
    return bulkstep.Graph.from_edges(np.arange(VERTICES), (np.arange(VERTICES) + 1) % VERTICES, memory=memory)


def documents(rows, length):
    ids = np.random.default_rng(0).permutation(rows)
    return pa.table({"id": ids, "text": [f"{number:x<{length}}" if number % 7 else None for number in ids]})


def wide(rows):
    ids = np.arange(rows)[::-1]
    return pa.table({"id": ids} | {f"times {factor}": ids * factor for factor in range(20)})


def enough_for(refusal):
    return str(refusal.value).partition("Give memory='")[2].partition("'")[0]


def compare_joins(folder):
    with in_miniature(), patch("bulkstep.io.formats.typed.BATCH_ROWS", 1000):
        for table in (Path(folder, "all.csv"), Path(folder, "all.parquet"), documents(20_000, 200)):
            joined = bulkstep.degree(ring(BUDGET)).join(table).to_arrow()
            assert joined == bulkstep.degree(ring()).join(table).to_arrow()
            assert joined["text"][8].as_py() == "8".ljust(200, "x") and not joined["text"][7].is_valid
        joined = bulkstep.degree(ring(BUDGET)).join(Path(folder, "wide.parquet")).to_arrow()
        assert joined.columns[-20:] == wide(VERTICES).sort_by("id").columns[1:]


@pytest.mark.parametrize("ranks", [1, 3])
def test_only_the_rows_that_match_need_fit(tmp_path, ranks, on_ranks):
    pyarrow.csv.write_csv(documents(20_000, 200), tmp_path / "all.csv")
    pq.write_table(documents(20_000, 200), tmp_path / "all.parquet")
    pq.write_table(wide(2000), tmp_path / "wide.parquet")
    if ranks == 1:
        compare_joins(tmp_path)
    else:
        on_ranks(ranks, compare_joins, tmp_path)


def with_attributes(folder, memory):
    (folder / "edges.csv").write_text("source,target\n1,2\n")
    return bulkstep.read_graph(folder / "edges.csv", vertices=folder / "long.parquet", attributes="all", memory=memory)


QUERIES = pa.table({"query": np.arange(100), "id": np.arange(100)})
WIDE = pa.table({"id": [1]} | {f"c{column}": [0.5] for column in range(500)})
WORKS = {
    "joining .*long.parquet": lambda folder, memory: bulkstep.degree(ring(memory)).join(folder / "long.parquet"),
    "joining .*long": lambda folder, memory: bulkstep.degree(with_attributes(folder, memory)),
    "joining the joined table": lambda _, memory: bulkstep.degree(ring(memory)).join(WIDE),
    "rwr, with 300 rows .* no top,": lambda _, memory: bulkstep.rwr(ring(memory), queries=QUERIES, epsilon=0.1),
}


@pytest.mark.slow
@pytest.mark.parametrize("work", WORKS)
def test_a_table_that_cannot_fit_is_refused_with_a_figure_that_is_enough(tmp_path, work):
    pq.write_table(documents(VERTICES, 5000), tmp_path / "long.parquet")
    with in_miniature():
        with pytest.raises(bulkstep.ResourceError, match=f"{work}.* needs about") as refusal:
            WORKS[work](tmp_path, BUDGET)
        assert WORKS[work](tmp_path, enough_for(refusal)).to_arrow() == WORKS[work](tmp_path, None).to_arrow()


def test_a_sort_is_refused_where_the_best_rows_are_not():
    with in_miniature():
        result = bulkstep.rwr(ring("3M"), queries=QUERIES, epsilon=0.1).join(documents(VERTICES, 50))
        with pytest.raises(bulkstep.ResourceError, match="sorting by score needs about"):
            result.sort("score")
        assert len(result.top(5, "score")) == 5


def test_the_figure_for_communities_allows_for_all_its_levels():
    ends = np.random.default_rng(0).integers(5000, size=(2, 50_000))
    with in_miniature(), pytest.raises(bulkstep.ResourceError, match="communities, which holds") as refusal:
        bulkstep.communities(bulkstep.Graph.from_edges(*ends, memory=BUDGET))
    assert parse_size(enough_for(refusal)) > hierarchy_bytes(RankSize(5000, 0, 100_000), 1)
