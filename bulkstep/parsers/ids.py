"""Consecutive ids for the names in an edge list or an adjacency list."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from bulkstep.buffers.dictionary import Dictionary
from bulkstep.buffers.spans import DECIMAL, Spans
from bulkstep.io.files.paths import Locations
from bulkstep.parsers.edge_lists import NumberedEdges, write_edge_lists
from bulkstep.parsers.maps import Maps
from bulkstep.parsers.rows import SpanRows
from bulkstep.parsers.run import Run, RunOptions, parser
from bulkstep.parsers.text_file import UNFIT_ID, TextFile, unfit_ids


@parser
def parse_ids(
    files: Locations = (),
    *,
    single_domain: bool = False,
    binary: bool = False,
    has_header_titles: bool = False,
    ignore_rest_of_line: bool = False,
    **options: Unpack[RunOptions],
) -> list[Path]:
    """Number the ends of `from to value...` rows from 1: each column apart, unless `single_domain`.

    `binary` edges have no value, and `ignore_rest_of_line` keeps only the first.
    """
    last_column = 2 if binary else 3 if ignore_rest_of_line else None

    def edges_of(file: TextFile, users: Dictionary, items: Dictionary) -> Iterator[NumberedEdges]:
        for rows in _below_titles(file, has_header_titles):
            rows = file.with_two_ends(rows)
            if not binary:
                rows = file.reject(rows, rows.widths < 3, "there is no value (for edges without one use --binary)")
            if users is items:
                ends = list(users.number(rows.pairs()).reshape(-1, 2).T)
            else:
                ends = [users.number(rows.column(0)), items.number(rows.column(1))]
            yield NumberedEdges(ends, rows.columns(2, last_column))

    return _write_matrix(Run(files, **options), edges_of, single_domain)


@parser
def parse_adjacency(files: Locations = (), *, single_domain: bool = False, **options: Unpack[RunOptions]) -> list[Path]:
    """Turn `source count target...` rows into numbered edges: sources and targets apart, unless `single_domain`."""
    return _write_matrix(Run(files, **options), _adjacent_edges, single_domain)


def _write_matrix(run: Run, edges_of: Callable[..., Iterator[NumberedEdges]], single_domain: bool) -> list[Path]:
    with run:
        maps = [Maps(run, f"{run.prefix}{side}.") for side in (["user"] if single_domain else ["user", "movie"])]
        header_file = run.claim("matrix_market.info")
        users = maps[0].dictionary
        items = maps[-1].dictionary
        header = write_edge_lists(run, partial(edges_of, users=users, items=items), users, items)
        run.write(header_file, [bytes(header)])
        for side in maps:
            side.write()
    return run.written


def _below_titles(file: TextFile, has_header_titles: bool) -> Iterator[SpanRows]:
    for batch, rows in enumerate(file.rows()):
        if batch == 0 and (has_header_titles or _starts_with_titles(rows)):
            rows = file.skip(rows, np.arange(len(rows)) == 0, "it holds the columns' titles")
        yield rows


def _starts_with_titles(rows: SpanRows) -> bool:
    """Titles have no number in them, and stand over a column of numbers."""
    if len(rows) < 2 or rows.widths[0] > rows.widths[1:].min() or rows[:1].flat().matches(DECIMAL).any():
        return False
    return any(rows[1:].column(position).matches(DECIMAL).all() for position in range(min(rows.widths[0], 3)))


def _adjacent_edges(file: TextFile, users: Dictionary, items: Dictionary) -> Iterator[NumberedEdges]:
    for rows in file.rows():
        rows = _counted(file, rows)
        counts = rows.widths - 2
        if users is items:
            names, is_source = _in_reading_order(rows)
            numbers = users.number(names)
            sources, targets = numbers[is_source], numbers[~is_source]
        else:
            sources, targets = users.number(rows.column(0)), items.number(rows.columns(2).flat())
        yield NumberedEdges([sources.repeat(counts), targets])


def _counted(file: TextFile, rows: SpanRows) -> SpanRows:
    """Cut each row off where its count of targets says that it ends."""
    rows = file.at_least_two_wide(rows)
    counts, valid = rows.column(1).integers()
    rows = file.reject(rows, ~valid | (counts < 0), "the second field is not a number of targets")
    rows = file.reject(rows, rows.column(1).integers()[0] > rows.widths - 2, "there are fewer targets than it says")
    widths = rows.column(1).integers()[0] + 2
    file.remark(rows.lines[rows.widths > widths], "there are more targets than it says; the rest were left out")
    rows = SpanRows(rows.fields, rows.firsts, widths, rows.lines)
    bad_lines = rows.lines.repeat(widths)[unfit_ids(rows.flat())]
    return file.reject(rows, np.isin(rows.lines, bad_lines), UNFIT_ID)


def _in_reading_order(rows: SpanRows) -> tuple[Spans, np.ndarray]:
    """Every source followed by its targets, and which of them are sources."""
    columns = rows.positions() - rows.firsts.repeat(rows.widths)
    return rows.flat()[columns != 1], columns[columns != 1] == 0
