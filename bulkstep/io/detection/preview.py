"""A table's first rows as text. Its columns are chosen by them, and a refusal shows them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import pyarrow as pa

from bulkstep.buffers.arrays import is_text
from bulkstep.errors import InputError
from bulkstep.io import limits
from bulkstep.io.detection import cells, headings
from bulkstep.io.values.lists import parsed_list
from bulkstep.io.values.names import is_list, plain_array
from bulkstep.wording import and_more, printable, quoted, to_type

SAMPLE_ROWS = 100

_SHOWN_ROWS = 4
_SHOWN_COLUMNS = 12
_SHOWN_CHARACTERS = 24
_LONG_ROWS = ". If each row is a vertex and its neighbours, say --format adjacency"


@dataclass
class Preview:
    header: list[str]  # empty where there is none
    width: int
    column: Callable[[int], list[str]]  # gives a cell for each row; a typed file is read only when this is called
    delimiter: str = ""
    typed: set[int] = field(default_factory=set)  # the columns that are not stored as text
    index: list[int] = field(default_factory=list)  # the columns that pandas recorded as the frame's index
    has_lists: bool = False  # A cell may be a list, which is then spelled in JSON.

    @staticmethod
    def of_text(header: list[str], width: int, rows: Sequence[Sequence[str]], delimiter: str = "") -> "Preview":
        limits.check_columns(width, "" if header else _LONG_ROWS)

        def column(number: int) -> list[str]:
            return [row[number] if number < len(row) else "" for row in rows]

        return Preview(header, width, cache(column), delimiter)

    @staticmethod
    def of_typed(schema: pa.Schema, first_rows: Callable[[int], "pa.Array | pa.ChunkedArray"]) -> "Preview":
        """`first_rows` gives at least the start of a column."""

        def column(number: int) -> list[str]:
            values = first_rows(number)[:SAMPLE_ROWS]
            try:
                return [cell or "" for cell in plain_array(values).cast(pa.large_string()).to_pylist()]
            except pa.ArrowException:  # lists, structures and bytes
                return ["" if cell is None else json.dumps(cell, default=str) for cell in values.to_pylist()]

        kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in schema.types]
        typed = {number for number, kind in enumerate(kinds) if not is_text(kind) and kind != pa.string_view()}
        has_lists = any(map(is_list, schema.types))
        recorded = (schema.pandas_metadata or {}).get("index_columns", [])
        names = (entry.get("name") if isinstance(entry, dict) else entry for entry in recorded)
        index = [schema.names.index(name) for name in names if name in schema.names]
        return Preview(schema.names, len(schema), cache(column), typed=typed, index=index, has_lists=has_lists)

    def stored_text(self, column: int | None) -> list[str]:
        """Give a column's cells, if there is such a column and the file has it as text."""
        return self.column(column) if column is not None and column < self.width and column not in self.typed else []

    def holds_lists(self, column: int) -> bool:
        present = cells.values(self.column(column)) if self.has_lists and column < self.width else []
        return bool(present) and None not in map(parsed_list, present)

    def ids(self, column: int) -> list[str]:
        """Give a column's cells or, if they are lists, the first item of each."""
        if not self.holds_lists(column):
            return self.column(column)
        return [str(next(iter(parsed_list(cell) or []), "")) for cell in self.column(column)]

    def may_hold_ids(self, column: int) -> bool:
        own = self.ids(column)
        has_words = any(character.isalnum() for cell in cells.values(own) for character in cell)
        return has_words and not cells.are_measures(own) and not headings.names_attribute(self.heading(column))

    def listed(self, columns: Sequence[int]) -> str:
        """List the candidates for an option, where nothing singles one out."""
        names = [quoted(self.heading(column)) if self.heading(column) else f"column {column + 1}" for column in columns]
        return and_more(", ".join(names[:_SHOWN_COLUMNS]), len(names) - _SHOWN_COLUMNS)

    def heading(self, column: int) -> str:
        return self.header[column] if column < len(self.header) else ""

    def typed_as(self, columns: Sequence[int]) -> str:
        """Spell these columns as the user would type them: by name, if the names are safe to type."""
        names = [self.heading(column) for column in columns]
        are_safe = all(
            name.isprintable() and "," not in name and not headings.is_position(name) and name[:1] not in "-"
            for name in names
        )
        if are_safe and [headings.headed(self.header, name) for name in names] == list(columns):
            return to_type(",".join(names))
        return ",".join(str(column + 1) for column in columns)

    def refusal(self, problem: str, cure: str) -> InputError:
        """Make an error that shows the first rows as they were split, under the numbers of their columns."""
        columns = []
        for number in range(min(self.width, _SHOWN_COLUMNS)):
            own = [self.heading(number), *self.column(number)] if self.header else self.column(number)
            shown = [str(number + 1), *map(_shortened, own[:_SHOWN_ROWS])]
            columns.append([cell.ljust(max(map(len, shown))) for cell in shown])
        more = "  ..." if self.width > _SHOWN_COLUMNS else ""
        lines = [f"  {'  '.join(row)}{more}".rstrip() for row in zip(*columns, strict=True)]
        return InputError("\n".join([f"{problem}. Its first rows are:", *lines, cure]))


def _shortened(cell: str) -> str:
    return printable(cell if len(cell) <= _SHOWN_CHARACTERS else cell[: _SHOWN_CHARACTERS - 3] + "...")
