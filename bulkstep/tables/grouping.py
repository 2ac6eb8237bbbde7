"""Finding the values that several records share.

Each value goes, with its record's id, to the rank that its hash picks. A hash table there numbers the values exactly,
and only those that came more than once are sorted.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.comm.group import Comm
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import tally
from bulkstep.io.arrays import to_arrow, to_numpy
from bulkstep.io.dictionary import Dictionary
from bulkstep.io.spans import Spans, word_at
from bulkstep.jit import kernel
from bulkstep.jit.bits import hash64
from bulkstep.tables.moving import send_rows

_BATCH_ROWS = 1 << 18


class Groups(NamedTuple):
    """The values on this rank that two or more records hold."""

    values: pa.Array
    starts: np.ndarray  # Value v has the records from `starts[v]` to `starts[v + 1]`.
    records: np.ndarray  # their ids, distinct and ascending for each value

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)


def shared_values(values: pa.ChunkedArray, records: np.ndarray, comm: Comm) -> Groups:
    """`values` are int64 or large strings without nulls, and `records` has the id of the record beside each."""
    rows = pa.table({"value": values, "record": to_arrow(records)})
    arrived = [
        batch
        for piece in comm.in_lockstep(_in_batches(rows), rows[:0])
        for batch in send_rows(piece, _ranks_for(piece["value"], comm.size), comm).to_batches()
    ]
    dictionary = Dictionary()
    numbers = [dictionary.number(_spans(batch["value"])).astype(np.uint32) for batch in arrived]
    is_repeated = tally(numbers, len(dictionary) + 1) > 1
    kept = [is_repeated[own] for own in numbers]
    repeated = pa.Table.from_batches([b.filter(to_arrow(k)) for b, k in zip(arrived, kept, strict=True)], rows.schema)
    codes = np.concatenate([np.empty(0, np.uint32), *(own[k] for own, k in zip(numbers, kept, strict=True))])
    return _grouped(repeated["value"], codes, to_numpy(repeated["record"].combine_chunks()))


def _grouped(values: pa.ChunkedArray, codes: np.ndarray, records: np.ndarray) -> Groups:
    """A value's code and a record's place among the distinct ones fit one integer, which sorts quickly."""
    examples = np.zeros(codes.max(initial=0) + 1, np.int64)
    examples[codes] = np.arange(len(codes))
    places = records.astype(np.int64)
    distinct = encode([places])
    pairs = np.sort(codes.astype(np.int64) << 32 | places)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    codes = pairs >> 32
    pairs = pairs[np.bincount(codes)[codes] > 1]  # One record may hold a value twice.
    starts = np.flatnonzero(np.diff(pairs >> 32, prepend=-1, append=-2))[: None if len(pairs) else 1]
    shared = values.take(to_arrow(examples[pairs[starts[:-1]] >> 32])).combine_chunks()
    return Groups(shared, starts, distinct[pairs & 0xFFFFFFFF])


def _in_batches(rows: pa.Table) -> list[pa.Table]:
    return [rows.slice(start, _BATCH_ROWS).combine_chunks() for start in range(0, len(rows), _BATCH_ROWS)]


def _spans(values: pa.Array) -> Spans:
    return Spans.of(to_numpy(values) if pa.types.is_integer(values.type) else values)


def _ranks_for(values: pa.ChunkedArray, size: int) -> np.ndarray:
    ranks = np.zeros(len(values), np.uint32)
    if size > 1:
        spans = _spans(values.combine_chunks())
        _hash_to_ranks(spans.data, spans.starts, spans.ends, size, ranks)
    return ranks


@kernel
def _hash_to_ranks(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, size: int, ranks: np.ndarray) -> None:
    for i in range(len(starts)):
        mixed = np.uint64(0)
        for position in range(starts[i], ends[i], 8):
            mixed = hash64(mixed ^ word_at(data, position, ends[i]))
        ranks[i] = (mixed >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)
