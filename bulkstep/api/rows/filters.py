"""Choosing rows of a table where they lie."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.detection.headings import headed
from bulkstep.io.faults import Faults
from bulkstep.io.values.conditions import parse_condition, passing
from bulkstep.io.values.names import plain_array


def rows_passing(rows: pa.Table, conditions: Sequence[str], comm: Comm) -> np.ndarray:
    """Collective. Tell which of this rank's rows pass all the conditions, which are like those of `--where`."""
    passes = np.ones(len(rows), bool)
    with comm.agreed():
        if not all(isinstance(text, str) for text in conditions):
            raise InputError("--having takes conditions as text, such as 'size > 1'")
        faults = Faults(len(rows))
        for condition in (parse_condition(text, "--having") for text in conditions):
            column = rows.column(column_named(condition.heading, rows.column_names, "--having"))
            with faults.excusing(~passes):
                passes = passes & passing(plain_array(column), condition, False, faults)
        if faults.first:
            raise InputError(faults.first[1])
    return passes


def require_column(name: object, columns: Sequence[str]) -> None:
    if not isinstance(name, str) or name not in columns:
        raise InputError(f"the table has no column {name!r}, only {', '.join(columns)}")


def column_named(heading: str, columns: Sequence[str], option: str) -> int:
    if (place := headed(columns, heading)) is None:
        raise InputError(f"{option} takes one of the columns {', '.join(columns)}; not {heading!r}")
    return place


def places_in_runs(column: pa.ChunkedArray, comm: Comm) -> np.ndarray:
    """Collective. Count, for each row, the rows just before it that have the same value, on any rank."""
    values = plain_array(column)
    is_first = np.ones(len(values), bool)
    is_first[1:] = to_numpy(compute("not_equal", values[1:], values[:-1]))
    rows = np.arange(len(values))
    firsts = np.maximum.accumulate(np.where(is_first, rows, 0))
    last_runs = comm.allgather([str(values[-1]), len(values) - firsts[-1]] if len(values) else None)
    before = sum(
        length for value, length in filter(None, last_runs[: comm.rank]) if len(values) and value == str(values[0])
    )
    return rows - firsts + np.where(firsts == 0, before, 0)  # Only the first run can have begun on another rank.
