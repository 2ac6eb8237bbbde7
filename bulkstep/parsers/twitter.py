"""Who mentions and who retweets whom, from records of three lines: `T time`, `U author's address`, `W text`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bulkstep.buffers.arrays import matches, to_numpy
from bulkstep.buffers.spans import Spans
from bulkstep.io.files.paths import Locations
from bulkstep.io.output.text import TEXT
from bulkstep.parsers.edge_lists import NumberedEdges, write_edge_lists
from bulkstep.parsers.header import Header
from bulkstep.parsers.joining import join_lines
from bulkstep.parsers.maps import Maps
from bulkstep.parsers.rows import Lines, SpanRows, split_words
from bulkstep.parsers.run import Run, RunOptions, parser
from bulkstep.parsers.tally import Tally
from bulkstep.parsers.text_file import TextFile

MENTION, RETWEET = 1, 2
MAX_NAME_BYTES = 15
PUNCTUATION = b",.\"!?#%^&*()|-'+$/:"

_ADDRESS = rf"(?i:https?://(www\.)?twitter\.com)/@?\w{{1,{MAX_NAME_BYTES}}}/?"
_TAGS = np.frombuffer(b"TUW", np.uint8)
_AT, _R, _T = b"@RT"


@parser
def parse_tweets(files: Locations = (), **options: Unpack[RunOptions]) -> list[Path]:
    """Write `author target time type` for each `@target`. The type is 2 after `RT`, else 1; times are UTC."""
    authors = Tally()
    largest = Header()

    def edges_of(file: TextFile) -> Iterator[NumberedEdges]:
        for block, records in _records(file):
            names, kinds, times = _names(file, block, records)
            numbers = maps.dictionary.number(names)
            is_author = kinds == 0
            tweets = is_author.cumsum()[~is_author] - 1
            sources, targets = numbers[is_author][tweets], numbers[~is_author]
            authors.add(numbers[is_author])
            largest.rows, largest.columns = sources.max(initial=largest.rows), targets.max(initial=largest.columns)
            yield NumberedEdges([sources, targets, times[tweets], kinds[~is_author]])

    with Run(files, **options) as run:
        maps = Maps(run, "")
        tally_file = run.claim("tweets_per_user.text")
        header_file = run.claim("mm.info")
        entries = write_edge_lists(run, edges_of, maps.dictionary, maps.dictionary).entries
        maps.write()
        run.write(tally_file, [join_lines(authors.totals())])
        run.write(header_file, [bytes(Header(largest.rows + 1, largest.columns + 1, entries, real=True))])
    return run.written


def _records(file: TextFile) -> Iterator[tuple[Lines, SpanRows]]:
    """Yield each block with the words of its whole records. A record that a block's end cuts goes to the next."""
    held = Lines(bytearray(), 1, 0)
    at_top = True
    for arrived in file.blocks():
        block = Lines(held.text + arrived.text, held.first_line, held.num_lines + arrived.num_lines)
        rows = split_words(block, PUNCTUATION)
        rows = rows.without(rows.widths == 0)
        if at_top and rows:
            at_top = False
            rows = file.skip(rows, (np.arange(len(rows)) == 0) & ~np.isin(_tags(rows), _TAGS), "it is a title")
        cut = next((size for size in (2, 1) if np.array_equal(_tags(rows[-size:]), _TAGS[:size])), 0)
        held = block.from_line(rows.lines[-cut] if cut else block.first_line + block.num_lines)
        yield block, _whole_records(file, rows[: len(rows) - cut])
    rows = split_words(held, PUNCTUATION)
    file.reject(rows, rows.widths > 0, "the file ends inside this record")


def _tags(rows: SpanRows) -> np.ndarray:
    first = rows.column(0)
    return np.where(first.lengths == 1, first.initials, 0)


def _whole_records(file: TextFile, rows: SpanRows) -> SpanRows:
    tags = _tags(rows)
    starts = np.flatnonzero((tags[:-2] == _TAGS[0]) & (tags[1:-1] == _TAGS[1]) & (tags[2:] == _TAGS[2]))
    stray = np.ones(len(rows), bool)
    stray[starts[:, np.newaxis] + np.arange(3)] = False
    return file.reject(rows, stray, "it is not part of a record of three lines that start with T, U and W")


def _names(file: TextFile, block: Lines, records: SpanRows) -> tuple[Spans, np.ndarray, np.ndarray]:
    """The names in reading order and lower case; the kind of each, 0 for an author; and each tweet's time."""
    times, dated = _times(_after_tag(block, records[::3]))
    file.reject(records[::3], ~dated, "the time is not like 2009-06-11 16:56:42")
    signed = matches(_after_tag(block, records[1::3]), _ADDRESS)
    file.reject(records[1::3], ~signed, "the author is not like http://twitter.com/name")
    good = dated & signed
    times = times[good]
    addresses = records[1::3][good]
    texts = records[2::3][good]

    words = texts.flat()
    is_rt = (words.lengths == 2) & (words.initials == _R) & (words.data[words.starts + 1] == _T)
    marked = np.flatnonzero(words.initials == _AT)  # never a line's first word, which is W
    kinds = np.append(np.zeros(len(addresses), np.int64), np.where(is_rt[marked - 1], RETWEET, MENTION))

    found = records.fields[np.append(addresses.firsts + addresses.widths - 1, texts.positions()[marked])]
    order = found.starts.argsort()
    names = _bare_names(found[order])
    kinds = kinds[order]
    real = (names.lengths > 0) & (names.lengths <= MAX_NAME_BYTES)
    return names[real], kinds[real], times


def _after_tag(block: Lines, rows: SpanRows) -> pa.Array:
    lines = block.lines()[rows.lines - block.first_line].to_arrow()
    return pc.ascii_trim_whitespace(pc.replace_substring_regex(lines, "[TU]", "", max_replacements=1))


def _times(written: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Give the seconds since 1970, and whether each is a time. Arrow alone would take 30 February for 2 March."""
    times = pc.strptime(written, "%Y-%m-%d %H:%M:%S", "s", error_is_null=True)
    valid = pc.and_kleene(times.is_valid(), pc.equal(times.cast(TEXT), written))
    return to_numpy(times.cast(pa.int64())), to_numpy(valid)


def _bare_names(words: Spans) -> Spans:
    """Each word less its `@`, up to the first character that no name has, in lower case."""
    words = Spans(words.data, words.starts + (words.initials == _AT), words.ends)
    lengths = to_numpy(pc.find_substring_regex(words.to_arrow().cast(pa.large_binary()), r"\W|$"))
    return Spans(np.frombuffer(words.data.tobytes().lower(), np.uint8).copy(), words.starts, words.starts + lengths)
