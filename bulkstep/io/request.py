"""What a file is read for."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bulkstep.io.file_layout import FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.query import Query


@dataclass(frozen=True)
class Request:
    """A format judges a file by this and by the file itself."""

    options: ReadOptions
    kind: Literal["edges", "table", "query"] = "edges"  # A list of vertices is a table.
    headings: tuple[str, ...] = ()  # The caller will ask for these columns, so a row that holds them is the header.
    known_ids: frozenset[str] = frozenset()  # A row that holds one of these is not a header.
    id_option: str = "--vertex-column"  # what messages call `options.vertex_column`
    reports_unknown_ids: bool = False  # A header that is taken for an id then does no harm, and is noticed.
    is_frame: bool = False  # The table is in memory, so no hint can put a name before its path.
    query: Query | None = None  # Its rows stand in the place of a file's.

    constants: dict[str, str | None] = field(default_factory=dict)  # the columns that `key=value` folders give
    first: FileLayout | None = None  # the first of the files that are read together, unless this is the one
    is_part: bool = False  # The file was found in a folder or by a wildcard, and not named by the user.

    @property
    def id_count(self) -> int:
        """The number of ids in a row."""
        return 2 if self.kind == "edges" else 1

    @property
    def given_ids(self) -> tuple[str, ...]:
        """The user's word on the columns of each id."""
        if self.kind == "edges":
            return tuple(self.options.columns or ())
        return (self.options.vertex_column,) if self.options.vertex_column else ()

    def with_options(self, **changes: Any) -> "Request":
        return replace(self, options=replace(self.options, **changes))
