"""Searching a table's columns for a sample of a graph's ids."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import among, compute, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.detection import cells
from bulkstep.io.detection.columns import DATASET
from bulkstep.io.detection.headings import headed, names_index
from bulkstep.io.detection.id_column import Finding, IdChoice, lack_of_side
from bulkstep.io.detection.known_ids import SIDES, IdSample
from bulkstep.io.detection.preview import SAMPLE_ROWS
from bulkstep.io.faults import Faults
from bulkstep.io.file_layout import Columns
from bulkstep.io.files.paths import Locations
from bulkstep.io.parallel.file_set import judged_files
from bulkstep.io.request import Request
from bulkstep.io.values.names import checked_names
from bulkstep.wording import quoted, to_type

# It is collective, and gives this rank's cells of the columns that are asked for, in pieces.
Reader = Callable[[list[int]], Iterable[tuple[int, pa.Array]]]

_MOST_COLUMNS = 100


def id_columns(
    table: Columns, read: Reader | None, known: IdSample, first: str | None, request: Request, source: str, comm: Comm
) -> tuple[str | None, list[int]]:
    """Give the first part that all the table's ids get, if any, and the columns of the rest. This is collective."""
    chosen = table.ids[0]
    with comm.agreed():
        if known.side and first == str(3 - known.side):
            raise _clash_of_sides(known, source, request.is_frame)
    if not first and _has_whole_ids(table, read, known, comm):
        known = known._replace(side=None)
    elif not first:
        first = known.side_named_in([table.headings[n] for n in chosen] if request.given_ids else table.header)
    ids = _chosen_ids(table, read, known, first, request, source, comm)
    has_sides = known.start_with_side and known.ids and all(name.startswith(SIDES) for name in known.ids)
    with comm.agreed():
        if has_sides and not first and ids == chosen and table.shows_sides is False and len(ids) == 1:
            raise lack_of_side(source, table.label(ids[0]), known)
    return first, ids


def _has_whole_ids(table: Columns, read: Reader | None, known: IdSample, comm: Comm) -> bool:
    """Tell whether the ids have their sides already. A side's own ids may look the same, as the time `1:30` does."""
    if not (known.start_with_side and table.shows_sides and len(table.ids[0]) == 1):
        return False
    plain = known.second_parts().ids
    if not any(name.startswith(SIDES) for name in plain):
        return True
    found = _findings(table.ids[0], read, known, comm)[table.ids[0][0]].ids if read else set()
    return len(found & known.ids) > len(found & plain)


def _chosen_ids(
    table: Columns, read: Reader | None, known: IdSample, first: str | None, request: Request, source: str, comm: Comm
) -> list[int]:
    chosen, has_ids = table.ids[0], bool(known.ids)
    known = known.second_parts(first) if first else known
    if request.given_ids:
        return chosen
    # One column leaves nothing to choose but whether its ids are whole.
    if read and has_ids and (table.headings[1:] or known.first_parts()):
        choice = _search(table, read, known, comm)
        with comm.agreed():
            ids = choice.ids(source, request.id_option, request.is_frame)
            if table.header and known.is_for_other_side(table.headings[ids[-1]]):
                raise _question_of_side(table.headings[ids[-1]], known, source, request.id_option)
        return ids
    dataset = headed(table.headings, DATASET) if not first and (known.first_parts() or not has_ids) else None
    return chosen if dataset is None or dataset in chosen else [dataset, *chosen]


def _clash_of_sides(known: IdSample, source: str, is_frame: bool) -> InputError:
    assert known.side
    cure = ". If both are one kind of id, join its to_arrow()" if is_frame else ""
    return InputError(
        f"{source}: its ids are those of {known.side_label(3 - known.side)}, but this result is joined by the graph's "
        f"other side, {known.side_label(known.side)}{cure}"
    )


def _question_of_side(heading: str, known: IdSample, source: str, option: str) -> InputError:
    """One side's plain ids match the other's by chance, as user 1 does film 1."""
    assert known.side
    return InputError(
        f"{source}: its ids are in {quoted(heading)}, but this result is joined by the graph's other side, "
        f"{known.side_label(known.side)}. If both are one kind of id, say {option} {to_type(heading)}"
    )


def _search(table: Columns, read: Reader, known: IdSample, comm: Comm) -> IdChoice:
    """The table is read again for its other columns only if the likely ones leave a doubt."""
    likely = [table.ids[0][0], *IdChoice(table, known, {}).named]
    choice = IdChoice(table, known, _findings(list(dict.fromkeys(likely)), read, known, comm))
    # pandas puts its index last, however many columns there are.
    searched = (column for column, name in enumerate(table.headings) if column < _MOST_COLUMNS or names_index(name))
    others = [column for column in searched if column not in likely]
    if choice.is_settled() or not others:
        return choice
    return IdChoice(table, known, choice.findings | _findings(others, read, known, comm))


def reader_of_files(locations: Locations, request: Request, headings: list[str], comm: Comm) -> Reader:
    """Read those of the files that have these headings."""

    def read(columns: list[int]) -> Iterable[tuple[int, pa.Array]]:
        with judged_files(locations, request.with_options(skip_bad_rows=True), comm) as file_set:
            for file in file_set.inputs:
                file.use(ids=[], carried={str(column): column for column in columns})
                if file.layout.columns.headings != headings:
                    file.layout = replace(file.layout, empty=True)
            for batch in (batch for _, parsed in file_set.read() for batch in parsed.batches):
                yield from zip(columns, batch.columns, strict=True)  # type: ignore[arg-type]

    return read


def _findings(columns: list[int], read: Reader, known: IdSample, comm: Comm) -> dict[int, Finding]:
    sought = sorted(known.ids | known.second_parts().ids)
    findings = {column: Finding(set(), []) for column in columns}
    for column, values in read(columns):
        _note(findings[column], values, sought)
    for column, own in findings.items():
        ids, first_cells = zip(*comm.allgather([sorted(own.ids), own.first_cells]), strict=True)
        findings[column] = Finding(set().union(*ids), [cell for some in first_cells for cell in some][:SAMPLE_ROWS])
    return findings


def _note(finding: Finding, column: pa.Array, sought: list[str]) -> None:
    try:
        faults = Faults(len(column) - column.null_count)
        names = checked_names(column.drop_null(), faults)
    except (InputError, pa.ArrowException):  # Its type rules out ids.
        return
    if faults.first:
        names = compute("filter", names, ~faults.bad)
    finding.first_cells.extend(map(str, names[: SAMPLE_ROWS - len(finding.first_cells)].to_pylist()))
    if pa.types.is_integer(names.type):
        numbers = np.array([int(name) for name in sought if cells.is_integer(name) and len(name) < 19], np.int64)
        values = to_numpy(names)
        finding.ids.update(map(str, np.unique(values[np.isin(values, numbers)]).tolist()))
        return
    if len(names) and names[0].as_py().endswith(".0"):
        names = pa.concat_arrays([names, compute("replace_substring_regex", names, pattern=r"\.0$", replacement="")])
    finding.ids.update(compute("unique", compute("filter", names, among(names, sought))).to_pylist())
