"""One type for a column that several tables have, and casting to it without changing a value."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, is_text, to_numpy
from bulkstep.errors import InputError


def common_field(fields: Sequence[pa.Field], text: pa.DataType) -> pa.Field:
    """Give a column whose tables disagree on its type one that holds them all, or else the type `text`."""
    try:
        return pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive").field(0)
    except pa.ArrowException:
        return pa.field(fields[0].name, text)


def as_common(cells: pa.Array, field: pa.Field) -> pa.Array:
    """Refuse what would be lost, such as the last digits of a 64-bit hash where another table has floats."""
    try:
        if pa.types.is_floating(cells.type) and is_text(field.type):
            cells = _spelled(cells.cast(pa.float64()), cells.cast(pa.string()))
        return cells.cast(field.type)
    except pa.ArrowException:
        raise InputError(
            f"its column {field.name} is {cells.type}, and must be {field.type} to fit the other tables, which cannot "
            "hold its values. Store that column in one type"
        ) from None


def _spelled(numbers: pa.Array, texts: pa.Array) -> pa.Array:
    """pandas makes floats of integers that have a gap, so whole numbers get their digits back, and NaN is a gap."""
    values = np.where(to_numpy(numbers.is_null()), np.nan, to_numpy(numbers))
    is_whole = (values == np.trunc(values)) & (np.abs(values) < 2**53)
    digits = compute("cast", np.where(is_whole, values, 0).astype(np.int64), target_type=pa.string())
    texts = compute("if_else", np.isnan(values), pa.nulls(len(texts), texts.type), texts)
    return compute("if_else", is_whole, digits, texts)
