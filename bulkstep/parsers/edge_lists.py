"""Edge lists with numbered ends, and the maps and headers that go with them."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bulkstep.io.paths import HEADER_SUFFIX
from bulkstep.parsers.header import Header
from bulkstep.parsers.job import STANDARD_OUTPUT, Job
from bulkstep.parsers.lines import join_lines
from bulkstep.parsers.rows import Rows
from bulkstep.parsers.source import Source

_UNEVEN = (
    "more or fewer fields than in the first row, so the output is not a graph. "
    "If names hold blanks, use --csv or --tsv; to drop extra fields, --ignore-rest-of-line or --binary"
)


class Edges(NamedTuple):
    columns: list[np.ndarray]  # the two ends' numbers, and any other integers
    rest: Rows | None = None  # fields that are copied


def write_edge_lists(job: Job, edges_of: Callable[[Source], Iterable[Edges]], sources: Sized, targets: Sized) -> Header:
    """Write `F.out` and its header for each input F. Returns the header of them all together."""
    outputs = [job.claim_output(source) for source in job.sources]
    header_files = {path: job.claim(f"{path}{HEADER_SUFFIX}") for path in outputs if path is not STANDARD_OUTPUT}
    headers = {path: Header(bipartite=sources is not targets) for path in outputs}
    for source, path in zip(job.sources, outputs, strict=True):
        job.write(path, _lines(source, edges_of(source), headers[path]))
    for path, header_file in header_files.items():
        job.write(header_file, [bytes(replace(headers[path], rows=len(sources), columns=len(targets)))])
    entries = sum(header.entries for header in headers.values())
    return Header(len(sources), len(targets), entries, any(header.real for header in headers.values()))


def _lines(source: Source, batches: Iterable[Edges], header: Header) -> Iterator[memoryview]:
    width, separator = None, source.separator
    for columns, rest in batches:
        header.entries += len(columns[0])
        if rest:
            if width is None:
                width = rest.widths[0]
                if rest[:1].flat().matches("(?s).*[,;].*").any():  # a reader would split `1 2 3,5` at the comma
                    separator = "\t"
            source.remark(rest.lines[rest.widths != width], _UNEVEN)
            header.real = header.real or not rest.without(rest.widths == 0).column(0).integers()[1].all()
        yield join_lines(columns, rest, separator=separator)
