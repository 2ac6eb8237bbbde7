"""Tables of vertices. Their id column is the one that holds the graph's ids."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io import cells, headings
from bulkstep.io.arrays import among, compute, is_text, to_numpy
from bulkstep.io.batches import Batch, Edges, Names
from bulkstep.io.columns import DATASET, describe
from bulkstep.io.faults import Faults
from bulkstep.io.file_set import FileSet, judged_files
from bulkstep.io.inputs import Input
from bulkstep.io.layout import FileLayout
from bulkstep.io.names import checked_names, plain_array
from bulkstep.io.options import ReadOptions
from bulkstep.io.paths import Location, Locations, listed
from bulkstep.io.request import Request
from bulkstep.io.table_files import TableFiles
from bulkstep.wording import quoted

_KNOWN_IDS = 2000  # over all the ranks
_NAME_COLUMN = "the table's name"  # a constant column that holds the NAME of `NAME=FILE`


class KnownIds:
    """A few of a graph's ids, by which a table's id column is known."""

    def __init__(self, *names: "Names | pa.ChunkedArray") -> None:
        """Start with any of this rank's names, such as those that it is home to."""
        self._own: list[str] = []
        self._count = 0
        for column in names:
            self._add(column)

    def watching(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass the batches on, and remember their first ids."""
        for batch in batches:
            for names in batch[:2] if isinstance(batch, Edges) else batch[:1]:
                self._add(names)
            yield batch

    def gathered(self, comm: Comm) -> tuple[frozenset[str], bool]:
        """Collective. Give the ids, and whether they are all that the graph has."""
        are_all = comm.sum(self._count) <= _KNOWN_IDS // 2
        own = sorted(set(self._own))
        step = 1 if are_all else -(-len(own) * comm.size // _KNOWN_IDS) or 1
        return frozenset(name for names in comm.allgather(own[::step]) for name in names), are_all

    def _add(self, names: "Names | pa.ChunkedArray") -> None:
        self._count += len(names)
        if len(self._own) < _KNOWN_IDS:
            first = names[: _KNOWN_IDS // 2]
            self._own += map(str, first.tolist() if isinstance(first, np.ndarray) else first.to_pylist())


def vertex_tables(
    locations: Locations, options: ReadOptions, comm: Comm, known: KnownIds | None = None, headings: Sequence[str] = ()
) -> Iterator[TableFiles]:
    """Collective. Open each `NAME=FILE` in turn, and all the other files as one table."""
    named = comm.on_first(lambda: [bool(_name_of(location)) for location in listed(locations)])
    groups = [[location] for location, is_named in zip(listed(locations), named, strict=True) if is_named]
    others = [location for location, is_named in zip(listed(locations), named, strict=True) if not is_named]
    for group in [others, *groups] if others else groups:
        with open_vertices(group, options, comm, known, headings) as table:
            yield table


@contextmanager
def open_vertices(
    locations: Locations, options: ReadOptions, comm: Comm, known: KnownIds | None = None, headings: Iterable[str] = ()
) -> Iterator[TableFiles]:
    """Collective. Open a table with its ids chosen. A single location may be `NAME=FILE`, which makes ids `NAME:ID`.

    Of the options, those that describe the graph's own files do not apply.
    """
    name = comm.on_first(lambda: _name_of(listed(locations)[0]) if len(listed(locations)) == 1 else None)
    if name:
        locations = [os.fspath(listed(locations)[0]).removeprefix(f"{name}=")]
    own = ReadOptions(
        encoding=options.encoding,
        comments=options.comments,
        vertex_column=options.vertex_column,
        missing=options.missing,
    )
    ids, are_all = (known or KnownIds()).gathered(comm)
    wanted = frozenset(_last_parts(ids, name)) if name else ids
    request = Request(own, "table", tuple(headings), known_ids=wanted)
    with judged_files(locations, request, comm) as file_set:
        table = TableFiles(file_set)
        can_survey = not any(file.source.is_pipe for file in file_set.inputs)
        if ids and can_survey and not own.vertex_column:
            _match_id_columns(table, _Survey(locations, request, file_set, name is None), are_all, name)
        elif not own.vertex_column and not name:
            for layout in (file.layout for file in table.files):
                _choose(layout, layout.ids[0][0], with_dataset=True)
        for layout in (file.layout for file in table.files if name):
            layout.constants = layout.constants | {_NAME_COLUMN: name}
            layout.ids = [[len(layout.headings) - 1, *layout.ids[0]]]
        yield table


def _name_of(location: Location) -> str | None:
    """`year=2020/` may well be a folder."""
    found = re.fullmatch(r"([^=/]+)=(.+)", location, re.DOTALL) if isinstance(location, str) else None
    return found[1] if found and not os.path.lexists(f"{found[1]}={found[2].partition('/')[0]}") else None


def _last_parts(ids: Iterable[str], first_part: str | None = None) -> set[str]:
    """Take apart the ids that are made of two columns."""
    found = (re.fullmatch(r"((?:[^:\\]|\\.)*):((?:[^:\\]|\\.)*)", name, re.DOTALL) for name in ids)
    parts = [[re.sub(r"\\(.)", r"\1", part) for part in pair.groups()] for pair in found if pair]
    return {last for first, last in parts if first_part in (None, first)}


class _Survey:
    """Counts how many of the known ids each column holds, by reading the files an extra time."""

    def __init__(self, locations: Locations, request: Request, file_set: FileSet, may_be_parts: bool) -> None:
        self.locations = locations
        self.request = request
        self.comm = file_set.comm
        self.ids = request.known_ids
        self.last_parts = _last_parts(self.ids) if may_be_parts else set()

    def found(self, columns: dict[tuple[str, ...], list[int]]) -> dict[tuple[tuple[str, ...], int], set[str]]:
        """Search the given columns of the files with each header."""
        sought = sorted(self.ids | self.last_parts)
        found: dict[tuple[tuple[str, ...], int], set[str]] = {(key, n): set() for key in columns for n in columns[key]}
        lenient = self.request.with_options(skip_bad_rows=True)
        with judged_files(self.locations, lenient, self.comm) as file_set:
            for layout in (file.layout for file in file_set.inputs):
                layout.ids = []
                layout.carried = {str(column): column for column in columns.get(tuple(layout.headings), ())}
                layout.empty |= not layout.carried
            for number, parsed in file_set.read():
                key = tuple(file_set.inputs[number].layout.headings)
                for batch in parsed.batches:
                    for column, values in zip(columns[key], batch.columns, strict=True):  # type: ignore[arg-type]
                        found[key, column] |= _held(values, sought)
        by_rank = self.comm.allgather([sorted(ids) for ids in found.values()])
        return {place: set().union(*own) for place, own in zip(found, zip(*by_rank, strict=True), strict=True)}


def _held(column: pa.Array, sought: list[str]) -> set[str]:
    """Find which of the sought ids a column holds."""
    if pa.types.is_nested(column.type) or not len(column):
        return set()
    if pa.types.is_integer(column.type):
        numbers = np.array([int(name) for name in sought if cells.is_integer(name) and len(name) < 19], np.int64)
        values = to_numpy(column.drop_null())
        return set(map(str, np.unique(values[np.isin(values, numbers)]).tolist()))
    try:
        text = column if is_text(column.type) else checked_names(plain_array(column), Faults(len(column)))
        text = text.cast(pa.large_string())
    except (InputError, pa.ArrowException):
        return set()
    if str(text[0].as_py()).endswith(".0"):
        text = pa.concat_arrays([text, compute("replace_substring_regex", text, pattern=r"\.0$", replacement="")])
    return set(compute("unique", compute("filter", text, among(text, sought))).to_pylist())


def _match_id_columns(table: TableFiles, survey: _Survey, are_all: bool, name: str | None) -> None:
    groups: dict[tuple[str, ...], list[Input]] = {}
    for file in table.files:
        if not file.layout.empty and (len(file.layout.headings) > 1 or survey.last_parts):
            groups.setdefault(tuple(file.layout.headings), []).append(file)
    if not groups:
        return
    likeliest = {key: files[0].layout.ids[0][0] for key, files in groups.items()}
    found = survey.found({key: [column] for key, column in likeliest.items()})
    # The other columns are searched only where the likeliest lacks some of the ids.
    unsettled = [key for key in groups if not survey.ids or not _covers(found[key, likeliest[key]], survey, key)]
    if others := {key: [n for n in range(min(len(key), 100)) if n != likeliest[key]] for key in unsettled if key[1:]}:
        found |= survey.found(others)
    with survey.comm.agreed():
        for key, files in groups.items():
            held = {column: ids for (own, column), ids in found.items() if own == key}
            column, with_dataset = _best_column(files[0], held, survey, are_all, name)
            for file in files:
                _choose(file.layout, column, with_dataset)


def _covers(held: set[str], survey: _Survey, header: tuple[str, ...]) -> bool:
    has_dataset = headings.headed(header, DATASET) is not None
    return survey.ids <= held or (has_dataset and bool(survey.last_parts) and survey.last_parts <= held)


def _best_column(
    file: Input, held: dict[int, set[str]], survey: _Survey, are_all: bool, name: str | None
) -> tuple[int, bool]:
    """Choose the id column, and whether the dataset's name goes before it. The likeliest column is first in `held`."""
    layout = file.layout
    likeliest = next(iter(held))
    dataset = headings.headed(layout.headings, DATASET)
    choices = [(column, False, ids & survey.ids, len(survey.ids)) for column, ids in held.items()]
    if dataset is not None:
        choices += [(column, True, ids & survey.last_parts, len(survey.last_parts)) for column, ids in held.items()]
    # Small numbers turn up in any column, so another one than the likeliest must hold most of them.
    credible = [
        (len(ids) / sought, column == likeliest, column, with_dataset)
        for column, with_dataset, ids, sought in choices
        if ids and (column == likeliest or 2 * len(ids) >= sought or not all(map(cells.is_number, ids)))
    ]
    if credible:
        return max(credible, key=lambda choice: choice[:2])[2:]
    example = min(survey.ids, default="")
    if any(ids & survey.last_parts for ids in held.values()) and not name:
        named = shlex.quote(f"{example.partition(':')[0]}={file.source}")
        raise InputError(
            f"{file.source}: the graph's ids have two parts, as in {quoted(example)}, and this table holds only the "
            f"second. Give the first before the file's name, as in {named}"
        )
    if len(layout.headings) == 1 or (not are_all and (not example or _may_hold_more(layout, likeliest, survey.ids))):
        return likeliest, bool(survey.last_parts) and dataset is not None
    names = ", ".join(map(quoted, layout.headings[:30])) if layout.header else f"1 to {layout.width}"
    wanted = f"such as {quoted(example)}" if example else f"which would start with {quoted(f'{name}:')}"
    raise InputError(
        f"{file.source}: none of its columns holds the graph's ids, {wanted}. If it lists other vertices, "
        f"name the column of their ids with --vertex-column; the columns are {names}"
    )


def _may_hold_more(layout: FileLayout, column: int, ids: frozenset[str]) -> bool:
    """Only a few of the graph's ids are known, so a column of their kind may hold others."""
    is_usual = column in headings.usual_ids(layout.headings) or (not layout.header and column == 0)
    are_integers = layout.spellings.get(column) in ("integer", "whole")
    return is_usual and (are_integers == all(map(cells.is_integer, ids)) or bool(layout.schema))


def _choose(layout: FileLayout, column: int, with_dataset: bool) -> None:
    dataset = headings.headed(layout.headings, DATASET)
    before = describe(layout)
    if column != layout.ids[0][0]:
        layout.first_edge = ""
    layout.ids = [[dataset, column] if with_dataset and dataset not in (None, column) else [column]]
    layout.integers = all(layout.spellings.get(part) == "integer" for part in layout.ids[0])
    layout.description = layout.description.replace(before, describe(layout))
