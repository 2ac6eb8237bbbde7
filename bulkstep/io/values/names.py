"""The rule for names: they are integers where every one is spelled as an integer is written, and otherwise text."""

import uuid
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, lengths, matches, string_buffers, strings, to_arrow, to_numpy
from bulkstep.errors import InputError
from bulkstep.io import limits
from bulkstep.io.batches import Names
from bulkstep.io.faults import Faults

Column: TypeAlias = "pa.Array | pa.ChunkedArray | np.ndarray | Sequence[object]"


def as_names(column: Column) -> Names:
    """Make names from any Arrow array, NumPy array or list."""
    if isinstance(column, np.ndarray) and column.ndim != 1:
        raise InputError(f"ids must be one column, not an array of shape {column.shape}")
    if type(column) is np.ndarray and column.dtype.kind in "iu" and column.max(initial=0) < 1 << 63:
        return _narrowed(column)
    faults = Faults(len(column))
    names = checked_names(column, faults)
    faults.raise_first_row()
    return typed_names(names)


def joined_names(parts: Sequence[pa.Array], faults: Faults) -> pa.Array:
    """Make ids of their parts."""
    if len(parts) == 1:
        return parts[0]
    names = _as_text(joined_parts(parts))
    faults.add(lengths(names) > limits.ID_BYTES, limits.LONG_ID)
    return names


def joined_parts(parts: Sequence[pa.Array]) -> pa.Array:
    """Join each row's parts as `a:b`. A `:` or `\\` inside a part is escaped, so that two rows never merge."""
    texts = [_escaped(part.cast(pa.large_string())) for part in parts]
    return compute("binary_join_element_wise", *texts, strings([":"]).cast(pa.large_string())[0])


def _escaped(part: pa.Array) -> pa.Array:
    for special in "\\:":
        if (string_buffers(part)[1] == ord(special)).any():
            part = compute("replace_substring", part, pattern=special, replacement=f"\\{special}")
    return part


def checked_names(column: Column, faults: Faults) -> pa.Array:
    """Return the column as integers or strings, with a fault for each row that holds no usable name."""
    names = plain_array(column)
    if names.null_count:
        faults.add(to_numpy(names.is_null()), "an id is missing")
    if pa.types.is_floating(names.type):
        return _whole_numbers(names, faults)
    if pa.types.is_integer(names.type):
        return names
    if pa.types.is_decimal(names.type):
        return _plain_decimals(names)
    names = _as_text(names)
    sizes = lengths(names)
    faults.add(sizes == 0, "an id is empty")
    faults.add(sizes > limits.ID_BYTES, limits.LONG_ID)
    return names


def typed_names(names: pa.Array) -> Names:
    """Apply the rule to integers or strings, none of them null or empty."""
    if pa.types.is_integer(names.type):
        values = to_numpy(names)
        return _narrowed(values) if values.max(initial=0) < 1 << 63 else names.cast(pa.string())
    integers = _spelled_integers(names)
    return names if integers is None else _narrowed(integers)


def as_text(names: Names) -> pa.Array:
    return to_arrow(names).cast(pa.string()) if isinstance(names, np.ndarray) else names


def on_side(side: int, names: Names) -> pa.Array:
    """The names of one side of a bipartite graph: `1:ID` or `2:ID`."""
    return compute("binary_replace_slice", as_text(names), start=0, stop=0, replacement=f"{side}:")


def counts_in(column: pa.Array) -> np.ndarray:
    """The whole numbers that the strings spell, and -1 where one spells none."""
    if lengths(column).all() and (values := _spelled_integers(column)) is not None:
        return np.maximum(values, -1)
    digits = matches(column, "[0-9]{1,18}")
    values = np.full(len(column), -1)
    values[digits] = to_numpy(compute("filter", column, digits).cast(pa.int64()))
    return values


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType)


