"""What was judged about one file. Any rank can read any part of the file with it."""

from dataclasses import dataclass, field


@dataclass(kw_only=True)
class FileLayout:
    """Only plain values, so that it can travel between ranks."""

    format: str
    description: str = ""
    first_edge: str = ""  # shown where there is no header, in case it was meant as one
    empty: bool = False

    start: int = 0  # where the rows begin, in bytes of UTF-8
    comments_above: int = 0
    delimiter: str = " "  # a space stands for any run of spaces and tabs
    marks: str | None = None  # the characters that start a comment; None for `#` and `%`, which may also start an id

    header: list[str] = field(default_factory=list)
    width: int = 2
    ragged: bool = False  # a row may lack columns that are not in use
    tag: str = ""  # the letter that every row starts with
    name_columns: list[int] = field(default_factory=lambda: [0, 1])
    weight: int | None = None
    integers: bool = True  # the first rows hold no other names
    decimal_comma: bool = False

    shape: list[int] = field(default_factory=list)  # sources and targets are numbered from 1 up to these
    entries: int | None = None  # how many the file declares
    undirected: bool = False
    bipartite: bool = False
    symmetry: str = "general"  # of a matrix
    skipped_fields: int = 0  # before the neighbours in an adjacency row
    fields_a_neighbor: int = 1
