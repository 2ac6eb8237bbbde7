"""The stage after every table's reader. It filters the rows, makes their ids, and keeps the wanted columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeVar

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import among, compute, is_text, strings, to_arrow
from bulkstep.io.batches import Batch, Edges, Names, Parsed, Vertices
from bulkstep.io.faults import BadLineError, Faults
from bulkstep.io.file_layout import FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.values.conditions import parse_condition, passing
from bulkstep.io.values.ids import KEEP_OTHER_END, LEAVE_OUT, IdCells, checked_ids
from bulkstep.io.values.lists import items_of
from bulkstep.io.values.names import as_text, counts_in, on_side, plain_array, typed_names
from bulkstep.io.values.weights import checked_weights, with_decimal_points
from bulkstep.wording import quoted

# The columns that say of each edge whether it goes both ways, and their words. `Type` is Gephi's.
DIRECTIONS = {
    "type": {"directed": False, "undirected": True, "mutual": True},
    "directed": dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], False)
    | dict.fromkeys(["0", "0.0", "false", "f", "no", "n"], True),
}
BOTH_WAYS = DIRECTIONS["type"] | DIRECTIONS["directed"]

_Rows = TypeVar("_Rows", bound="np.ndarray | pa.Array | pa.RecordBatch | None")


@dataclass
class ColumnBlock:
    """Some rows of a file, as the layout's stored columns."""

    columns: dict[int, pa.Array]
    faults: Faults  # It holds the rows that the format itself found bad.
    lines_before: Callable[[int], int]  # for a row, the lines above it in the block
    comments: int = 0
    fatal: BadLineError | None = None  # the first fault that --skip-bad-rows does not pass over


def project(block: ColumnBlock, layout: FileLayout, options: ReadOptions) -> Parsed:
    """If an end holds lists, each item counts as a row from here on."""
    uses, entries = layout.columns, len(block.faults.bad)
    block, itemless = _spread(block, uses.listed)
    faults, count = block.faults, len(itemless)
    columns = block.columns | _constants(layout, count)
    dropped = np.zeros(count, bool)
    for column, condition in zip(uses.tested, options.where, strict=True):
        with faults.excusing(dropped):
            dropped = dropped | ~passing(columns[column], parse_condition(condition), uses.decimal_comma, faults)

    with faults.excusing(dropped):
        names, absences = _ids(columns, itemless, layout, options, faults)
        incomplete = reduce(np.logical_or, absences, np.zeros(count, bool))
        with faults.excusing(incomplete):
            weights = None if uses.weight is None else _weights(columns[uses.weight], layout, options, faults)
            passed_on = {name: _carried(columns[n], layout, options, faults) for name, n in uses.carried.items()}
        _check_directions(block, layout, ~dropped & ~incomplete)
    _raise_first_fault(block, options)

    good = ~dropped & ~faults.bad
    kept = good & ~incomplete
    carried = pa.record_batch(passed_on) if passed_on else None
    batches = [_batch([typed_names(_rows(own, kept)) for own in names], _rows(weights, kept), _rows(carried, kept))]
    for side, (own, absent) in enumerate(zip(names, absences, strict=True), 1):
        if (alone := good & incomplete & ~absent).any():
            batches.append(Vertices(typed_names(_rows(own, alone)), side=side))
    counted = good, faults.bad, dropped & ~faults.bad, good & incomplete & ~itemless
    rows, skipped, dropped_rows, incomplete_rows = (int(np.count_nonzero(rows)) for rows in counted)
    return Parsed(batches, rows, block.comments, skipped, entries, dropped_rows, incomplete_rows)


def numbered(names: pa.Array, last: int, faults: Faults) -> np.ndarray:
    """Give the ids that the file has declared to run from 1 to `last`."""
    numbers = counts_in(names)
    faults.add(
        (numbers < 1) | (numbers > last),
        lambda row: f"the id {quoted(names[row].as_py())} is not among the declared 1 to {last}",
    )
    return numbers


def in_order(edges: Edges) -> Edges:
    """Put the smaller end first, so that loading does not take `2 1` for the mirror of `1 2`."""
    sources, targets = edges.sources, edges.targets
    if isinstance(sources, np.ndarray) and isinstance(targets, np.ndarray):
        return edges._replace(sources=np.minimum(sources, targets), targets=np.maximum(sources, targets))
    ends = as_text(sources), as_text(targets)
    smaller, larger = (typed_names(compute(pick, *ends)) for pick in ("min_element_wise", "max_element_wise"))
    return edges._replace(sources=smaller, targets=larger)


def _carried(column: pa.Array, layout: FileLayout, options: ReadOptions, faults: Faults) -> pa.Array:
    """Edge columns will be parsed, so their numbers follow the rules for weights. Other columns stay as they are."""
    if options.edge_columns and len(layout.columns.ids) == 2 and is_text(column.type):
        return with_decimal_points(plain_array(column), faults, layout.columns.decimal_comma)
    return column


