"""Pieces of a block of text, held as offsets into it, so that no string is ever made for one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bulkstep.buffers import arrays
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import load_word, store_word

SPARE_BYTES = 8  # Kernels read and write whole words, and so run past the end of a text.
MAX_DIGITS = 18  # So many always fit int64.
DECIMAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_MINUS, _PLUS, _ZERO = b"-+0"


@dataclass(frozen=True)
class Spans:
    data: np.ndarray  # for a kernel, with `SPARE_BYTES` at its end
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, values: "np.ndarray | pa.Array") -> "Spans":
        """Copy Arrow strings, or integers, each as its eight bytes."""
        if isinstance(values, np.ndarray):
            offsets = np.arange(len(values) + 1) * 8
            data = values.astype(np.int64).view(np.uint8)
        else:
            offsets, data = arrays.string_buffers(values)
        data = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(SPARE_BYTES, np.uint8)])
        offsets = np.subtract(offsets, offsets[0], dtype=np.int64)
        return cls(data, offsets[:-1], offsets[1:])

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: np.ndarray | slice) -> "Spans":
        return Spans(self.data, self.starts[which], self.ends[which])

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    @property
    def initials(self) -> np.ndarray:
        return self.data[self.starts]

    def text(self, index: int) -> str:
        return self.data[self.starts[index] : self.ends[index]].tobytes().decode()

    def to_arrow(self) -> pa.Array:
        """The spans must be in the order of the text. Taken with the gaps between them, they are then an array."""
        offsets = np.append(np.column_stack([self.starts, self.ends]), len(self.data))
        with_gaps = pa.Array.from_buffers(
            pa.large_string(), 2 * len(self), [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        )
        return with_gaps.take(arrays.to_arrow(np.arange(0, 2 * len(self), 2)))

    def matches(self, pattern: str) -> np.ndarray:
        return arrays.matches(self.to_arrow(), pattern)

    def integers(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each span's value, and whether it is an integer of at most `MAX_DIGITS`. Any other has the value 0."""
        values = np.zeros(len(self), np.int64)
        valid = np.zeros(len(self), bool)
        _parse_integers(self.data, self.starts, self.ends, values, valid)
        return values, valid

    def changes(self) -> np.ndarray:
        """Tell whether each span differs from the one before it. The first does."""
        changed = np.ones(len(self), bool)
        _mark_changes(self.data, self.starts, self.ends, changed)
        return changed


@inline
def byte_at(data: np.ndarray, position: int) -> int:
    return data[np.uint64(position)]  # A signed index would cost a test for wrapping around.


@inline
def word_at(data: np.ndarray, position: int, end: int) -> np.uint64:
    """Return eight bytes at once, less those from `end` on."""
    return load_word(data, position) << np.uint64(8 * max(0, position + 8 - end))


@inline
def same_bytes(one: np.ndarray, start: int, end: int, other: np.ndarray, other_start: int, other_end: int) -> bool:
    differences = np.uint64(end - start != other_end - other_start)
    for step in range(0, min(end - start, other_end - other_start), 8):
        differences |= word_at(one, start + step, end) ^ word_at(other, other_start + step, other_end)
    return differences == 0


@inline
def copy_bytes(source: np.ndarray, start: int, end: int, target: np.ndarray, target_start: int) -> None:
    """Copy whole words, and so overwrite up to seven bytes past the copy's end."""
    for step in range(0, end - start, 8):
        store_word(target, target_start + step, load_word(source, start + step))


@kernel
def _parse_integers(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, values: np.ndarray, valid: np.ndarray
) -> None:
    for i in range(len(starts)):
        position, end = starts[i], ends[i]
        sign = -1 if byte_at(data, position) == _MINUS else 1
        if sign < 0 or byte_at(data, position) == _PLUS:
            position += 1
        if not 0 < end - position <= MAX_DIGITS:
            continue
        value = 0
        while position < end and _ZERO <= byte_at(data, position) <= _ZERO + 9:
            value = 10 * value + (byte_at(data, position) - _ZERO)
            position += 1
        if position == end:
            values[i], valid[i] = sign * value, True


@kernel
def _mark_changes(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, changed: np.ndarray) -> None:
    for i in range(1, len(starts)):
        changed[i] = not same_bytes(data, starts[i], ends[i], data, starts[i - 1], ends[i - 1])
