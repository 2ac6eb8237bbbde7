"""Edge lists with numbered ends, and the maps and headers that go with them."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bulkstep.parsers.header import Header
from bulkstep.parsers.joining import join_lines
from bulkstep.parsers.rows import SpanRows
from bulkstep.parsers.run import Run
from bulkstep.parsers.text_file import TextFile

_UNEVEN = (
    "more or fewer fields than in the first row, so the output is not a graph. "
    "If names hold blanks, use --csv or --tsv; to drop extra fields, --ignore-rest-of-line or --binary"
)


class NumberedEdges(NamedTuple):
    columns: list[np.ndarray]  # the two ends' numbers, and any other integers
    rest: SpanRows | None = None  # fields that are copied


def write_edge_lists(
    run: Run, edges_of: Callable[[TextFile], Iterable[NumberedEdges]], sources: Sized, targets: Sized
) -> Header:
    """Write `F.out` and its header for each input F. Returns the header of them all together."""
    outputs, header_files = run.claim_edge_lists()
    headers = {path: Header(bipartite=sources is not targets) for path in outputs}
    for file, path in zip(run.files, outputs, strict=True):
        run.write(path, _lines(file, edges_of(file), headers[path]))
    for path, header_file in header_files.items():
        run.write(header_file, [bytes(replace(headers[path], rows=len(sources), columns=len(targets)))])
    entries = sum(header.entries for header in headers.values())
    return Header(len(sources), len(targets), entries, any(header.real for header in headers.values()))


def _lines(file: TextFile, batches: Iterable[NumberedEdges], header: Header) -> Iterator[memoryview]:
    width = None
    separator = file.separator
    for columns, rest in batches:
        header.entries += len(columns[0])
        if rest:
            if width is None:
                width = rest.widths[0]
                if rest[:1].flat().matches("(?s).*[,;].*").any():  # a reader would split `1 2 3,5` at the comma
                    separator = "\t"
            file.remark(rest.lines[rest.widths != width], _UNEVEN)
            header.real = header.real or not rest.without(rest.widths == 0).column(0).integers()[1].all()
        yield join_lines(columns, rest, separator=separator)
