"""A distributed table in other libraries' terms: pandas, Polars, Arrow's stream protocol and a notebook's view."""

import html
from collections.abc import Mapping
from typing import TYPE_CHECKING

import pyarrow as pa

from bulkstep.defaults import SHOWN_ROWS
from bulkstep.wording import caveat, counted, printable, remark

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_SHOWN_CHARACTERS = 200


class Exports:
    """It needs only what a table offers to users, so it serves a handle on workers too."""

    if TYPE_CHECKING:
        estimates: Mapping[str, str]

        @property
        def num_rows(self) -> int: ...

        def to_arrow(self) -> pa.Table: ...

        def head(self, count: int = SHOWN_ROWS) -> pa.Table: ...

    def __len__(self) -> int:
        return self.num_rows

    def __bool__(self) -> bool:
        """A table without rows is still a table, so `result or other` must not pass it over."""
        return True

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
        size = counted(len(self), "row")
        if len(shown) < len(self):
            size += f", of which these are the first {len(shown)}"
        size += _as_text(remark(caveat(self.estimates)))
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table><p>{size}</p></div>"
        )


def _as_text(value: object) -> str:
    text = "" if value is None else f"{value:.8g}" if isinstance(value, float) else printable(str(value))
    return html.escape(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")
