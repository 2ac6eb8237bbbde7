"""Rows as text for a person to read. It imports nothing heavy, since the command's display uses it."""

from typing import TYPE_CHECKING

from bulkstep.wording import printable

if TYPE_CHECKING:
    import pyarrow as pa

_LIST_ITEMS = 16


def aligned(table: "pa.Table") -> str:
    """Lay a table out in columns. No id is ever cut short."""
    from rich.cells import cell_len

    columns = [[printable(name), *map(cell, table[name].to_pylist())] for name in table.column_names]
    widths = [max(map(cell_len, column)) for column in columns]
    padded = (
        [text + " " * (width - cell_len(text)) for text in column]
        for column, width in zip(columns, widths, strict=True)
    )
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def cell(value: object) -> str:
    if isinstance(value, dict):
        return "(" + ", ".join(f"{printable(str(name))} {cell(item)}" for name, item in value.items()) + ")"
    if isinstance(value, list):
        shown = (":".join(map(cell, item)) if isinstance(item, list) else cell(item) for item in value[:_LIST_ITEMS])
        return ", ".join([*shown, f"... ({len(value):,} in all)"] if len(value) > _LIST_ITEMS else shown)
    return single_value(value)


def single_value(value: object) -> str:
    return "" if value is None else f"{value:.8g}" if isinstance(value, float) else printable(str(value))
