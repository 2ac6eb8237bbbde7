"""Documents, one a line, as counts of numbered words: the input of a topic model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

import numpy as np

from bulkstep.defaults import MIN_WORD_BYTES
from bulkstep.errors import InputError
from bulkstep.io.files.paths import Locations
from bulkstep.parsers.edge_lists import NumberedEdges, write_edge_lists
from bulkstep.parsers.maps import Maps
from bulkstep.parsers.rows import Lines, split_words
from bulkstep.parsers.run import Run, RunOptions, parser
from bulkstep.parsers.text_file import TextFile

PUNCTUATION = b"!?@#$%^&*()-+.,~`'\";:"


@parser
def parse_tokens(
    files: Locations = (),
    *,
    min_threshold: int = 1,
    max_threshold: int | None = None,
    min_length: int = MIN_WORD_BYTES,
    **options: Unpack[RunOptions],
) -> list[Path]:
    """Write `document word count` for each word, in lower case, of at least `min_length` bytes.

    The thresholds are inclusive, and apply to the count within one document.
    """
    if max_threshold is not None and max_threshold < min_threshold:
        raise InputError(f"no count is both at least {min_threshold} and at most {max_threshold}")
    documents = _Documents()

    def edges_of(file: TextFile) -> Iterator[NumberedEdges]:
        for block in file.blocks():
            rows = split_words(block._replace(text=bytearray(block.text.decode().lower(), "utf-8")), PUNCTUATION)
            words = rows.flat()
            homes = documents.number(block).repeat(rows.widths)
            long_enough = words.lengths >= min_length
            first = homes[:1]  # documents are counted from here, so that a pair fits one integer
            pairs = (homes - first)[long_enough] << 32 | maps.dictionary.number(words[long_enough])
            pairs, counts = np.unique(pairs, return_counts=True)
            kept = (min_threshold <= counts) & (counts <= (counts if max_threshold is None else max_threshold))
            yield NumberedEdges([first + (pairs[kept] >> 32), pairs[kept] & 0xFFFFFFFF, counts[kept]])

    with Run(files, **options) as run:
        maps = Maps(run, run.prefix)
        write_edge_lists(run, edges_of, documents, maps.dictionary)
        maps.write()
    return run.written


class _Documents:
    """A counter that numbers the lines that are not blank, from 1 and on through all the files."""

    def __init__(self) -> None:
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def number(self, block: Lines) -> np.ndarray:
        numbers = self._count + (~block.lines().matches(r"\s*")).cumsum()
        self._count = int(numbers[-1])
        return numbers
