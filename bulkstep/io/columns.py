"""Which columns hold the names and the weight: by the user's word, by the usual headings, or by position."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bulkstep.errors import InputError
from bulkstep.io.options import ReadOptions
from bulkstep.wording import counted, quoted

# Compared in lower case, without spaces and punctuation. Where a header holds several pairs, the first here wins.
END_HEADINGS = [
    ("source", "target"),
    ("source", "destination"),
    ("source", "dest"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("from", "to"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("parent", "child"),
    ("node1", "node2"),
    ("node_a", "node_b"),
    ("vertex1", "vertex2"),
    ("id1", "id2"),
    ("id_l", "id_r"),
    ("left_id", "right_id"),
    ("unique_id_l", "unique_id_r"),
    ("start_id", "end_id"),
    ("start_node", "end_node"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("citing", "cited"),
    ("referring_page", "target"),
    ("protein1", "protein2"),
]
VERTEX_HEADINGS = [
    ("unique_id",),
    ("id",),
    ("vertex",),
    ("node",),
    ("record_id",),
    ("uuid",),
    ("guid",),
    ("uid",),
    ("name",),
]
SUFFIXES = ["", "id", "node", "node_id", "vertex", "name", "url", "page"]


def _bare(heading: str) -> str:
    return re.sub(r"[ _.:-]", "", heading.lower())


_USUAL = [[_bare(word + suffix) for word in words] for words in END_HEADINGS + VERTEX_HEADINGS for suffix in SUFFIXES]
_USUAL_FIRST = {headings[0] for headings in _USUAL}


class Columns(NamedTuple):
    name_columns: list[int]  # an edge's two ends, or a vertex
    weight: int | None


def given_headings(name_count: int, options: ReadOptions) -> list[str]:
    """The columns that the user asks for by heading."""
    given = *_given_columns(name_count, options), options.weight
    return [heading for heading in given if heading and not _is_position(heading)]


def is_header(row: Sequence[str], name_count: int, options: ReadOptions) -> bool:
    """Whether the row holds the headings that the user gave, or else the usual ones."""
    given = given_headings(name_count, options)
    if given and all(_headed(row, heading) is not None for heading in given):
        return True
    return _usual(row, name_count) is not None


def choose(header: Sequence[str], width: int, name_count: int, options: ReadOptions) -> Columns:
    """`header` is empty where there is none."""
    weight = _find(header, width, options.weight, "--weight") if options.weight else _headed(header, "weight")
    if given := _given_columns(name_count, options):
        option = "--columns" if name_count == 2 else "--vertex-column"
        name_columns = [_find(header, width, heading, option) for heading in given]
        if len(set(name_columns)) != name_count:
            raise InputError("--columns takes two different columns, as in --columns source,target")
    else:
        # A column without a heading is a data frame's index.
        free = [column for column, heading in enumerate(header) if heading and column != weight]
        first = free[:name_count] if len(free) >= name_count else list(range(name_count))
        name_columns = _usual(header, name_count) or first
    if max(name_columns) >= width:
        raise InputError(f"it has {counted(width, 'column')}, and needs {name_count}")
    if not (options.weighted or options.weight):
        return Columns(name_columns, None)
    if weight is None and name_count in name_columns:
        raise InputError("no column is named weight, and the usual place holds ids: name the weights with --weight")
    return Columns(name_columns, name_count if weight is None else weight)


def describe(header: Sequence[str], width: int, columns: Columns) -> str:
    def label(column: int) -> str:
        return quoted(header[column]) if column < len(header) else f"column {column + 1}"

    text = " -> ".join(map(label, columns.name_columns))
    if columns.weight is not None:
        return f"{text}, weights from {label(columns.weight)}"
    unused = [label(column) for column in range(min(width, 100)) if column not in columns.name_columns]
    if len(unused) > 3:
        unused[3:] = ["..."]
    unweighted = ", unweighted" if len(columns.name_columns) == 2 else ""
    return f"{text}{unweighted} ({', '.join(unused)} not used)" if unused else text


def query_weight(header: Sequence[str], name_columns: list[int], second_is_numeric: bool) -> int | None:
    """A query's column of weights. Under a header, a second column of words is a remark."""
    if (named := _headed(header, "weight")) is not None:
        return named
    return 1 if name_columns == [0] and (second_is_numeric or not header) else None


def _given_columns(name_count: int, options: ReadOptions) -> tuple[str, ...]:
    if name_count == 2:
        return options.columns or ()
    return (options.vertex_column,) if options.vertex_column else ()


def _usual(header: Sequence[str], name_count: int) -> list[int] | None:
    bare = list(map(_bare, _unmarked(header)))
    if _USUAL_FIRST.isdisjoint(bare):
        return None
    present = (headings for headings in _USUAL if len(headings) == name_count and set(headings) <= set(bare))
    found = [list(map(bare.index, headings)) for headings in present]
    # A crawler writes Source and Destination together and, further on, the link's Target window.
    rivals = [ends for ends in found if ends[0] == found[0][0]]
    return min(rivals, key=lambda ends: abs(ends[-1] - ends[0]), default=None)


def _headed(header: Sequence[str], heading: str) -> int | None:
    if heading in header:
        return header.index(heading)
    wanted = heading.strip().lower()
    return next((column for column, text in enumerate(_unmarked(header)) if text.strip().lower() == wanted), None)


def _unmarked(header: Sequence[str]) -> list[str]:
    """Some programs write their header as a comment: `#node1 node2`."""
    return [text if column else text.lstrip("#%") for column, text in enumerate(header)]


def _is_position(heading: str) -> bool:
    return bool(re.fullmatch(r" *[0-9]{1,9} *", heading))


def _find(header: Sequence[str], width: int, heading: str, option: str) -> int:
    if _is_position(heading) and 1 <= int(heading) <= width:
        return int(heading) - 1
    if (column := _headed(header, heading)) is not None:
        return column
    known = f"the columns are {', '.join(map(quoted, header[:30]))}" if header else f"the columns are 1 to {width}"
    raise InputError(f"there is no column {quoted(heading)} for {option}; {known}")
