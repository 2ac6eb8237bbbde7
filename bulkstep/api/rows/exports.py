"""A distributed table in other terms: NumPy, dicts, pandas, Polars, an Arrow stream, text and HTML."""

import html
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from bulkstep.api.rows.text import aligned, single_value
from bulkstep.buffers.arrays import compute, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.defaults import SHOWN_ROWS
from bulkstep.errors import InputError
from bulkstep.io.values.names import plain_array
from bulkstep.wording import caveat, counted, remark

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_SHOWN_CHARACTERS = 200
_EXACT_IN_FLOATS = 2**53


class Exports:
    """It needs only what a table offers to users, so it serves a handle on workers too."""

    if TYPE_CHECKING:
        comm: Comm
        estimates: Mapping[str, str]

        @property
        def columns(self) -> list[str]: ...

        @property
        def num_rows(self) -> int: ...

        def to_arrow(self) -> pa.Table: ...

        def select(self, *columns: str) -> "Exports": ...

        def head(self, count: int = SHOWN_ROWS) -> pa.Table: ...

    def __len__(self) -> int:
        return self.num_rows

    def __bool__(self) -> bool:
        """A table without rows is still a table, so `result or other` must not pass it over."""
        return True

    __iter__ = None  # It could mean the rows or the columns, and Python would otherwise try `table[0]`.

    def __contains__(self, column: object) -> bool:
        return column in self.columns

    def __getitem__(self, column: str) -> np.ndarray:
        """Return one whole column. A vector column has two dimensions, and an empty cell among numbers is NaN."""
        return _as_numpy(plain_array(self.select(column).to_arrow().column(0)))

    def __str__(self) -> str:
        """Show the first rows. Under mpirun one rank may print alone, so there it is only the `repr`."""
        if self.comm.size > 1:
            return repr(self)
        shown = self.head(SHOWN_ROWS)
        return f"{aligned(shown)}\n{self._caption(shown)}"

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        """Return one column by vertex or, in a table of edges, by pair. By default it is the first after those."""
        keys = ["vertex"] if "vertex" in (columns := self.columns) else ["source", "target"]
        others = [name for name in columns if name not in keys]
        if not set(keys) <= set(columns) or not (column or others):
            raise InputError(f"to_dict needs a column beside vertex, or beside source and target: {', '.join(columns)}")
        *ends, values = (each.to_pylist() for each in self.select(*keys, column or others[0]).to_arrow().columns)
        found = dict(zip(ends[0] if len(ends) == 1 else zip(*ends, strict=True), values, strict=True))
        if len(found) < len(values):
            raise InputError(f"a dict would lose rows, since several have one {' and '.join(keys)}: use to_pandas()")
        return found

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Give the whole table, for any library that reads Arrow, such as Polars and DuckDB."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> "pd.DataFrame":
        """Return the whole table as a pandas frame."""
        import pandas as pd

        table = self.to_arrow()
        # Integers with empty cells would otherwise become floats.
        nullable = {
            c.type: pd.ArrowDtype(c.type) for c in table.columns if c.null_count and pa.types.is_integer(c.type)
        }
        return table.to_pandas(types_mapper=nullable.get)

    def to_polars(self) -> "pl.DataFrame":
        """Return the whole table as a Polars frame."""
        import polars as pl

        return pl.DataFrame(self.to_arrow())

    def _repr_html_(self) -> str:
        """Show the first rows. The classes keep Jupyter from typesetting an id such as `$x$` as a formula."""
        shown = self.head(SHOWN_ROWS)
        header = "".join(f"<th>{_as_text(name)}</th>" for name in shown.column_names)
        rows = zip(*(column.to_pylist() for column in shown.columns), strict=True)
        body = "".join("<tr>" + "".join(f"<td>{_as_text(cell)}</td>" for cell in row) + "</tr>" for row in rows)
        size = _as_text(self._caption(shown))
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table><p>{size}</p></div>"
        )

    def _caption(self, shown: pa.Table) -> str:
        which = f", of which these are the first {len(shown)}" if len(shown) < len(self) else ""
        return counted(len(self), "row") + which + remark(caveat(self.estimates))


def _as_numpy(cells: pa.Array) -> np.ndarray:
    """Return an array of the user's own, which may be written to."""
    if pa.types.is_fixed_size_list(cells.type):
        items = _as_numpy(
            compute("list_flatten", cells.fill_null([None] * cells.type.list_size) if cells.null_count else cells)
        )
        return items.reshape(len(cells), cells.type.list_size, *items.shape[1:])
    if not cells.null_count and (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        return to_numpy(cells).copy()  # Arrow's own way would first import pandas.
    values = np.array(cells.to_numpy(zero_copy_only=False))
    if pa.types.is_integer(cells.type) and cells.null_count and (np.abs(values) >= _EXACT_IN_FLOATS).any():
        return np.array(cells.to_pylist(), object)
    return values


def _as_text(value: object) -> str:
    text = single_value(value)
    return html.escape(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")