def plain_array(column: Column) -> pa.Array:
    """Return the column as one Arrow array that holds its values directly."""
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        column = _from_python(column)
    if isinstance(column, pa.StringArray):
        return column
    if pa.types.is_run_end_encoded(column.type):
        column = compute("run_end_decode", column)
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind in (pa.string(), pa.string_view(), pa.binary(), pa.binary_view()):
        kind = pa.large_string() if "string" in str(kind) else pa.large_binary()  # joined chunks may pass 2 GiB
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(column.type.index_type, kind))
    column = column.cast(kind)
    if isinstance(column, pa.ChunkedArray):
        return column.combine_chunks() if column.num_chunks else pa.nulls(0, kind)
    return column


def by_position(values: Any) -> Any:
    """Arrow asks for `values[0]`, which a collection such as a NetworkX graph or its `nodes` would take for a key."""
    has_positions = isinstance(values, Sequence) or hasattr(values, "__array__")
    return list(values) if isinstance(values, Collection) and not has_positions else values


def _from_python(column: Column) -> pa.Array:
    column = by_position(column)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # mixed types, or integers beyond 64 bits
        return pa.array([_spelling(value) for value in column], pa.string())


def _spelling(value: object) -> str | None:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 1 << 53:
        return str(int(value))
    if isinstance(value, int | np.integer | uuid.UUID) or (isinstance(value, str) and _is_unicode(value)):
        return str(value)
    raise InputError(f"{value!r} cannot be an id: ids are integers or text")


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _whole_numbers(names: pa.Array, faults: Faults) -> pa.Array:
    values = to_numpy(names)
    exact = (values == np.trunc(values)) & (np.abs(values) < 2.0 ** (np.finfo(values.dtype).nmant + 1))
    faults.add(~exact, lambda row: f"the id {values[row]} is not an exact whole number: store ids as integers or text")
    return to_arrow(np.where(exact, values, 0).astype(np.int64))


def _plain_decimals(names: pa.Array) -> pa.Array:
    """A database may keep whole numbers in a decimal column, with zeros after the point."""
    try:
        return names.cast(pa.int64())
    except pa.ArrowException:
        text = compute("replace_substring_regex", _as_text(names), pattern=r"^0E-\d+$", replacement="0")
        return compute("replace_substring_regex", text, pattern=r"\.0+$", replacement="")


def _as_text(names: pa.Array) -> pa.Array:
    if names.type == pa.string():
        return names
    if is_uuid(names.type):
        return uuid_text(names)
    try:
        text = names.cast(pa.large_string())
    except pa.ArrowException:
        raise InputError(f"a column of type {names.type} cannot be ids: ids are integers or UTF-8 text") from None
    return text.cast(pa.string()) if string_buffers(text)[0][-1] < 1 << 31 else text


def is_uuid(kind: pa.DataType) -> bool:
    return kind in (pa.uuid(), pa.binary(16))


def uuid_text(names: pa.Array) -> pa.Array:
    packed = memoryview(names.buffers()[1] or b"")[16 * names.offset : 16 * (names.offset + len(names))]
    digits = np.frombuffer(packed.hex().encode(), np.uint8).reshape(-1, 32)
    text = np.ascontiguousarray(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))
    fixed = pa.Array.from_buffers(pa.binary(36), len(names), [None, pa.py_buffer(text.ravel())])
    return _as_text(fixed)


def _spelled_integers(names: pa.Array) -> np.ndarray | None:
    """Arrow's parser also takes `007`, `0x10` and `-0`, so the spelling is checked first."""
    offsets, text = string_buffers(names)
    used = text[offsets[0] : offsets[-1]]
    for part in used[:256], used:  # text is nearly always known by its start
        if not ((part - ord("0") < 10) | (part == ord("-"))).all():
            return None
    starts = offsets[:-1][np.diff(offsets) > 1]
    if (text[starts + (text[starts] == ord("-"))] == ord("0")).any():
        return None
    try:
        return to_numpy(names.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def _narrowed(values: np.ndarray) -> np.ndarray:
    fits = values.min(initial=0) >= 0 and values.max(initial=0) < 1 << 32
    return values.astype(np.uint32 if fits else np.int64)
