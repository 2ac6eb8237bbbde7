"""Each format is read back by another library than the one that wrote it."""

import csv
import gzip
import io
import json
import math
import subprocess
import sys

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkstep.comm.group import Comm
from bulkstep.errors import OutputError
from bulkstep.io.output import write_table

AWKWARD = st.text(st.sampled_from('ab,\t"\\\n\r #%=é\x01😀'), max_size=5)
ROWS = st.lists(
    st.tuples(
        st.none() | AWKWARD,
        st.none() | st.integers(-(2**63), 2**63 - 1),
        st.none() | st.floats(allow_nan=False),
        st.none() | st.booleans(),
    ),
    max_size=8,
)
SCHEMA = pa.schema({"vertex": pa.string(), "a,b": pa.int64(), "score": pa.float64(), "flag": pa.bool_()})


def table_of(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def sheet_rows(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["r.csv", "r.tsv", "r.csv.gz", "R.TSV.ZST", "r.parquet", "r/"])
@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(rows=ROWS, round_bytes=st.sampled_from([1, 60, 1 << 20]))
def test_tables_read_back_exactly(tmp_path_factory, name, rows, round_bytes):
    path = f"{tmp_path_factory.mktemp('out')}/{name}"
    comm = Comm()
    comm.round_bytes = round_bytes
    table = table_of(rows)
    write_table(table, path, comm)
    if "sv" in name.lower():
        frame = pl.read_csv(path, separator="," if "csv" in name else "\t", schema=pl.from_arrow(table).schema)
    else:
        frame = pl.read_parquet(path)
    assert frame.columns == SCHEMA.names
    assert frame.rows() == rows


def test_only_fields_that_need_quotes_have_them(capfd):
    write_table(
        pa.table({"vertex": ["007", "a b", "a,b", " a", "#a", "", None], "x": [0.1 + 0.2] + [None] * 6}), "-", Comm()
    )
    assert capfd.readouterr().out == 'vertex,x\n007,0.30000000000000004\na b,\n"a,b",\n" a",\n"#a",\n"",\n,\n'


def test_lists_are_json_in_one_cell(tmp_path):
    columns = {
        "fixed": pa.array([[0.0, 0.0], [1.5, -math.inf], None, [None, 1e-300]], pa.list_(pa.float64(), 2)),
        "names": pa.array([[], ['a"\\\n', "nan"], [], None]),
        "nested": pa.array([None, [[True], []], [None], [[False, True]]]),
    }
    table = pa.table(columns).slice(1)
    write_table(table, tmp_path / "r.csv.gz", Comm())
    rows = csv.DictReader(io.StringIO(gzip.decompress((tmp_path / "r.csv.gz").read_bytes()).decode()))
    assert [{name: json.loads(cell or "null") for name, cell in row.items()} for row in rows] == table.to_pylist()


def test_a_sheet_keeps_text_as_text_and_every_digit(tmp_path):
    rows = [
        ("=1+1", 999_999_999_999_999, 0.1 + 0.2, True),
        ("007", 10**15 + 1, math.inf, False),
        ("#N/A", -(2**63), 5e-324, None),
        (" a\n<b> ", None, None, None),
    ]
    write_table(table_of(rows), tmp_path / "r.xlsx", Comm())
    header, *cells = sheet_rows(tmp_path / "r.xlsx")
    assert [cell.value for cell in header] == SCHEMA.names
    assert [tuple(cell.value for cell in row) for row in cells] == [
        rows[0],
        ("007", "1000000000000001", "inf", False),
        ("#N/A", "-9223372036854775808", 5e-324, None),
        rows[3],
    ]
    assert {row[0].data_type for row in cells} == {"s"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", ["a\x00b", "a\rb", "_x0041_", "\uffff", "x" * 32_768])
def test_text_that_a_cell_cannot_hold_is_refused(tmp_path, text):
    with pytest.raises(OutputError, match="a cell"):
        write_table(pa.table({"vertex": ["fine", text]}), tmp_path / "r.xlsx", Comm())
    assert not list(tmp_path.iterdir())


def test_more_rows_than_a_sheet_holds_are_refused(tmp_path):
    with pytest.raises(OutputError, match="1,048,575 rows under its header, not 1,048,576"):
        write_table(pa.table({"vertex": np.arange(2**20)}), tmp_path / "r.xlsx", Comm())
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly():
    script = (
        "import pyarrow as pa; from bulkstep.comm.group import Comm; from bulkstep.io.output import write_table;"
        "write_table(pa.table({'vertex': range(300_000)}), '-', Comm())"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"vertex\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0
