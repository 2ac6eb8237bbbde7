"""What a file says of itself: the types of its columns, its index, its symmetry and its sheets."""

import io
import json
import zipfile
from datetime import date
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

PQR = [["p", "q"], ["q", "r"]]
NUMBERS = [["1", "2"], ["2", "3"]]


def test_a_rounded_id_is_a_bad_row_in_every_kind_of_table(read_file):
    assert read_file("from,to\n1,2\n9.9E+11,2\n2,3\n", skip_bad_rows=True)["edges"] == NUMBERS
    assert read_file("from,to\n1,2\n9.9E+11,2\n2,3\n", missing="9.9E+11")["edges"] == NUMBERS
    assert "line 2: the id 9.9E+11 may have been" in read_file("1 2 3\n2 9.9E+11\n", format="adjacency")["error"]
    assert "line 3: the id 9.9E+11 may have been" in read_file(",a,b\np,1,0\n9.9E+11,0,1\n", format="matrix")["error"]


def as_parquet(table):
    file = io.BytesIO()
    parquet.write_table(pa.table(table), file)
    return file.getvalue()


def test_typed_ids_and_weights(read_file):
    table = as_parquet({"src": pa.array([0, 2**63], pa.decimal128(38, 9)), "dst": [1.0, None]})
    result = read_file(table, missing="")
    assert (result["edges"], result["vertices"]) == ([["0", "1"]], ["0", "1", str(2**63)])
    for content in as_parquet({"src": [1], "dst": [2], "t": [2**53 + 1]}), f"1 2 {2**53 + 1}\n":
        assert "--edge-columns" in read_file(content, weighted=True)["error"]
    assert read_file("1 2 1e30\n", weighted=True)["edges"] == [["1", "2", 1e30]]


@pytest.mark.parametrize("kind", [pa.list_(pa.string()), pa.large_list(pa.string())])
def test_a_list_makes_an_edge_for_each_item(read_file, kind):
    needs = [["q", "r"], [], None, ["r"]]
    table = {"name": list("pzyq"), "needs": needs, "weight": [2, None, None, 3]}
    records = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    stored = as_parquet(table | {"needs": pa.array(needs, kind)})
    for content in stored, json.dumps(records), "\n".join(map(json.dumps, records)):
        result = read_file(content, weighted=True)
        assert (result["edges"], result["vertices"]) == ([["p", "q", 2], ["p", "r", 2], ["q", "r", 3]], list("pqryz"))
        assert read_file(content, columns=("needs", "name"), where="name=q")["edges"] == [["r", "q"]]
    assert "row 2: an id is missing" in read_file(as_parquet({"a": [1, 2], "b": [[2, 3], [None]]}))["error"]
    later = {"name": ["ab", "cd"], "title": ["A b", "C d"], "needs": [["ef"], ["gh"]]}
    assert "--columns FROM,TO" in read_file(as_parquet(later))["error"]


def test_a_decimal_weight_is_the_float_that_its_digits_spell(read_file):
    digits = [f"0.{n}" for n in range(10, 100)]
    weights = pa.array(map(Decimal, digits), pa.decimal128(7, 6))
    edges = read_file(as_parquet({"u": digits, "v": digits, "weight": weights}), weighted=True)["edges"]
    assert [weight for *_, weight in edges] == list(map(float, digits))


def test_no_column_is_guessed_to_be_the_weight(read_file):
    message = read_file("score,probability,id_l,id_r,key\n9.9,0.9,1,2,0\n", weighted=True)["error"]
    assert message.endswith("The numbers are in 'score', 'probability', 'key'. Name the weights with --weight COLUMN")
    assert "would leave no row" in read_file("from,to,w\np,q,high\n", weighted=True, skip_bad_rows=True)["error"]


def test_a_name_does_not_hide_the_data(read_file):
    assert read_file(as_parquet({"src": [1, 2], "dst": [2, 3]}), "g.parquet.snappy")["edges"] == NUMBERS
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in "citation_edges.csv", "papers.csv", "LICENSE.txt", "CITATION.cff":
            archive.writestr(name, "1,2\n")
    assert "it holds citation_edges.csv, papers.csv. Name one" in read_file(packed.getvalue(), "g.zip")["error"]
    assert "g.zip::citation_edges.csv" in read_file(packed.getvalue(), "g.zip")["error"]
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("edge_labels.csv", "1,2\n")
    assert "g.zip::MEMBER" in read_file(packed.getvalue(), "g.zip")["error"]


