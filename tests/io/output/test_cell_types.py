"""The types that a user's own columns may have, in the formats that have only cells."""

import datetime
import uuid
from decimal import Decimal

import openpyxl
import pyarrow as pa
from harness import read_csv

from bulkstep.comm.group import Comm
from bulkstep.io.output import write_table

CELLS = {  # a value, its type, and its text
    "day": (datetime.date(2020, 2, 29), pa.date32(), "2020-02-29"),
    "moment": (1, pa.timestamp("ns", "UTC"), "1970-01-01 00:00:00.000000001Z"),
    "price": (Decimal("1.50"), pa.decimal128(5, 2), "1.50"),
    "long": (Decimal("12345678901234567.8"), pa.decimal128(20, 1), "12345678901234567.8"),
    "record": ({"a": "é", "b": [1]}, None, '{"a": "é", "b": [1]}'),
    "map": ([("k", 1)], pa.map_(pa.string(), pa.int8()), '[["k", 1]]'),
    "days": ([datetime.date(2020, 2, 29)], None, '["2020-02-29"]'),
    "text": (b"caf\xc3\xa9", pa.binary(), "café"),
    "bytes": (b"\xff\x00", pa.binary(2), "\\xff00"),
    "uuid": (uuid.UUID(int=1).bytes, pa.uuid(), "00000000-0000-0000-0000-000000000001"),
}


def test_every_value_is_spelled_out_and_null_is_empty(tmp_path):
    table = pa.table({name: pa.array([value, None], kind) for name, (value, kind, _) in CELLS.items()})
    expected = {name: text for name, (_, _, text) in CELLS.items()}
    for name in ("t.csv", "t.xlsx"):
        write_table(table, tmp_path / name, Comm())
    assert read_csv(tmp_path / "t.csv") == [expected, dict.fromkeys(CELLS, "")]
    header, row, *_ = openpyxl.load_workbook(tmp_path / "t.xlsx").active.values
    assert dict(zip(header, row, strict=True)) == expected | {"price": 1.5}
