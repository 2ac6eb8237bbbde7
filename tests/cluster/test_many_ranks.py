"""Every built-in algorithm on far more ranks than there are cores, against one rank."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cluster.jobs import long

import bulkstep
from bulkstep.api.catalog import catalog

OPTIONS = {
    "pagerank": [{"iterations": 10}],
    "rwr": [{"query": [0, 7], "epsilon": 1e-3}],
    "bfs": [{"source": 0, "paths": True}],
    "sssp": [{"source": 0, "paths": True}],
    "components": [{}, {"strong": True}, {"method": "propagate"}],
    "walks": [{"count": 2, "length": 5, "q": 30}],
    "communities": [{}, {"method": "propagate"}],
}


def answer_all(folder):
    random = np.random.default_rng(0)
    sources, targets = (400 * random.random((2, 1200)) ** 2).astype(np.int64)
    graph = bulkstep.Graph.from_edges(sources, targets, random.integers(1, 9, 1200), vertices=np.arange(410))
    for name in catalog():
        for number, options in enumerate(OPTIONS.get(name, [{}])):
            getattr(bulkstep, name)(graph, **options).write(Path(folder, f"{name}-{number}.parquet"))
    records = pa.table({"id": sources[:300], "key": targets[:300]})
    bulkstep.link(records, id="id", on="key").write(Path(folder, "link.parquet"))


@long
def test_every_built_in_gives_its_usual_answer_on_64_ranks(tmp_path, on_ranks):
    one, many = tmp_path / "one", tmp_path / "many"
    one.mkdir()
    many.mkdir()
    answer_all(one)
    on_ranks(64, answer_all, many, timeout=3600)
    check_same_answers(one, many)


def check_same_answers(one, many):
    assert len(list(one.iterdir())) > len(catalog())
    for file in one.iterdir():
        expected, found = pq.read_table(file), pq.read_table(many / file.name)
        assert found.schema == expected.schema, file.name
        for field in expected.schema:
            if pa.types.is_floating(field.type):  # A null becomes NaN, which must be in the same place.
                np.testing.assert_allclose(found[field.name], expected[field.name], 1e-9, 1e-10, err_msg=file.name)
            elif field.name == "embedding":
                np.testing.assert_allclose(*(table["embedding"].to_pylist() for table in (found, expected)), atol=1e-5)
            else:
                assert found[field.name].equals(expected[field.name]), (file.name, field.name)
