"""Sums over adjacent rows that have the same two ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow.compute as pc

from bulkstep import monitor
from bulkstep.buffers.arrays import to_arrow, to_numpy
from bulkstep.buffers.spans import DECIMAL
from bulkstep.defaults import SUMMED_COLUMN
from bulkstep.errors import InputError
from bulkstep.io.files.paths import HEADER_SUFFIX, Locations
from bulkstep.io.output.funnel import Buffer
from bulkstep.io.output.text import TEXT, delimited
from bulkstep.jit import kernel
from bulkstep.parsers.header import Header, read_header
from bulkstep.parsers.joining import join_lines
from bulkstep.parsers.rows import SpanRows
from bulkstep.parsers.run import Run, RunOptions, parser
from bulkstep.parsers.text_file import TextFile

_EXACT_SUMS = 9e18  # a little under 2**63, since a rounded sum is compared with it


@parser
def aggregate_edges(
    files: Locations = (), *, column: int = SUMMED_COLUMN, bipartite: bool | None = None, **options: Unpack[RunOptions]
) -> list[Path]:
    """Write `from to sum` for each group of adjacent rows with the same ends, summing the 1-based `column`.

    The output is bipartite if the input's header says so, unless `bipartite` is given.
    """
    if not 1 <= column < 2**31:
        raise InputError(f"there is no column {column}: the first is 1")
    with Run(files, **options) as run:
        outputs, header_files = run.claim_edge_lists()
        for file, path in zip(run.files, outputs, strict=True):
            header = Header()
            run.write(path, _lines(file, column, header))
            if path in header_files:
                header.bipartite = _is_bipartite(file, header) if bipartite is None else bipartite
                run.write(header_files[path], [bytes(header)])
    return run.written


@dataclass
class _Sums:
    """Integers are summed exactly. A group that has any other number takes the rounded sum of all its values."""

    ends: SpanRows
    exact: np.ndarray
    rounded: np.ndarray
    whole: np.ndarray

    def __getitem__(self, which: slice) -> "_Sums":
        return _Sums(self.ends[which], self.exact[which], self.rounded[which], self.whole[which])

    def pair(self, group: int) -> tuple[str, str]:
        first = self.ends.firsts[group]
        return self.ends.fields.text(first), self.ends.fields.text(first + 1)

    def carry_in(self, earlier: "_Sums") -> None:
        self.exact[:1] += earlier.exact
        self.rounded[:1] += earlier.rounded
        self.whole[:1] &= earlier.whole


def _lines(file: TextFile, column: int, header: Header) -> Iterator[Buffer]:
    last = None  # a block's last group may go on in the next
    for rows in file.rows():
        sums = _sums(file, rows, column)
        if not sums.ends:
            continue
        if last and last.pair(0) == sums.pair(0):
            sums.carry_in(last)
        elif last:
            yield _formatted(last, file, header)
        yield _formatted(sums[:-1], file, header)
        last = sums[-1:]
    if last:
        yield _formatted(last, file, header)


def _sums(file: TextFile, rows: SpanRows, column: int) -> _Sums:
    rows = file.with_two_ends(rows)
    rows = file.reject(rows, rows.widths < column, f"there is no column {column}")
    fields = rows.column(column - 1)
    exact, whole = fields.integers()
    rounded = exact.astype(np.float64)
    if not whole.all():
        decimal = fields.matches(DECIMAL)
        rounded[~decimal] = np.nan
        rounded[decimal] = to_numpy(fields[decimal].to_arrow().cast("float64"))
        finite = np.isfinite(rounded)
        rows = file.reject(rows, ~finite, f"column {column} is not a number")
        exact, rounded, whole = exact[finite], rounded[finite], whole[finite]
    starts_group = rows.column(0).changes() | rows.column(1).changes()
    ends = rows[np.flatnonzero(starts_group)].columns(0, 2)
    sums = _Sums(ends, np.zeros(len(ends), np.int64), np.zeros(len(ends)), np.ones(len(ends), bool))
    _add_groups(starts_group, exact, rounded, whole, sums.exact, sums.rounded, sums.whole)
    return sums


@kernel
def _add_groups(
    starts_group: np.ndarray,
    exact: np.ndarray,
    rounded: np.ndarray,
    whole: np.ndarray,
    exact_sums: np.ndarray,
    rounded_sums: np.ndarray,
    all_whole: np.ndarray,
) -> None:
    group = -1
    for row in range(len(starts_group)):
        group += starts_group[row]
        exact_sums[group] += exact[row]
        rounded_sums[group] += rounded[row]
        all_whole[group] &= whole[row]


def _formatted(sums: _Sums, file: TextFile, header: Header) -> Buffer:
    sources, targets = sums.ends.column(0), sums.ends.column(1)
    header.rows = sources.integers()[0].max(initial=header.rows)
    header.columns = targets.integers()[0].max(initial=header.columns)
    header.entries += len(sources)
    whole = sums.whole & (abs(sums.rounded) < _EXACT_SUMS)
    if whole.all():
        return join_lines([], sums.ends, [sums.exact], separator=file.separator)
    header.real = True
    texts = pc.if_else(to_arrow(whole), to_arrow(sums.exact).cast(TEXT), to_arrow(sums.rounded).cast(TEXT))
    return delimited([sources.to_arrow(), targets.to_arrow(), texts], file.separator)


def _is_bipartite(file: TextFile, seen: Header) -> bool:
    """Go by the file's header. A sorted copy has none, so that of a file with the same measures will do."""
    if header := read_header(file.path):
        return header.bipartite
    path = file.path
    for header_file in sorted(path.parent.glob(f"*{HEADER_SUFFIX}")):
        original = Path(str(header_file).removesuffix(HEADER_SUFFIX))
        if (
            original.is_file()
            and original.stat().st_size == path.stat().st_size
            and (header := read_header(original))
            and header.entries == file.num_rows
            and (0 < seen.rows <= header.rows and 0 < seen.columns <= header.columns)
            and header.bipartite
        ):
            monitor.note(f"Taking {path} for a sorted copy of {original}, which is bipartite")
            return True
    return False
