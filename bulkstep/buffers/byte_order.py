"""Names in the order of their bytes, which for UTF-8 is the order of their characters: comparing them, and merging."""

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import large_strings
from bulkstep.buffers.spans import SPARE_BYTES, copy_bytes
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, load_word

u64 = np.uint64


def merge_distinct(text: np.ndarray, offsets: np.ndarray, run_starts: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Merge sorted runs of names. Give the distinct names in order, and the position among them of each name.

    `text` has `SPARE_BYTES` after the last name, and `run_starts` ends with the number of names.
    """
    merged_text = np.empty(offsets[-1] + SPARE_BYTES, np.uint8)  # What stays untouched takes no memory.
    merged_offsets = np.zeros(len(offsets), np.int64)
    positions = np.empty(len(offsets) - 1, np.uint32)
    is_filled = run_starts[:-1] < run_starts[1:]
    runs = np.column_stack([run_starts[:-1], run_starts[1:]])[is_filled]
    count = _merge(text, offsets, runs, merged_text, merged_offsets, positions)
    return large_strings(merged_offsets[: count + 1], merged_text[: merged_offsets[count]]), positions


@inline
def leading_bytes(text: np.ndarray, position: int, end: int) -> np.uint64:
    """Give eight bytes as a number that sorts as they do. Those from `end` on count as zeros."""
    if position >= end:
        return u64(0)
    word = load_word(text, position)
    # The compiler knows these three steps for one instruction, which reverses the bytes.
    word = (word & u64(0x00FF00FF00FF00FF)) << u64(8) | word >> u64(8) & u64(0x00FF00FF00FF00FF)
    word = (word & u64(0x0000FFFF0000FFFF)) << u64(16) | word >> u64(16) & u64(0x0000FFFF0000FFFF)
    word = word << u64(32) | word >> u64(32)
    excess = u64(8 * max(0, position + 8 - end))
    return word >> excess << excess


@inline
def compare(text: np.ndarray, start: int, end: int, other_start: int, other_end: int) -> int:
    """Give a negative number if the first name comes before the other, and zero if they are the same."""
    for step in range(0, min(end - start, other_end - other_start), 8):
        word = leading_bytes(text, start + step, end)
        other_word = leading_bytes(text, other_start + step, other_end)
        if word != other_word:
            return -1 if word < other_word else 1
    return (end - start) - (other_end - other_start)


@kernel
def _merge(
    text: np.ndarray,
    offsets: np.ndarray,
    runs: np.ndarray,
    merged_text: np.ndarray,
    merged_offsets: np.ndarray,
    positions: np.ndarray,
) -> int:
    """`runs` becomes a heap: a row for each run that has names left, with its next name and its end."""
    text, offsets, runs, merged_text = borrow((text, offsets, runs, merged_text))
    size = len(runs)
    for top in range(size - 1, -1, -1):
        _sift_down(runs, top, size, text, offsets)
    count = 0
    previous = -1
    while size:
        name = runs[0, 0]
        start, end = offsets[name], offsets[name + 1]
        if previous < 0 or compare(text, start, end, offsets[previous], offsets[previous + 1]):
            copy_bytes(text, start, end, merged_text, merged_offsets[count])
            merged_offsets[count + 1] = merged_offsets[count] + end - start
            count += 1
        positions[name] = count - 1
        previous = name
        runs[0, 0] += 1
        if runs[0, 0] == runs[0, 1]:
            size -= 1
            runs[0, 0], runs[0, 1] = runs[size, 0], runs[size, 1]
        _sift_down(runs, 0, size, text, offsets)
    return count


@inline
def _sift_down(runs: np.ndarray, parent: int, size: int, text: np.ndarray, offsets: np.ndarray) -> None:
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and _comes_first(runs[child + 1, 0], runs[child, 0], text, offsets):
            child += 1
        if not _comes_first(runs[child, 0], runs[parent, 0], text, offsets):
            break
        for column in range(2):
            runs[parent, column], runs[child, column] = runs[child, column], runs[parent, column]
        parent = child


@inline
def _comes_first(name: int, other: int, text: np.ndarray, offsets: np.ndarray) -> bool:
    return compare(text, offsets[name], offsets[name + 1], offsets[other], offsets[other + 1]) < 0