def _constants(layout: FileLayout, count: int) -> dict[int, pa.Array]:
    return {
        column: pa.nulls(count, pa.string()) if value is None else pa.repeat(strings([value])[0], count)
        for column, value in enumerate(layout.columns.constants.values(), layout.columns.width)
        if column in layout.columns.used
    }


def _spread(block: ColumnBlock, listed: int | None) -> tuple[ColumnBlock, np.ndarray]:
    """Repeat each row for every item of its list. An empty list keeps one row, and those are told too."""
    if listed is None:
        return block, np.zeros(len(block.faults.bad), bool)
    items, owners, itemless = items_of(block.columns[listed])
    columns = {
        n: items if n == listed else compute("take", plain_array(own), owners) for n, own in block.columns.items()
    }
    faults = Faults(len(owners))
    if block.faults.first:
        faults.add(block.faults.bad[owners], block.faults.first[1])
    lines_before = block.lines_before
    return replace(
        block, columns=columns, faults=faults, lines_before=lambda row: lines_before(int(owners[row]))
    ), itemless


def _ids(
    columns: dict[int, pa.Array], itemless: np.ndarray, layout: FileLayout, options: ReadOptions, faults: Faults
) -> tuple[list[pa.Array], list[np.ndarray]]:
    """Give each id of the rows, and where it is missing."""
    uses = layout.columns
    shape = layout.declared.shape if layout.declared.first_number else []  # SciPy has checked a matrix of its own.
    may_be_aligned = layout.dialect.delimiter == "\t" and not uses.header
    hint = ". If the row is a title or a total, remove it"
    if may_be_aligned:
        hint += ". If tabs only align the columns, say --delimiter blank"
    remedy = KEEP_OTHER_END if len(uses.ids) == 2 else LEAVE_OUT
    names, absences = [], []
    for number, parts in enumerate(uses.ids):
        cells = [IdCells(columns[n], uses.spelling(n), f"the id in column {n + 1} is empty{hint}") for n in parts]
        has_none = itemless & (uses.listed in parts)
        with faults.excusing(has_none):
            own, absent = checked_ids(cells[1:] if uses.side else cells, options, faults, remedy)
        if uses.side:  # Unlike a first part, a side leaves the colons of the rest unescaped.
            own = on_side(uses.side, own.cast(pa.string()))
        with faults.excusing(absent):
            names.append(to_arrow(numbered(own, shape[number], faults)) if shape else own)
        absences.append(absent | has_none)
    return names, absences


def _weights(column: pa.Array, layout: FileLayout, options: ReadOptions, faults: Faults) -> np.ndarray:
    if layout.columns.default_weight:  # PEGASUS writes a `v` before the weight.
        column = compute("replace_substring_regex", column, pattern="^v(.)", replacement=r"\1")
        column = compute("replace_substring_regex", column, pattern="^$", replacement="1")
    has_rivals = layout.columns.weight_has_rivals and len(layout.columns.ids) == 2
    return checked_weights(plain_array(column), options, faults, layout.columns.decimal_comma, has_rivals)


def _check_directions(block: ColumnBlock, layout: FileLayout, used: np.ndarray) -> None:
    """A graph is directed or undirected as a whole, so a mixed one cannot be obeyed."""
    if (column := layout.columns.direction) is None:
        return
    stated = compute("ascii_lower", plain_array(block.columns[column]).cast(pa.large_string()))
    others = [word for word, both_ways in BOTH_WAYS.items() if both_ways != layout.declared.undirected]
    if (contrary := used & among(stated, others)).any():
        heading = layout.header[column]
        reason = f"its column {heading} has both directed and undirected edges: say --directed or --undirected for all"
        error = BadLineError(block.lines_before(int(contrary.argmax())), reason)
        block.fatal = min(error, block.fatal or error, key=lambda fault: fault.lines_before)


def _raise_first_fault(block: ColumnBlock, options: ReadOptions) -> None:
    errors = [block.fatal] if block.fatal else []
    if block.faults.first and not options.skip_bad_rows:
        row, reason = block.faults.first
        errors.append(BadLineError(block.lines_before(row), reason))
    if errors:
        raise min(errors, key=lambda error: error.lines_before)


def _rows(values: _Rows, kept: np.ndarray) -> _Rows:
    """Keep some rows of a NumPy array, an Arrow array or a record batch, if there is one."""
    if values is None or kept.all():
        return values
    return values[kept] if isinstance(values, np.ndarray) else compute("filter", values, kept)


def _batch(
    names: list[Names], weights: np.ndarray | None, carried: "pa.RecordBatch | None"
) -> "Batch | pa.RecordBatch":
    if len(names) == 2:
        return Edges(names[0], names[1], weights, carried)
    return Vertices(names[0], weights, carried) if names else carried
