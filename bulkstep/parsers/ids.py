"""Consecutive ids for the names in an edge list or an adjacency list."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bulkstep.io.dictionary import Dictionary
from bulkstep.io.spans import DECIMAL, Spans
from bulkstep.parsers.edge_lists import Edges, write_edge_lists
from bulkstep.parsers.job import Files, Job, parser
from bulkstep.parsers.maps import Maps
from bulkstep.parsers.rows import Rows
from bulkstep.parsers.source import UNFIT_ID, Source, unfit_ids


@parser
def parse_ids(
    files: Files = (),
    *,
    single_domain: bool = False,
    binary: bool = False,
    has_header_titles: bool = False,
    ignore_rest_of_line: bool = False,
    **options: Any,
) -> list[Path]:
    """Number the ends of `from to value...` rows from 1: each column apart, unless `single_domain`.

    `binary` edges have no value, and `ignore_rest_of_line` keeps only the first.
    """
    last_column = 2 if binary else 3 if ignore_rest_of_line else None

    def edges_of(source: Source, users: Dictionary, items: Dictionary) -> Iterator[Edges]:
        for rows in _below_titles(source, has_header_titles):
            rows = source.with_two_ends(rows)
            if not binary:
                rows = source.reject(rows, rows.widths < 3, "there is no value (for edges without one use --binary)")
            if users is items:
                ends = list(users.number(rows.pairs()).reshape(-1, 2).T)
            else:
                ends = [users.number(rows.column(0)), items.number(rows.column(1))]
            yield Edges(ends, rows.columns(2, last_column))

    return _write_matrix(Job(files, **options), edges_of, single_domain)


@parser
def parse_adjacency(files: Files = (), *, single_domain: bool = False, **options: Any) -> list[Path]:
    """Turn `source count target...` rows into numbered edges: sources and targets apart, unless `single_domain`."""
    return _write_matrix(Job(files, **options), _adjacent_edges, single_domain)


def _write_matrix(job: Job, edges_of: Callable[..., Iterator[Edges]], single_domain: bool) -> list[Path]:
    with job:
        maps = [Maps(job, f"{job.prefix}{side}.") for side in (["user"] if single_domain else ["user", "movie"])]
        header_file = job.claim("matrix_market.info")
        users, items = maps[0].dictionary, maps[-1].dictionary
        header = write_edge_lists(job, partial(edges_of, users=users, items=items), users, items)
        job.write(header_file, [bytes(header)])
        for side in maps:
            side.write()
    return job.written


def _below_titles(source: Source, has_header_titles: bool) -> Iterator[Rows]:
    for batch, rows in enumerate(source.rows()):
        if batch == 0 and (has_header_titles or _starts_with_titles(rows)):
            rows = source.skip(rows, np.arange(len(rows)) == 0, "it holds the columns' titles")
        yield rows


def _starts_with_titles(rows: Rows) -> bool:
    """Titles have no number in them, and stand over a column of numbers."""
    if len(rows) < 2 or rows.widths[0] > rows.widths[1:].min() or rows[:1].flat().matches(DECIMAL).any():
        return False
    return any(rows[1:].column(position).matches(DECIMAL).all() for position in range(min(rows.widths[0], 3)))


def _adjacent_edges(source: Source, users: Dictionary, items: Dictionary) -> Iterator[Edges]:
    for rows in source.rows():
        rows = _counted(source, rows)
        counts = rows.widths - 2
        if users is items:
            names, is_source = _in_reading_order(rows)
            numbers = users.number(names)
            sources, targets = numbers[is_source], numbers[~is_source]
        else:
            sources, targets = users.number(rows.column(0)), items.number(rows.columns(2).flat())
        yield Edges([sources.repeat(counts), targets])


def _counted(source: Source, rows: Rows) -> Rows:
    """Each row as far as its count of targets goes."""
    rows = source.at_least_two_wide(rows)
    counts, valid = rows.column(1).integers()
    rows = source.reject(rows, ~valid | (counts < 0), "the second field is not a number of targets")
    rows = source.reject(rows, rows.column(1).integers()[0] > rows.widths - 2, "there are fewer targets than it says")
    widths = rows.column(1).integers()[0] + 2
    source.remark(rows.lines[rows.widths > widths], "there are more targets than it says; the rest were left out")
    rows = Rows(rows.fields, rows.firsts, widths, rows.lines)
    bad_lines = rows.lines.repeat(widths)[unfit_ids(rows.flat())]
    return source.reject(rows, np.isin(rows.lines, bad_lines), UNFIT_ID)


def _in_reading_order(rows: Rows) -> tuple[Spans, np.ndarray]:
    """Every source followed by its targets, and which of them are sources."""
    columns = rows.positions() - rows.firsts.repeat(rows.widths)
    return rows.flat()[columns != 1], columns[columns != 1] == 0
