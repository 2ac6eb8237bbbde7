"""Excel workbooks. A sheet is turned into CSV, so that titles, headers and comments follow the rules for text."""

import csv
import io
import warnings
from typing import Any, BinaryIO

from bulkstep.errors import InputError
from bulkstep.io import limits

BANNER = b"PK\x03\x04"


def sheet_as_csv(file: BinaryIO, name_count: int) -> tuple[str, io.BytesIO]:
    """The name and rows of the first visible sheet that has enough columns."""
    try:
        import openpyxl
    except ImportError:
        raise InputError("reading Excel needs openpyxl: pip install 'bulkstep[excel]'") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                text, width = _as_csv(sheet)
                if width >= name_count:
                    return sheet.title, text
            return sheets[0].title, _as_csv(sheets[0])[0]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile and the XML parser raise
        raise InputError(f"it is not a readable .xlsx workbook ({error}); unpack a zip archive first") from None


def _as_csv(sheet: Any) -> tuple[io.BytesIO, int]:
    text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    plain, quoting, width = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL), 0
    sheet.reset_dimensions()  # some programs state them wrongly
    for cells in sheet.iter_rows():
        row = list(map(_cell_text, cells))
        filled = sum(map(bool, row))
        width = max(width, filled)
        (quoting if filled > 1 else plain).writerow(row)  # only a lone cell can be a comment
        if text.buffer.tell() > limits.SHEET_BYTES:
            raise InputError(f"the sheet holds more than the limit of {limits.SHEET_BYTES >> 30} GiB of text")
    rows = text.detach()
    rows.seek(0)
    return rows, width


def _cell_text(cell: Any) -> str:
    if cell.value is None or cell.data_type == "e":  # `#N/A` is no id
        return ""
    if isinstance(cell.value, float) and cell.value.is_integer() and abs(cell.value) < 1e15:
        return str(int(cell.value))
    return str(cell.value).strip(" ")