def test_the_index_of_a_data_frame(read_file):
    frame = pd.DataFrame({"payer": ["p", "q"], "payee": ["q", "r"], "n": [5, 7]}, index=[3, 1])
    assert read_file(frame[["payer", "payee"]].to_parquet())["edges"] == PQR
    assert read_file(frame.set_index("payer")[["payee"]].to_parquet())["edges"] == PQR
    assert read_file(frame.set_index(["payer", "payee"]).to_parquet())["edges"] == PQR
    assert read_file(frame.to_csv(), weighted=True)["edges"] == [["p", "q", 5], ["q", "r", 7]]
    assert "--columns payer,payee" in read_file(frame.rename_axis("row").to_parquet())["error"]


@pytest.mark.parametrize(
    "content",
    [
        "Source,Target,Type\n1,2,Undirected\n",
        "# Undirected graph: g.txt\n1\t2\n",
        "p td 2 1\n1 2\n",
        "% sym\n1 2\n",
        "from_node_id,to_node_id,directed\n1,2,0\n",
        as_parquet({"u": [1], "v": [2], "directed": [False]}),
    ],
)
def test_a_declared_symmetry_is_obeyed_unless_overruled(read_file, content):
    for directed in False, True:
        result = read_file(content, directed=directed)
        assert (result["undirected"], result["edges"]) == (not directed, [["1", "2"]])


def test_what_else_files_declare(read_file):
    assert read_file("% sym positive\n1 2\n2 1\n")["edges"] == [["1", "2"]] * 2
    assert read_file("p min 2 1\nn 1 4\na 1 2 0 9 7\n", weighted=True)["edges"] == [["1", "2", 7]]
    assert read_file("4\n1\n0 1\n")["vertices"] == list("0123")
    assert read_file(",p,q,z\np,0,2,0\nq,0,0,0\nz,0,0,0\n", weighted=True)["vertices"] == list("pqz")


def test_sif(read_file):
    result = read_file("z\np pp q r\n", "g.sif")
    assert (result["edges"], result["vertices"]) == ([["p", "q"], ["p", "r"]], list("pqrz"))
    assert read_file("p a\tis in\tq\n", "g.sif")["edges"] == [["p a", "q"]]
    assert read_file("p pp q\nq pd r\n", "g.sif", where="2=pd")["edges"] == [["q", "r"]]


@pytest.mark.slow
def test_sif_whose_first_tab_comes_late(read_file):
    assert "line 3001: the first rows have no tab" in read_file("alone\n" * 3000 + "p a\tpp\tq\n", "g.sif")["error"]


def test_sheets(read_file):
    def saved(**sheets):
        workbook, file = openpyxl.Workbook(), io.BytesIO()
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        workbook.save(file)
        return file.getvalue()

    book = saved(Nodes=[("id", "label"), ("p", "x")], Edges=[("from", "to"), *PQR], Old=[(1, 2), (2, 3)])
    assert read_file(book, "g.xlsx")["edges"] == PQR
    assert read_file(book, "g.xlsx", sheet="old")["edges"] == read_file(book, "g.xlsx", sheet=4)["edges"] == NUMBERS
    assert "'Nodes', 'Edges', 'Old'" in read_file(book, "g.xlsx", sheet="New")["error"]
    dated = saved(S=[("from", "to", "day"), ("p_x000D_", "q", date(2020, 1, 5)), ("q", "r", date(2020, 1, 6))])
    assert read_file(dated, "g.xlsx", where="day<=2020-01-05")["edges"] == [["p\r", "q"]]
    assert "--sheet" in read_file("1 2\n", sheet="Old")["error"]
    assert "line 2: the row holds only errors" in read_file(saved(S=[(1, 2), ("#N/A", "#REF!")]), "g.xlsx")["error"]
    assert "line 2: its formulas" in read_file(saved(S=[(1, 2), ("=A1", "=B1")]), "g.xlsx")["error"]
    assert read_file(saved(S=[(None, "p", "q", "r"), ("p", None, 1), ("q", 0, 0, 1), ("r",)]), "g.xlsx")["edges"] == PQR
