"""Delimited text through Arrow's CSV reader, for blocks that are plain rectangles. It declines any other block."""

import codecs

import numpy as np
import pyarrow as pa
from pyarrow import csv

from bulkstep.io import limits
from bulkstep.io.arrays import string_buffers
from bulkstep.io.layout import FileLayout
from bulkstep.io.text.syntax import PADDING, PLAIN, QUOTE, Syntax, follow_quotes, syntax_of


def regular_columns(data: bytearray, layout: FileLayout) -> list[pa.Array] | None:
    """Every column, as strings."""
    syntax = syntax_of(layout.delimiter, layout.marks)
    if layout.delimiter == " " or not _means_the_same_to_arrow(data, syntax):
        return None
    as_text = {f"f{number}": pa.string() for number in range(layout.width)}
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, autogenerate_column_names=True),
            csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=QUOTE in data),
            csv.ConvertOptions(column_types=as_text, null_values=[""], check_utf8=not data.isascii()),
        )
    except pa.ArrowInvalid:
        return None
    used = {*layout.name_columns, layout.weight or 0, 0, 0 if layout.ragged else layout.width - 1}
    if table.num_columns < layout.width or max(used) >= layout.width:
        return None
    if any(column.null_count < len(column) for column in table.columns[layout.width :]):
        return None
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    if not all(_is_bare(columns[number], syntax) for number in used):
        return None
    offsets, text = string_buffers(columns[0])
    return columns if (syntax.marks.take(text.take(offsets[:-1])) == PLAIN).all() else None


def _means_the_same_to_arrow(data: bytearray, syntax: Syntax) -> bool:
    if 0 in data or (b"{" in data and b"{'" in data) or (b"\xef" in data and codecs.BOM_UTF8 in data):
        return False
    return QUOTE not in data or (syntax.multiline and follow_quotes(data, syntax, inside=False).tidy)


def _is_bare(column: pa.Array, syntax: Syntax) -> bool:
    """Whether no field is empty, overlong or padded. Arrow does not say whether the padding stood in quotes."""
    offsets, text = string_buffers(column)
    sizes = np.diff(offsets)
    if not 0 < sizes.min(initial=1) <= sizes.max(initial=1) <= limits.ID_BYTES:
        return False
    if text.min(initial=255) > ord(" "):
        return True
    return not ((syntax.roles[text[offsets[:-1]]] | syntax.roles[text[offsets[1:] - 1]]) & PADDING).any()
