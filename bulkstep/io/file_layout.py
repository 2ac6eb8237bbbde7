"""What was judged about one file. Any rank can read any part of the file with it."""

from dataclasses import dataclass, field
from typing import Literal

# How the first rows write the ids of a column. A whole one is like `2.0`, and a decimal one is like `2.5`.
Spelling = Literal["integer", "whole", "decimal", "text"]


@dataclass(kw_only=True)
class FileLayout:
    """It holds only plain values, so that it can travel between ranks."""

    format: str
    description: str = ""
    columns_note: str = ""  # the part of the description that says which columns are used
    first_edge: str = ""  # shown where there is no header, in case it was meant as one
    empty: bool = False

    start: int = 0  # where the rows begin, in bytes of UTF-8
    comments_above: int = 0
    delimiter: str = " "  # a space stands for any run of spaces and tabs
    marks: str | None = None  # the characters that start a comment; None for `#` and `%`, which may also start an id

    is_table: bool = False  # Its columns were chosen, where another format fixes them.
    header: list[str] = field(default_factory=list)
    borrows_header: bool = False  # The header is that of an earlier part.
    schema: bytes = b""  # Arrow's, where the format has types
    width: int = 2
    constants: dict[str, str | None] = field(default_factory=dict)  # These columns are numbered from `width` on.
    ragged: bool = False  # A row may lack columns that are not in use.
    required: list[int] = field(default_factory=list)  # Even a ragged row must have these columns, as it must its ids.
    is_sheet: bool = False
    open_ended: bool = False  # A row may have more columns than `width`.
    tag: str = ""  # the letter that every row starts with

    ids: list[list[int]] = field(default_factory=lambda: [[0], [1]])  # the columns of each end, or of a vertex
    spellings: dict[int, Spelling] = field(default_factory=dict)  # of the columns that may be ids
    weight: int | None = None
    default_weight: bool = False  # A row without a weight has the weight 1, as in a query.
    tested: list[int] = field(default_factory=list)  # the column of each condition of --where
    carried: dict[str, int] = field(default_factory=dict)  # the columns that are passed on, by their new names
    direction_column: int | None = None  # Gephi's `Type`
    integers: bool = True  # The first rows hold no other names.
    decimal_comma: bool = False
    may_be_adjacency: bool = False  # The first rows would pass as an adjacency list.

    shape: list[int] = field(default_factory=list)  # Sources and targets are numbered from 1 up to these.
    entries: int | None = None  # how many the file declares
    counts: list[int] = field(default_factory=list)  # numbers above the rows, which the rows may bear out as counts
    counts_may_be_edge: bool = False
    undirected: bool = False
    unordered_repeats: bool = False  # The rows `1 2` and `2 1` are two edges, and not one edge listed both ways.
    bipartite: bool = False
    symmetry: str = "general"  # of a matrix
    skipped_fields: int = 0  # before the neighbours in an adjacency row, or the entries in a matrix's
    fields_per_neighbor: int = 1

    @property
    def name_columns(self) -> list[int]:
        return [column for parts in self.ids for column in parts]

    @property
    def headings(self) -> list[str]:
        """The name of each column, constants included. A column without one has an empty name."""
        return [*self.header, *[""] * (self.width - len(self.header)), *self.constants]

    @property
    def used_columns(self) -> set[int]:
        used = {*self.name_columns, self.weight, self.direction_column, *self.tested, *self.carried.values()}
        return {column for column in used if column is not None}

    @property
    def stored_columns(self) -> list[int]:
        """The columns that must be read from the file."""
        constants = range(self.width, self.width + len(self.constants))
        return sorted(self.used_columns.difference(constants))
