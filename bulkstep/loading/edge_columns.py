"""The columns that travel with the edges: numbers, booleans, dates and times, each of one type on every rank."""

import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, lengths, matches, to_arrow, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.payload import WEIGHT
from bulkstep.io.batches import Batch, Edges
from bulkstep.io.values.names import plain_array

_TYPES_OF_TEXT = (pa.float64(), pa.bool_(), pa.date32(), pa.timestamp("ns"), pa.timestamp("ns", "UTC"))
_FAMILIES = {"b": "booleans", "i": "numbers", "u": "numbers", "f": "numbers", "M": "times", "m": "durations"}


class EdgeColumns:
    """This keeps the columns of a rank's batches while their names are being encoded.

    Text is parsed as it comes. The types are settled at the end, since one cell on any rank can make a column floats.
    """

    def __init__(self) -> None:
        self._batches: deque[dict[str, pa.Array]] = deque()
        self._error: InputError | None = None  # It waits, because the other ranks are still reading.
        self.types: dict[str, np.dtype] = {}

    def taken_from(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if isinstance(batch, Edges) and batch.columns is not None:
                cells = zip(batch.columns.schema.names, batch.columns.columns, strict=True)
                try:
                    self._batches.append({name: _typed(name, plain_array(column)) for name, column in cells})
                except InputError as error:
                    self._error = self._error or error
                batch = batch._replace(columns=None)
            yield batch

    def settle_types(self, weighted: bool, comm: Comm) -> None:
        comm.raise_first(self._error)
        columns = (item for batch in self._batches for item in batch.items())
        own = dict.fromkeys((name, _numpy_type(cells), cells.null_count > 0) for name, cells in columns)
        seen: dict[str, set[np.dtype]] = {}
        with_gaps = set()
        for name, spelling, has_gaps in chain(*comm.allgather(list(own))):
            seen.setdefault(name, set()).update([np.dtype(spelling)] if spelling else [])
            if has_gaps:
                with_gaps.add(name)
        reserved = {"source", "target", WEIGHT} | ({"weight"} if weighted else set())
        with comm.agreed():
            if taken := seen.keys() & reserved:
                raise InputError(f"an edge column cannot be named {min(taken)}: rename it, as in NAME={min(taken)}")
            self.types = {name: _common_type(name, dtypes, name in with_gaps) for name, dtypes in seen.items()}

    def pop(self) -> dict[str, np.ndarray]:
        """Return the columns of the next batch of edges, in their settled types."""
        batch = self._batches.popleft() if self.types else {}
        return {name: as_numpy(name, batch[name], dtype) for name, dtype in self.types.items()}


def as_numpy(name: str, column: pa.Array, dtype: np.dtype) -> np.ndarray:
    """Return the column in a type that must hold each of its values exactly. An empty cell among floats becomes NaN."""
    try:
        column = column.cast(pa.from_numpy_dtype(dtype))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"the edge column {name!r} cannot be held as {dtype}: {error}") from None
    if column.null_count and dtype.kind != "f":
        raise InputError(f"the edge column {name!r} has an empty cell, which only a column of numbers may have")
    if column.null_count or dtype.kind in "mM":
        return column.to_numpy(zero_copy_only=False)
    return to_numpy(column)


def as_arrow(values: np.ndarray) -> pa.Array:
    return pa.array(np.ascontiguousarray(values)) if values.dtype.kind in "mM" else to_arrow(values)


def _typed(name: str, column: pa.Array) -> pa.Array:
    if pa.types.is_decimal(column.type) or pa.types.is_string(column.type):
        column = column.cast(pa.large_string())
    if pa.types.is_large_string(column.type):
        column = _parsed(name, column)
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if not pa.types.is_primitive(column.type) or pa.types.is_time(column.type) or pa.types.is_interval(column.type):
        raise InputError(f"the edge column {name!r} holds {column.type}, and not numbers, booleans, dates or times")
    return column


def _parsed(name: str, texts: pa.Array) -> pa.Array:
    texts = compute("utf8_trim_whitespace", texts)
    texts = compute("if_else", lengths(texts) > 0, texts, pa.nulls(len(texts), texts.type))
    for kind in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return texts.cast(kind)
    given = texts.drop_null()
    if matches(given, "-?[0-9]+").all():
        raise InputError(f"the edge column {name!r} has integers that do not fit in 64 bits")
    for kind in _TYPES_OF_TEXT:
        with suppress(pa.ArrowInvalid):
            return texts.cast(kind)
    raise InputError(
        f"the edge column {name!r} has the cell {_first_misfit(given)!r}, and must hold only numbers, only true and "
        "false, or only times such as 2024-12-31 23:59:59. To choose rows by a column of words, use --where"
    )


def _first_misfit(texts: pa.Array) -> str:
    """Return the cell with which the column stops being of one type, found by bisection."""

    def fits(count: int) -> bool:
        for kind in _TYPES_OF_TEXT:
            with suppress(pa.ArrowInvalid):
                return len(texts[:count].cast(kind)) == count
        return False

    return texts[bisect.bisect_left(range(len(texts)), True, key=lambda row: not fits(row + 1))].as_py()


def _numpy_type(column: pa.Array) -> str | None:
    """Return None where the cells say nothing, since all are empty."""
    kind = column.type
    if pa.types.is_null(kind):
        return None
    if pa.types.is_date(kind):
        return "M8[D]"
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return f"{'M' if pa.types.is_timestamp(kind) else 'm'}8[{kind.unit}]"
    return "f4" if pa.types.is_float16(kind) else to_numpy(column[:0]).dtype.str


def _common_type(name: str, dtypes: set[np.dtype], has_gaps: bool) -> np.dtype:
    families = sorted({_FAMILIES[dtype.kind] for dtype in dtypes})
    if len(families) > 1:
        raise InputError(f"the edge column {name!r} has both {' and '.join(families)}")
    common = np.result_type(*dtypes or [np.float64])
    return np.dtype(np.float64) if has_gaps and common.kind in "iu" else common
