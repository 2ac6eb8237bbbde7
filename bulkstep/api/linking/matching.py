"""Finding the values of one column that several records share, within the memory budget.

A column that fits is matched whole. Otherwise each piece of it is sorted by *bucket*, which a value's hash picks, and
goes to a scratch file. Equal values are in one bucket, so the buckets can then be matched a few at a time.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.buffers.arrays import INTEGER, among, compute, is_text, lengths, matches, to_arrow, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.detection.cells import is_integer
from bulkstep.io.options import ReadOptions
from bulkstep.io.values.ids import NEVER_INTEGERS, usual_words
from bulkstep.io.values.names import joined_parts
from bulkstep.loading.records import LINKING, Piece, Records
from bulkstep.memory import sizing
from bulkstep.memory.spool import BatchSpool
from bulkstep.tables.grouping import Groups, hashes_of, shared_values, sieved

Parts = tuple[str, ...]  # the columns that a value is made of

_JOINED_COPIES = 8  # An integer's digits take more than it does, and are copied as the parts are joined.
_POINT_ZERO = rf"({INTEGER})\.0"
_BUCKET_BITS = 12
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # The sieve goes by the same hashes, and needs all their bits to vary.


def groups_in(parts: Parts, records: Records, reading: ReadOptions) -> Iterator[Groups]:
    """Collective. Give the shared values in one or more sets, of which every rank gets the same number."""
    comm = records.budget.comm
    monitor.progress(f"Matching {'+'.join(parts)}")
    size = sum(records.batches.column_bytes[part] for part in parts) * (1 if len(parts) == 1 else _JOINED_COPIES)
    if not records.must_spill(size + sizing.sieve_bytes(records.batches.num_rows)):
        candidates = sieved(_cells(records.whole(parts), reading, comm), comm)
        if not records.must_spill(sizing.grouping_bytes(len(candidates.ranks), candidates.size)):
            yield shared_values(candidates, comm)
            return
        del candidates
    yield from _by_buckets(parts, records, reading)


def _by_buckets(parts: Parts, records: Records, reading: ReadOptions) -> Iterator[Groups]:
    budget, comm = records.budget, records.budget.comm
    spool = BatchSpool(budget)
    spool.spill()
    counts = np.zeros(1 << _BUCKET_BITS, np.int64)
    sizes = np.zeros(len(counts))  # A few long values may outweigh all the others.
    for piece in records.pieces(parts):
        cells = _cells(piece, reading, comm)
        buckets = (hashes_of(cells["value"]) * _MIXER >> np.uint64(64 - _BUCKET_BITS)).astype(np.uint16)
        counts += np.bincount(buckets, minlength=len(counts))
        sizes += np.bincount(buckets, _cell_bytes(cells["value"]), len(counts))
        ordered = cells.append_column("bucket", to_arrow(buckets)).take(to_arrow(buckets.argsort(kind="stable")))
        with comm.agreed():
            for batch in ordered.combine_chunks().to_batches():
                spool.add(batch)
    schema = cells.schema
    del piece, cells, buckets, ordered

    running = sizing.running_bytes(sizing.RankSize(len(records.directory.names), 0, np.inf))
    in_hand = sizing.WINDOW_BYTES / 2  # The budget always sets so much aside, and smaller sets would be far too many.
    for first, stop in pairwise(_cuts(counts, sizes, max(budget.room() / 2, in_hand, 1), comm)):
        monitor.progress(f"Matching {'+'.join(parts)}", fraction=first / len(counts))
        sieving = sizes[first:stop].sum() + sizing.sieve_bytes(counts[first:stop].sum())
        budget.require(LINKING, sieving - in_hand, running)
        candidates = sieved(pa.Table.from_batches([_copy_of(batch, first, stop) for batch in spool], schema), comm)
        budget.require(LINKING, sizing.grouping_bytes(len(candidates.ranks), candidates.size) - in_hand, running)
        yield shared_values(candidates, comm)
        del candidates


def _cuts(counts: np.ndarray, sizes: np.ndarray, most_bytes: float, comm: Comm) -> list[int]:
    """Cut the buckets into ranges that would each take `most_bytes`, if all their values were shared."""
    needs = counts * (sizing.sieve_bytes(1) + sizing.grouping_bytes(1, 0)) + sizes * (1 + sizing.grouping_bytes(0, 1))
    ranges = comm.reduce(np.maximum, needs).cumsum() // most_bytes
    return [0, *(np.flatnonzero(np.diff(ranges)) + 1).tolist(), len(counts)]


def _cell_bytes(values: pa.ChunkedArray) -> np.ndarray:
    """Each cell has its record's id and an integer or an offset, and perhaps text."""
    if not is_text(values.type):
        return np.full(len(values), 16)
    return 16 + np.concatenate([np.empty(0, np.int64), *map(lengths, values.chunks)])


