"""A small file that stands for a huge table is refused before it takes the memory, and a large honest one is read."""

import gzip
import io
import json
import re
import tracemalloc
import zipfile
from contextlib import contextmanager

import openpyxl
import pytest

from bulkstep.comm.group import Comm
from bulkstep.io import limits
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel import file_set
from bulkstep.io.request import Request


@contextmanager
def at_most(size):
    """It sees what Python and NumPy allocate."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("format", ["edges", "adjacency"])
@pytest.mark.parametrize("rows_above", [0, 5000])
def test_a_row_of_a_hundred_million_fields(tmp_path, outcome, format, rows_above):
    path = tmp_path / "g.gz"
    path.write_bytes(gzip.compress(b"1,2\n" * rows_above))
    outcome([path], format=format)  # The kernels are loaded before the measuring starts.
    path.write_bytes(path.read_bytes() + gzip.compress(b"1," * 1_000_000) * 100)
    with at_most(200 << 20):
        assert outcome([path], format=format)["error"].endswith(f"line {rows_above + 1}: {limits.WIDE_ROW}")


@pytest.mark.parametrize(("row", "delimiter"), [("p^" * 200, "^"), ('"p\n",' * 200, ",")])
def test_a_wide_row_that_hides_its_fields(tmp_path, outcome, monkeypatch, row, delimiter):
    monkeypatch.setattr(limits, "ROW_SEPARATORS", 100)
    (tmp_path / "g").write_text(f"p{delimiter}q\n" * 5000 + row + "p\n")
    assert outcome([tmp_path / "g"], delimiter=delimiter)["error"].endswith(f"line 5001: {limits.WIDE_ROW}")


@pytest.mark.slow
def test_many_columns(tmp_path, outcome):
    path = tmp_path / "g.csv"
    path.write_text("".join(f"c{column}," for column in range(10_500)) + "source,target\n" + "0," * 10_500 + "1,2\n")
    assert outcome([path])["edges"] == [["1", "2"]]
    path.write_text("1," * limits.COLUMNS + "2\n")
    assert "more than the limit of 100,000 columns" in outcome([path])["error"]
    assert len(outcome([path], format="adjacency")["edges"]) == limits.COLUMNS
    path.write_text(json.dumps(dict.fromkeys(range(limits.COLUMNS + 1), 1)))
    assert "more than the limit of 100,000 columns" in outcome([path], format="jsonl")["error"]


@pytest.mark.parametrize("shape", [lambda rows: rows, lambda rows: {"nodes": [], "links": rows}])
def test_records_that_each_have_a_key_of_their_own(tmp_path, outcome, shape):
    path = tmp_path / "g.json"
    path.write_text(json.dumps(shape([{"source": row, "target": 0, f"k{row}": 1} for row in range(5000)])))
    assert re.search(r"it has 25,0.0,000 cells for 1?5,000 values", outcome([path])["error"])


def workbook(rows):
    """`rows` are the XML of its sheet's rows."""
    empty, changed = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(empty)
    with zipfile.ZipFile(empty) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(
                name,
                re.sub("<sheetData ?(/>|></sheetData>)", f"<sheetData>{rows}</sheetData>", old.read(name).decode()),
            )
    return changed.getvalue()


@pytest.mark.slow
def test_a_workbook_whose_cells_lie_far_off(tmp_path, outcome, monkeypatch):
    def read(numbers, column):
        rows = "".join(f'<row r="{n}"><c r="A{n}"><v>1</v></c><c r="{column}{n}"><v>2</v></c></row>' for n in numbers)
        (tmp_path / "g.xlsx").write_bytes(workbook(rows))
        return outcome([tmp_path / "g.xlsx"])

    assert read([1, 2, 3, 5000], "B")["edges"] == [["1", "2"]] * 4
    assert "more than the limit of 1,048,576 blank rows" in read([2_000_000_000], "B")["error"]
    monkeypatch.setattr(limits, "_FREE_CELLS", 100_000)
    assert "the limit is 200 for each" in read(range(1, 1000), "XFD")["error"]


def test_tiny_files_share_what_was_judged_of_them(tmp_path, monkeypatch):
    monkeypatch.setattr(file_set, "_FILES_A_ROUND", 7)
    for number in range(30):
        (tmp_path / f"part-{number:02}").write_text(f"{number},0\n" if number > 8 else "")
    with file_set.judged_files(tmp_path, Request(ReadOptions()), Comm()) as files:
        layouts = [file.layout for file in files.inputs]
    assert [layout.first_row for layout in layouts[9:]] == [[str(number), "0"] for number in range(9, 30)]
    assert len({id(part) for own in layouts[9:] for part in (own.dialect, own.columns, own.declared)}) == 3


def test_more_files_than_a_round_on_three_ranks(tmp_path, read_on_ranks):
    (tmp_path / "t").mkdir()
    for number in range(790):
        (tmp_path / f"t/part-{number:03}").write_text({0: "", 1: "target,source\n0,1\n"}.get(number, f"0,{number}\n"))
    (outcome,) = read_on_ranks(3, [{"paths": ["t"]}])
    assert outcome["edges"] == sorted([str(number), "0"] for number in range(1, 790))
