"""Between Arrow and NumPy by their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas where it is installed, which takes longer than a small graph does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

INTEGER = "0|-?[1-9][0-9]*"  # the one spelling of a name that counts as an integer


def compute(function: str, *arguments: object, **options: object) -> Any:
    """Call one of Arrow's compute functions. They load on first use, since integer edge lists need none."""
    import pyarrow.compute

    arguments = tuple(to_arrow(value) if isinstance(value, np.ndarray) else value for value in arguments)
    return getattr(pyarrow.compute, function)(*arguments, **options)


def to_arrow(values: np.ndarray) -> pa.Array:
    """Wrap numbers or booleans as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def with_nulls(values: pa.Array, missing: np.ndarray) -> pa.Array:
    """Mark the `missing` values as null. `values` must be fresh from `to_arrow`."""
    return pa.Array.from_buffers(values.type, len(values), [to_arrow(~missing).buffers()[1], values.buffers()[1]])


def to_numpy(values: pa.Array) -> np.ndarray:
    """Return a read-only view of numbers or booleans without nulls."""
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8())).view(bool)
    kind = "f" if pa.types.is_floating(values.type) else "i" if pa.types.is_signed_integer(values.type) else "u"
    width = values.type.byte_width
    return np.frombuffer(values.buffers()[1] or b"", f"{kind}{width}", len(values), values.offset * width)


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def large_strings(offsets: np.ndarray, text: np.ndarray) -> pa.Array:
    """Wrap int64 offsets and UTF-8 bytes, without a copy."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))


def string_buffers(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return a column's offsets and bytes. String i is `text[offsets[i] : offsets[i + 1]]`."""
    _, offsets, text = column.buffers()
    dtype = np.int64 if pa.types.is_large_string(column.type) else np.int32
    bounds = np.frombuffer(offsets, dtype, column.offset + len(column) + 1) if len(column) else np.zeros(1, dtype)
    return bounds[-len(column) - 1 :], np.frombuffer(text or b"", np.uint8)


def lengths(column: pa.Array) -> np.ndarray:
    """Return the length of each string, in bytes."""
    return np.diff(string_buffers(column)[0])


def matches(column: pa.Array, pattern: str) -> np.ndarray:
    """Tell which strings match a regular expression from end to end."""
    return to_numpy(compute("match_substring_regex", column, pattern=f"^(?:{pattern})$"))


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def among(column: pa.Array, texts: Sequence[str]) -> np.ndarray:
    """Tell which strings are one of the given texts."""
    return to_numpy(compute("is_in", column, value_set=strings(texts).cast(column.type)))


def equals(column: pa.Array, text: str) -> np.ndarray:
    return to_numpy(compute("equal", column, strings([text])[0]))
