"""Paths, lists of vertices, queries, and what the fast path loads."""

import sys

import pyarrow as pa
import pytest
from harness import execute
from pyarrow import parquet

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.files.paths import expand
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_query, read_vertices


def test_paths(tmp_path):
    for name in ["b", "a[1]", "deep/c", "_SUCCESS", ".crc", "_logs/d", "b:info"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    data = [tmp_path / name for name in ["a[1]", "b", "deep/c"]]
    assert expand([tmp_path]) == expand([f"{tmp_path}/*"]) == expand([f"{tmp_path}/**"]) == data
    assert expand([tmp_path / "a[1]", tmp_path / "_SUCCESS"]) == [data[0], tmp_path / "_SUCCESS"]
    (tmp_path / "deep" / "up").symlink_to(tmp_path)
    assert expand([tmp_path]) == data
    for nothing in [f"{tmp_path}/x*", tmp_path / "x", ""]:
        with pytest.raises(InputError, match="no such file"):
            expand([nothing])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("# c\n3\n\n1\n", [3, 1]),
        ("p\nq", ["p", "q"]),
        ("New York\nBoston\n", ["New York", "Boston"]),
        ("Name\nNew York\nSan Jose\n", ["New York", "San Jose"]),
        ('"Lee, A."\n"Roe, B."\n', ["Lee, A.", "Roe, B."]),
        ("Label,Id\nx,p\n,q\n", ["p", "q"]),
        ("user\n1\n2\n", [1, 2]),
        ("1 red\n2 blue\n", [1, 2]),
        ("id\n", []),
        ("first_name,name,unique_id\nAnn,,p\nBo,Bo C,q\n", ["p", "q"]),
        ("name;Record ID\nAnn;p\n", ["p"]),
    ],
)
def test_vertices(tmp_path, text, names):
    (tmp_path / "v").write_text(text)
    batches = read_vertices([tmp_path / "v"], ReadOptions(delimiter=";", columns=("a", "b"), weighted=True), Comm())
    assert [name for batch in batches for name in batch.names.tolist()] == names


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("6\t1\n3\tv2\n007\n", {"6": 1, "3": 2, "007": 1}),
        ("6\n3\n", {"6": 1, "3": 1}),
        ("p v2\nq 1\n", {"p": 2, "q": 1}),
        ("p\nq 0.5\n", {"p": 1, "q": 0.5}),
        ("New York\nSan Jose\n", {"New York": 1, "San Jose": 1}),
        ("weight;id\n0,5;p\n", {"p": 0.5}),
        ("id\np\n", {"p": 1}),
        ("id,score\np,3\n", {"p": 1}),
        ("id,note\np,a hit\nq,\n", {"p": 1, "q": 1}),
        ("gene,id,fold\nx,p,-3\n", {"p": 1}),
        ("", {}),
    ],
)
def test_queries(tmp_path, text, query):
    (tmp_path / "q").write_text(text)
    names, weights = read_query(tmp_path / "q", ReadOptions())
    assert dict(zip(names.to_pylist(), weights, strict=True)) == query


@pytest.mark.parametrize("weight", ["-1", "nan", "x"])
def test_a_bad_query_weight(tmp_path, weight):
    (tmp_path / "q").write_text(f"p 1\nq {weight}\n")
    with pytest.raises(InputError, match="line 2"):
        read_query(tmp_path / "q", ReadOptions(negative_weights=True))


def test_vertices_and_queries_from_parquet(tmp_path):
    parquet.write_table(pa.table({"vertex": [4, 5]}), tmp_path / "v")
    assert [batch.names.tolist() for batch in read_vertices([tmp_path / "v"], ReadOptions(), Comm())] == [[4, 5]]
    assert [column.tolist() for column in read_query(tmp_path / "v", ReadOptions())] == [["4", "5"], [1, 1]]


@pytest.mark.parametrize(
    ("table", "weight"),
    [({"id": ["p"], "note": ["x"]}, 1), ({"id": ["p"], "n": [3]}, 1), ({"id": ["p"], "weight": [3]}, 3)],
)
def test_the_weights_of_a_parquet_query(tmp_path, table, weight):
    parquet.write_table(pa.table(table), tmp_path / "q")
    assert [column.tolist() for column in read_query(tmp_path / "q", ReadOptions())] == [["p"], [weight]]


@pytest.mark.parametrize("name", ["v.csv", "v.parquet"])
def test_the_column_of_vertices_can_be_named(tmp_path, name):
    def names(column):
        (batch,) = read_vertices([tmp_path / name], ReadOptions(vertex_column=column), Comm())
        return batch.names.tolist()

    (tmp_path / "v.csv").write_text("name,account\nAnn,p\n")
    parquet.write_table(pa.table({"name": ["Ann"], "account": ["p"]}), tmp_path / "v.parquet")
    assert (names(None), names("Account"), names("2")) == (["Ann"], ["p"], ["p"])
    with pytest.raises(InputError, match="no column 'x' for --vertex-column; the columns are 'name', 'account'"):
        names("x")


@pytest.mark.slow
def test_integers_load_nothing_heavy_and_text_does_not_load_pandas(tmp_path):
    (tmp_path / "integers").write_text("# c\nfrom,to,when\r\n1,2,noon\r\n\r\n")
    (tmp_path / "text").write_text("from;to;weight\n# c\np;q;0,5\n")
    script = """if True:
        import sys
        import bulkstep.io.files.paths
        assert "numpy" not in sys.modules
        from bulkstep.io.reading import Comm, ReadOptions, ReadReport, read_edges
        assert list(read_edges(["integers"], ReadOptions(), Comm(), ReadReport()))
        assert not {"pyarrow.compute", "pyarrow.parquet", "pandas", "openpyxl"} & sys.modules.keys()
        assert list(read_edges(["text"], ReadOptions(weighted=True), Comm(), ReadReport()))
        assert "pandas" not in sys.modules
    """
    finished = execute([sys.executable, "-c", script], cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
