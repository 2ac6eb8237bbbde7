"""Rows as lines of text."""

import json
from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from bulkstep.buffers.arrays import is_text, string_buffers, strings

TEXT = pa.large_string()


def delimited(columns: Iterable[pa.Array], delimiter: str) -> pa.Buffer:
    """Make lines that read back exactly. Floats keep every digit, nulls are empty, and text is quoted if it must be."""
    *fields, last = (_field(column, delimiter).cast(TEXT) for column in columns)
    last = pc.binary_join_element_wise(last, literal("\n"), literal(""), null_handling="replace")
    joined = pc.binary_join_element_wise(*fields, last, literal(delimiter), null_handling="replace")
    offsets, characters = string_buffers(joined)
    return pa.py_buffer(characters[: offsets[-1]])


def literal(text: str) -> pa.Scalar:
    return strings([text]).cast(TEXT)[0]


def flattened(column: pa.Array) -> pa.Array:
    """The column itself, or text for values that would not fit a cell: JSON for lists and records."""
    if isinstance(column, pa.ExtensionArray) and column.type != pa.uuid():
        return flattened(column.storage)
    if pa.types.is_nested(column.type) and _is_plain_list(column.type):
        return _json(column)
    if pa.types.is_nested(column.type):
        return _each(column, lambda value: json.dumps(value, ensure_ascii=False, default=_spelled))
    if "binary" in str(column.type) or column.type in (pa.uuid(), pa.month_day_nano_interval()):
        return _each(column, _spelled)
    return column


def _is_plain_list(kind: pa.DataType) -> bool:
    """Tell whether it is lists of numbers, booleans or text, to any depth. Arrow can write those much faster."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return _is_plain_list(kind.value_type)
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind in (pa.bool_(), pa.null(), pa.string(), TEXT)


def _each(column: pa.Array, spell: Callable[[object], str]) -> pa.Array:
    return pa.array([None if value is None else spell(value) for value in column.to_pylist()], TEXT)


def _spelled(value: object) -> str:
    """Bytes that are not UTF-8 are written in hexadecimal after `\\x`, as PostgreSQL writes them."""
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return f"\\x{value.hex()}"


def _field(column: pa.Array, delimiter: str) -> pa.Array:
    column = flattened(column)
    if not is_text(column.type):
        return column
    # Bare, these would be split, trimmed, or taken for a null or a comment.
    needs_quotes = pc.match_substring_regex(column, rf'["\r\n{delimiter}]|^[\s#%]|\s$|^$')
    if not needs_quotes.true_count:
        return column
    column = column.cast(TEXT)
    return pc.if_else(needs_quotes, _between('"', pc.replace_substring(column, '"', '""'), '"'), column)


def _json(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        lists = column.cast(pa.large_list(column.type.value_type))
        items = pc.coalesce(_json(lists.values), literal("null"))
        joined = pc.binary_join(pa.LargeListArray.from_arrays(lists.offsets, items), literal(","))
        return pc.if_else(lists.is_valid(), _between("[", joined, "]"), pa.nulls(1, TEXT)[0])
    text = column.cast(TEXT)
    if not is_text(column.type):
        return pc.replace_substring(pc.replace_substring(text, "inf", "Infinity"), "nan", "NaN")
    text = pc.replace_substring_regex(text, r'["\\]', r"\\\0")
    if pc.match_substring_regex(text, r"[\x00-\x1f]").true_count:
        for code in range(32):
            text = pc.replace_substring(text, chr(code), f"\\u{code:04x}")
    return _between('"', text, '"')


def _between(opening: str, text: pa.Array, closing: str) -> pa.Array:
    return pc.binary_join_element_wise(literal(opening), text, literal(closing), literal(""))
