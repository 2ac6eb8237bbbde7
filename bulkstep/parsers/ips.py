"""Consecutive ids for the IPv4 addresses in an edge list."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

import pyarrow.compute as pc

from bulkstep.buffers.arrays import to_numpy
from bulkstep.buffers.dictionary import Dictionary
from bulkstep.io.files.paths import Locations
from bulkstep.parsers.edge_lists import NumberedEdges, write_edge_lists
from bulkstep.parsers.joining import join_lines
from bulkstep.parsers.run import Run, RunOptions, parser
from bulkstep.parsers.text_file import TextFile

# No leading zeros: some programs read 010 as eight and others as ten. So an address has one spelling.
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_ADDRESS = rf"{_OCTET}(\.{_OCTET}){{3}}"


@parser
def parse_ips(
    files: Locations = (), *, binary: bool = False, ignore_rest_of_line: bool = False, **options: Unpack[RunOptions]
) -> list[Path]:
    """Number the ends of `A.B.C.D A.B.C.D value...` rows from 1. A row with an invalid address is skipped."""
    addresses = Dictionary()
    last_column = 2 if binary else 3 if ignore_rest_of_line else None

    def edges_of(file: TextFile) -> Iterator[NumberedEdges]:
        for rows in file.rows():
            rows = file.with_two_ends(rows)
            valid = rows.column(0).matches(_ADDRESS) & rows.column(1).matches(_ADDRESS)
            rows = file.skip(rows, ~valid, "an end is not an IPv4 address")
            yield NumberedEdges(list(addresses.number(rows.pairs()).reshape(-1, 2).T), rows.columns(2, last_column))

    with Run(files, **options) as run:
        (map_file,) = run.claim_maps(f"{run.prefix or 'ips'}.map")
        write_edge_lists(run, edges_of, addresses, addresses)
        octets = to_numpy(pc.split_pattern(addresses.names().to_arrow(), ".").flatten().cast("uint8"))
        packed = octets.view("<u4")  # GraphChi's number for an address: the first octet is the lowest
        order = packed.argsort()
        run.write(map_file, [join_lines([packed[order], order + 1])])
    return run.written
