"""The formats that declare things, and those that are not text."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
from pyarrow import parquet

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
MATRIX = "%%MatrixMarket matrix coordinate"


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_matrices_agree_with_scipy(read_file, dense, symmetry):
    matrix = np.random.default_rng(0).integers(-2, 3, (7, 7)) / 2
    matrix = {"general": matrix, "symmetric": matrix + matrix.T, "skew-symmetric": matrix - matrix.T}[symmetry]
    file = io.BytesIO()
    scipy.io.mmwrite(file, matrix if dense else scipy.sparse.coo_array(matrix), symmetry=symmetry)
    result = read_file(file.getvalue(), weighted=True, negative_weights=True)
    read = np.zeros((7, 7))
    for source, target, weight in result["edges"]:
        assert weight
        read[int(source) - 1, int(target) - 1] += weight
    assert result["undirected"] == (symmetry == "symmetric")
    assert (read == (np.tril(matrix) if result["undirected"] else matrix)).all()


def test_a_rectangular_matrix_is_bipartite(read_file):
    result = read_file(f"{MATRIX} pattern general\n%note\n1 3 1\n1 1\n")
    assert (result["edges"], result["vertices"]) == ([["1:1", "2:1"]], ["1:1", "2:1", "2:2", "2:3"])


def test_a_symmetric_matrix_read_as_bipartite_has_both_triangles(read_file):
    result = read_file(f"{MATRIX} pattern symmetric\n2 2 2\n2 1\n2 2\n", bipartite=True)
    assert result["edges"] == [["1:1", "2:2"], ["1:2", "2:1"], ["1:2", "2:2"]]


def test_metis(read_file):
    result = read_file("% c\n4 1 111 2\n9 8 7 3 5\n9 8 7\n% c\n9 8 7 1 5\n\n\n", "g.graph", weighted=True)
    assert (result["edges"], result["vertices"]) == ([["1", "3", 5], ["3", "1", 5]], list("1234"))
    assert (result["undirected"], result["rows"], result["comments"]) == (True, 4, 2)


def test_dimacs(read_file):
    result = read_file("c roads\np sp 3 1\nc\na 1 2 7\n", weighted=True)
    assert (result["edges"], result["vertices"], result["undirected"]) == ([["1", "2", 7]], list("123"), False)
    assert read_file("a 5 2 7\n", "g.gr")["vertices"] == ["2", "5"]
    assert read_file("p edge 2 1\ne 1 2\n")["undirected"]


def test_konect(read_file):
    result = read_file("% sym unweighted\n% 1 3 3\n1 2\n")
    assert (result["undirected"], result["vertices"]) == (True, list("123"))
    assert read_file("% bip positive\n% 1 1 2\n1\t1 5\n")["vertices"] == ["1:1", "2:1", "2:2"]
    assert not read_file("% asym unweighted\n1 2\n")["undirected"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("g.mtx", f"{MATRIX} pattern general\n4 4 3\n1 2\n2 3\n", "cut short"),
        ("g.mtx", f"{MATRIX} pattern general\n4 4 1\n1 2\n2 3\n", "holds 2"),
        ("g.mtx", f"{MATRIX} pattern general\n4 4 2\n1 2\n0 3\n", "line 4: the id '0'"),
        ("g.mtx", f"{MATRIX} pattern general\n4 4 1\n1 5\n", "line 3: the id '5'"),
        ("g.mtx", f"{MATRIX} pattern general\n", "ends before"),
        ("g.mtx", f"{MATRIX} pattern general\n4 4\n", "line 2: expected"),
        ("g.mtx", f"{MATRIX} pattern symmetric\n4 5 0\n", "square"),
        ("g.mtx", f"{MATRIX} odd general\n4 4 0\n", "line 1: the banner"),
        ("g.mtx", f"{MATRIX} pattern general\n{10**12} {10**12} 0\n", "limit"),
        ("g.graph", "2 1\n2\n3\n", "line 3: the id '3'"),
        ("g.graph", "2 1\n2\n1\n1\n", "line 4: there are more lines"),
        ("g.graph", "3 2\n2\n1 3\n", "declares 2 edges"),
        ("g.graph", "2 1 1\n2 5\n1\n", "line 3: a weight"),
        ("g.gr", "p sp 2 2\na 1 2 1\nx 2 1 1\n", "line 3"),
        ("g.gr", "p sp 2 2\na 1 2 1\n", "cut short"),
        ("g.parquet", "1 2\n", "damaged"),
        ("g.xlsx", "1 2\n", "workbook"),
    ],
)
def test_refused(read_file, name, content, words):
    message = read_file(content, name)["error"]
    assert name in message and words in message, message


def test_kinds_of_graph_are_not_mixed_silently(tmp_path, outcome):
    files = {"sym": "% sym unweighted\n1 2\n", "bip": "% bip unweighted\n1 2\n", "plain": "3 4\n", "empty": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "--undirected" in outcome([tmp_path / "sym", tmp_path / "plain"])["error"]
    assert "--bipartite" in outcome([tmp_path / "bip", tmp_path / "plain"])["error"]
    assert len(outcome([tmp_path / "sym", tmp_path / "plain"], undirected=True)["edges"]) == 2
    assert outcome([tmp_path / "sym", tmp_path / "empty"])["undirected"]


def test_a_header_beside_the_edges_makes_them_bipartite(tmp_path, outcome):
    (tmp_path / "f.out").write_text("1 1 5\n")
    for comment, edge in [("", ["1", "1"]), ("% bipartite\n", ["1:1", "2:1"])]:
        (tmp_path / "f.out:info").write_text(f"{MATRIX} integer general\n{comment}1 1 1\n")
        assert outcome([tmp_path])["edges"] == [edge]


@pytest.mark.parametrize("row", ["1 2 3,5", "1 2 a,b", "1 2 3;5", "1 2 4 3,5", "1\t2\t3 5,1"])
def test_a_header_beside_the_edges_rules_out_commas_and_semicolons(tmp_path, outcome, row):
    (tmp_path / "f.out").write_text(f"{row}\n")
    (tmp_path / "f.out:info").write_text(f"{MATRIX} integer general\n2 2 1\n")
    assert outcome([tmp_path])["edges"] == [["1", "2"]]


def test_parquet_blames_a_row(read_file):
    file = io.BytesIO()
    parquet.write_table(pa.table({"dst": [1, 2, 3, None], "src": list("abcd")}), file, row_group_size=3)
    assert "row 4: an id is missing" in read_file(file.getvalue())["error"]
    result = read_file(file.getvalue(), skip_bad_rows=True)
    assert (result["edges"], result["skipped_rows"]) == ([["a", "1"], ["b", "2"], ["c", "3"]], 1)


def test_excel(read_file):
    def saved(*rows):
        workbook, file = openpyxl.Workbook(), io.BytesIO()
        workbook.active.append(["A cover sheet"])
        sheet = workbook.create_sheet("Links")
        for row in (["All links"], [], [None, "Target", "Source", "Weight"], *rows):
            sheet.append(row)
        workbook.save(file)
        return file.getvalue()

    result = read_file(saved([None, "007", 7.0, 0.5], [None, "a,b", "é", 2]), "g.xlsx", weighted=True)
    assert result["edges"] == [["7", "007", 0.5], ["é", "a,b", 2]]
    assert "'Links'" in result["descriptions"][0]
    assert "line 5" in read_file(saved([None, 1, 2], [None, "#N/A", 2]), "g.xlsx")["error"]


# Vertices, and edges as listed.
PUBLIC_FILES = {
    "real/ca-GrQc.txt": (5242, 28980),
    "real/wiki-Vote.txt": (7115, 103689),
    "real/soc-sign-bitcoinotc.csv.gz": (5881, 35592),
    "real/wikispeedia-links.tsv": (4589, 119879),
    "real/out.opsahl-powergrid": (4941, 6594),
    "real/rome99-arcs.gr": (3353, 8870),
    "formats/karate.mtx": (34, 78),
    "formats/GD01_b.mtx": (18, 37),
    "formats/Ragusa16.mtx": (24, 81),
    "formats/LFAT5.mtx": (14, 30),
    "formats/west0067.mtx": (67, 294),
    "formats/lp_afiro.mtx": (27 + 51, 102),
    "formats/cover.mtx": (7, 12),
    "formats/full_symmetric.mtx": (4, 10),
    "formats/graphchi-itemcf.unittest.graph": (5 + 6, 15),
    "formats/out.dolphins": (62, 159),
    "formats/out.moreno_lesmis_lesmis": (77, 254),
    "formats/p2p-Gnutella08.txt": (6301, 20777),
    "formats/got-edges.csv": (107, 352),
    "formats/crisis-edges.csv": (96, 273),
    "formats/lesmis.graph": (77, 2 * 254),
    "formats/tiny_03.graph": (7, 2 * 11),
    "formats/hep-th.graph": (8361, 2 * 15751),
    "formats/gapbs-4.gr": (14, 256),
    "formats/rome99-filtered.gr": (3353, 4444),
    "formats/networkx-test.adjlist": (100, 70),
    "formats/catepillar_star.edge": (16, 14),
}


@pytest.mark.skipif(not DATA.is_dir(), reason="the public data is not beside the repository")
@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_public_files(outcome, name):
    result = outcome([DATA / name], block=1 << 16)
    assert (len(result["vertices"]), len(result["edges"])) == PUBLIC_FILES[name]
