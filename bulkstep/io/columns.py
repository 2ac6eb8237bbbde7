"""Which columns hold the ids and the weight: by the user's word, by the usual names, or by position."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bulkstep.errors import InputError
from bulkstep.io.options import ReadOptions
from bulkstep.wording import counted, quoted

# Compared in lower case, without spaces and punctuation. Where a header holds several pairs, the first here wins.
END_NAMES = [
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
VERTEX_NAMES = [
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


def _bare(name: str) -> str:
    return re.sub(r"[ _.:-]", "", name.lower())


_USUAL = [[_bare(name + suffix) for name in names] for names in END_NAMES + VERTEX_NAMES for suffix in SUFFIXES]
_USUAL_FIRST = {names[0] for names in _USUAL}


class Columns(NamedTuple):
    ids: list[int]  # an edge's two ends, or a vertex
    weight: int | None


def given_titles(id_count: int, options: ReadOptions) -> list[str]:
    """The columns that the user asks for by name."""
    return [name for name in (*_given_ids(id_count, options), options.weight) if name and not _is_position(name)]


def is_header(row: Sequence[str], id_count: int, options: ReadOptions) -> bool:
    """Whether the row holds the names that the user gave, or else the usual ones."""
    given = given_titles(id_count, options)
    if given and all(_named(row, name) is not None for name in given):
        return True
    return _usual(row, id_count) is not None


def choose(header: Sequence[str], width: int, id_count: int, options: ReadOptions) -> Columns:
    """`header` is empty where there is none."""
    weight = _find(header, width, options.weight, "--weight") if options.weight else _named(header, "weight")
    if given := _given_ids(id_count, options):
        ids = [_find(header, width, name, "--columns" if id_count == 2 else "--vertex-column") for name in given]
        if len(set(ids)) != id_count:
            raise InputError("--columns takes two different columns, as in --columns source,target")
    else:
        # A column without a name is a data frame's index.
        free = [column for column, name in enumerate(header) if name and column != weight]
        ids = _usual(header, id_count) or (free[:id_count] if len(free) >= id_count else list(range(id_count)))
    if max(ids) >= width:
        raise InputError(f"it has {counted(width, 'column')}, and needs {id_count}")
    if not (options.weighted or options.weight):
        return Columns(ids, None)
    if weight is None and id_count in ids:
        raise InputError("no column is named weight, and the usual place holds ids: name the weights with --weight")
    return Columns(ids, id_count if weight is None else weight)


def describe(header: Sequence[str], width: int, columns: Columns) -> str:
    def label(column: int) -> str:
        return quoted(header[column]) if column < len(header) else f"column {column + 1}"

    text = " -> ".join(map(label, columns.ids))
    if columns.weight is not None:
        return f"{text}, weights from {label(columns.weight)}"
    unused = [label(column) for column in range(min(width, 100)) if column not in columns.ids]
    if len(unused) > 3:
        unused[3:] = ["..."]
    unweighted = ", unweighted" if len(columns.ids) == 2 else ""
    return f"{text}{unweighted} ({', '.join(unused)} not used)" if unused else text


def query_weight(header: Sequence[str], ids: list[int], second_is_numeric: bool) -> int | None:
    """A query's column of weights. Under a header, a second column of words is a remark."""
    if (named := _named(header, "weight")) is not None:
        return named
    return 1 if ids == [0] and (second_is_numeric or not header) else None


def _given_ids(id_count: int, options: ReadOptions) -> tuple[str, ...]:
    if id_count == 2:
        return options.columns or ()
    return (options.vertex_column,) if options.vertex_column else ()


def _usual(header: Sequence[str], id_count: int) -> list[int] | None:
    bare = list(map(_bare, _unmarked(header)))
    if _USUAL_FIRST.isdisjoint(bare):
        return None
    found = [list(map(bare.index, names)) for names in _USUAL if len(names) == id_count and set(names) <= set(bare)]
    # A crawler writes Source and Destination together and, further on, the link's Target window.
    rivals = [ids for ids in found if ids[0] == found[0][0]]
    return min(rivals, key=lambda ids: abs(ids[-1] - ids[0]), default=None)


def _named(header: Sequence[str], name: str) -> int | None:
    if name in header:
        return header.index(name)
    wanted = name.strip().lower()
    return next((column for column, text in enumerate(_unmarked(header)) if text.strip().lower() == wanted), None)


def _unmarked(header: Sequence[str]) -> list[str]:
    """Some programs write their header as a comment: `#node1 node2`."""
    return [text if column else text.lstrip("#%") for column, text in enumerate(header)]


def _is_position(name: str) -> bool:
    return bool(re.fullmatch(r" *[0-9]{1,9} *", name))


def _find(header: Sequence[str], width: int, name: str, option: str) -> int:
    if _is_position(name) and 1 <= int(name) <= width:
        return int(name) - 1
    if (column := _named(header, name)) is not None:
        return column
    known = f"the columns are {', '.join(map(quoted, header[:30]))}" if header else f"the columns are 1 to {width}"
    raise InputError(f"there is no column {quoted(name)} for {option}; {known}")
