"""The MatrixMarket header that stands beside an edge list F, as `F:info`."""

import re
from dataclasses import dataclass
from pathlib import Path

from bulkstep.io.files.paths import HEADER_SUFFIX

_LAYOUT = re.compile(rb"%%MatrixMarket.*\n(?:%.*\n)*\s*(\d{1,18}) +(\d{1,18}) +(\d{1,18})\s*")


@dataclass
class Header:
    rows: int = 0
    columns: int = 0
    entries: int = 0
    real: bool = False  # some value is not an integer
    bipartite: bool = False  # the columns were numbered apart, so that 1 in one is not 1 in the other

    def __bytes__(self) -> bytes:
        banner = f"%%MatrixMarket matrix coordinate {'real' if self.real else 'integer'} general\n"
        comment = "% bipartite\n" if self.bipartite else ""
        return f"{banner}{comment}{self.rows} {self.columns} {self.entries}\n".encode()


def read_header(edge_list: Path) -> Header | None:
    try:
        text = Path(f"{edge_list}{HEADER_SUFFIX}").read_bytes()
    except OSError:
        return None
    if not (sizes := _LAYOUT.fullmatch(text)):
        return None
    return Header(int(sizes[1]), int(sizes[2]), int(sizes[3]), bipartite=b"% bipartite" in text.splitlines())