def _copy_of(batch: pa.RecordBatch, first: int, stop: int) -> pa.RecordBatch:
    """Copy the cells of a range of buckets, so that the file's pages can be given back."""
    bounds = to_numpy(batch["bucket"]).searchsorted(np.array([first, stop], np.uint16))
    return batch.select(["value", "record"]).take(to_arrow(np.arange(*bounds)))


def _cells(piece: Piece, reading: ReadOptions, comm: Comm) -> pa.Table:
    with comm.agreed():
        if piece.rows.num_columns > 1:
            values, ids = _of_several_columns(piece, reading)
        else:
            values, ids = _comparable(piece.rows.column_names[0], piece.rows.column(0), piece.ids)
    return pa.table({"value": values, "record": to_arrow(ids)})


def _of_several_columns(piece: Piece, reading: ReadOptions) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Join each row's parts as those of an id are. A row that has no value in one of them has none at all."""
    filled = []
    for column, cells in zip(piece.rows.column_names, piece.rows.columns, strict=True):
        if pa.types.is_nested(cells.type):
            raise InputError(f"the parts of --on A+B are columns of single values, and {column} holds {cells.type}")
        values, rows = _comparable(column, cells, np.arange(len(cells)))
        values = values.combine_chunks()
        has_value = ~are_blank(values, reading.missing) & ~are_among(values, usual_words(NEVER_INTEGERS, reading))
        filled.append((values.filter(to_arrow(has_value)), rows[has_value]))
    is_whole = np.bincount(np.concatenate([rows for _, rows in filled]), minlength=len(piece.ids)) == len(filled)
    joined = joined_parts([values.filter(to_arrow(is_whole[rows])) for values, rows in filled])
    return pa.chunked_array([joined]), piece.ids[is_whole]


def are_blank(values: pa.Array, missing: Sequence[str]) -> np.ndarray:
    is_listed = are_among(values, missing)
    if pa.types.is_integer(values.type):
        return is_listed
    return is_listed | (lengths(values) == 0) | to_numpy(compute("ascii_is_space", values))


def are_among(values: pa.Array, words: Sequence[str]) -> np.ndarray:
    if pa.types.is_integer(values.type):
        numbers = [int(word) for word in words if is_integer(word) and len(word) <= 20]
        # A hash beyond int64 has the bits of a negative number.
        bits = np.array([number % 2**64 for number in numbers if -(2**63) <= number < 2**64], np.uint64)
        return np.isin(to_numpy(values).astype(np.uint64), bits)
    return among(values, words)


def _comparable(column: str, cells: pa.ChunkedArray, ids: np.ndarray) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Return the filled cells as integers or bytes, and their records. A list stands for each of its items."""
    if isinstance(cells.type, pa.BaseExtensionType):
        cells = pa.chunked_array([chunk.storage for chunk in cells.chunks], cells.type.storage_type)
    if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type) or pa.types.is_fixed_size_list(cells.type):
        counts = compute("list_value_length", cells).fill_null(0).to_numpy()
        return _comparable(column, compute("list_flatten", cells), ids.repeat(counts))
    if pa.types.is_nested(cells.type):
        raise InputError(f"--on takes columns of single values or of lists, and {column} holds {cells.type}")
    if cells.null_count or pa.types.is_floating(cells.type):
        is_filled = ~to_numpy(cells.is_null(nan_is_null=True).combine_chunks())
        cells, ids = cells.filter(to_arrow(is_filled)), ids[is_filled]
    if pa.types.is_integer(cells.type):
        return cells if cells.type == pa.uint64() else cells.cast(pa.int64()), ids
    if "binary" in str(cells.type):
        chunks = [chunk.view(pa.large_string()) for chunk in cells.cast(pa.large_binary()).chunks]
    else:
        chunks = list(map(_without_point_zero, cells.cast(pa.large_string()).chunks))
    return pa.chunked_array(chunks, pa.large_string()), ids


def _without_point_zero(cells: pa.Array) -> pa.Array:
    """pandas writes 7 as `7.0` on a day when its column has a gap."""
    suspects = compute("filter", cells, compute("ends_with", cells, pattern=".0"))
    if not matches(suspects, _POINT_ZERO).any():
        return cells
    return compute("replace_substring_regex", cells, pattern=f"^{_POINT_ZERO}$", replacement=r"\1")
