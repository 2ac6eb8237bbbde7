"""What was judged about one file. Any rank can read any part of the file with it.

The records are frozen, and hold only plain values, so that they can travel between ranks.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bulkstep.wording import quoted

# How the first rows write the ids of a column. A whole one is like `2.0`, and a decimal one is like `2.5`.
Spelling = Literal["integer", "whole", "decimal", "text"]


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How the bytes of a text file fall into rows and fields."""

    delimiter: str = " "  # A space stands for any run of spaces and tabs.
    marks: str | None = None  # the characters that start a comment; None for `#` and `%`, which may also start an id
    start: int = 0  # where the rows begin, in bytes of UTF-8
    comments_above: int = 0
    tag: str = ""  # the letter that every row starts with
    ragged: bool = False  # A row may lack columns that are not in use.
    open_ended: bool = False  # A row may have more columns than the table.
    is_sheet: bool = False  # The empty cells at the end of a row are not stored.
    may_be_adjacency: bool = False  # The first rows would pass as an adjacency list.
    skipped_fields: int = 0  # before the neighbours in an adjacency row, or the entries in a matrix's
    fields_per_neighbor: int = 1


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The columns that a table has, and what each is used for."""

    is_table: bool = False  # They were chosen, where another format fixes them.
    header: list[str] = field(default_factory=list)
    borrows_header: bool = False  # The header is that of an earlier part.
    width: int = 2
    constants: dict[str, str | None] = field(default_factory=dict)  # These columns are numbered from `width` on.

    ids: list[list[int]] = field(default_factory=lambda: [[0], [1]])  # the columns of each end, or of a vertex
    side: int | None = None  # of a bipartite graph, if a vertex's first column only says that
    shows_sides: bool | None = None  # A vertex's ids look like `2:17`. It is None where the first rows show no id.
    spellings: dict[int, Spelling] = field(default_factory=dict)  # of the columns that may be ids
    listed: int | None = None  # This column of ids holds lists, and each item makes an edge.
    weight: int | None = None
    weight_has_rivals: bool = False  # It was taken for its place alone, and there are other columns.
    default_weight: bool = False  # A row without a weight has the weight 1, as in a query.
    decimal_comma: bool = False
    tested: list[int] = field(default_factory=list)  # the column of each condition of --where
    tested_cells: list[list[str]] = field(default_factory=list)  # a few of the first values in each of those
    carried: dict[str, int] = field(default_factory=dict)  # the columns that are passed on, by their new names
    takes_every_key: bool = False  # No column was asked for by name, so one that turns up late is wanted too.
    required: list[int] = field(default_factory=list)  # Even a ragged row must have these, as it must its ids.
    direction: int | None = None  # It says of each edge whether it is directed.

    @property
    def headings(self) -> list[str]:
        """The name of each column, constants included. A column without one has an empty name."""
        return [*self.header, *[""] * (self.width - len(self.header)), *self.constants]

    @property
    def of_ids(self) -> list[int]:
        return [column for parts in self.ids for column in parts]

    @property
    def used(self) -> set[int]:
        used = {*self.of_ids, self.weight, self.direction, *self.tested, *self.carried.values()}
        return {column for column in used if column is not None}

    @property
    def stored(self) -> list[int]:
        """The columns that must be read from the file."""
        return sorted(self.used.difference(range(self.width, self.width + len(self.constants))))

    @property
    def integers(self) -> bool:
        """The first rows hold no other ids."""
        return all(self.spelling(column) == "integer" for column in self.of_ids)

    def label(self, column: int) -> str:
        """What a message calls a column."""
        name = "".join(self.headings[column : column + 1])
        return quoted(name) if name else f"column {column + 1}"

    def spelling(self, column: int) -> Spelling:
        """A format that fixes its columns numbers its vertices, unless it says otherwise."""
        return self.spellings.get(column, "text" if self.is_table else "integer")


@dataclass(frozen=True, kw_only=True)
class Declared:
    """What a file says about its graph as a whole."""

    undirected: bool = False
    unordered_repeats: bool = False  # The rows `1 2` and `2 1` are two edges, and not one edge listed both ways.
    bipartite: bool = False
    id_spaces: list[str] = field(default_factory=list)  # Neo4j's names for the ids of each end
    two_kinds: bool = False  # The ends are named like `userId,movieId`, so one number may stand for two things.
    symmetry: str = "general"  # of a matrix
    shape: list[int] = field(default_factory=list)  # Sources and targets are numbered, and there are so many.
    first_number: int = 1
    entries: int | None = None
    counts: list[int] = field(default_factory=list)  # numbers above the rows, which the rows may bear out as counts
    counts_may_be_edge: bool = False


@dataclass(frozen=True, kw_only=True)
class FileLayout:
    format: str
    title: str = ""  # what the load report says of the file, before it names the columns
    dialect: Dialect = Dialect()
    columns: Columns = Columns()
    declared: Declared = Declared()
    schema: bytes = b""  # Arrow's, where the format has types
    first_row: list[str] = field(default_factory=list)  # It is shown if there is no header, in case it was one.
    empty: bool = False

    @property
    def header(self) -> list[str]:
        return self.columns.header

    def with_dialect(self, **changes: Any) -> "FileLayout":
        return replace(self, dialect=replace(self.dialect, **changes))

    def with_columns(self, **changes: Any) -> "FileLayout":
        return replace(self, columns=replace(self.columns, **changes))

    def declaring(self, **changes: Any) -> "FileLayout":
        return replace(self, declared=replace(self.declared, **changes))

    def packed(self) -> dict[str, Any]:
        return vars(self) | {name: vars(getattr(self, name)) for name in _PARTS}

    @staticmethod
    def unpacked(packed: dict[str, Any]) -> "FileLayout":
        return FileLayout(**packed | {name: part(**packed[name]) for name, part in _PARTS.items()})


_PARTS: dict[str, type] = {"dialect": Dialect, "columns": Columns, "declared": Declared}
