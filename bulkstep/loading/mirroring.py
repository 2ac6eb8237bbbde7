"""Listing each edge at both ends, where the edges carry nothing.

Any edge that is listed the other way is then as good a partner as another. So a row needs no sort, only a count of
each neighbour, in a hash table that is as small as the row.
"""

import numpy as np

from bulkstep.graph.rows import Rows, empty_rows, slot_batches
from bulkstep.jit import inline, kernel
from bulkstep.memory.budget import Budget

u64 = np.uint64

_MULTIPLIER = u64(0x9E3779B97F4A7C15)
_EMPTY = -1
_ROOMY_ENTRIES = 1 << 16  # A small table is kept a quarter full, for speed. A hub's fills further, to save memory.


def with_plain_mirrors(rows: Rows, mirrors: Rows, first_address: int, budget: Budget) -> Rows:
    """Collective. Return rows of all the `mirrors` but loops, and then of the edges that found no partner in them."""
    most = rows.starts + mirrors.starts
    starts, targets, _ = empty_rows(most, rows.targets.dtype, None, budget)
    starts = np.zeros_like(starts)
    most_entries = 3 * mirrors.degrees.max(initial=0) + 2 * _ROOMY_ENTRIES
    table = np.empty((most_entries, 2), np.int64)  # What stays untouched takes no memory.
    for slots in slot_batches(most):
        _merge_rows(slots.start, slots.stop, first_address, rows[:2], mirrors[:2], table, starts, targets)
    return Rows(starts, targets[: starts[-1]], None)


@kernel
def _merge_rows(
    first_slot: int,
    stop_slot: int,
    first_address: int,
    rows: tuple[np.ndarray, np.ndarray],
    mirrors: tuple[np.ndarray, np.ndarray],
    table: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
) -> None:
    """An entry of the table is a neighbour, and the number of its mirrors that have no partner yet."""
    count = u64(starts[first_slot])
    for slot in range(first_slot, stop_slot):
        backward = range(u64(mirrors[0][slot]), u64(mirrors[0][slot + 1]))
        bits = u64(1)
        while u64(1) << bits < u64(min(4 * len(backward), 4 * len(backward) // 3 + _ROOMY_ENTRIES)):
            bits += u64(1)
        for i in range(u64(1) << bits):
            table[i, 0], table[i, 1] = _EMPTY, 0
        for edge in backward:
            neighbor = mirrors[1][edge]
            if neighbor != first_address + slot:
                entry = _entry_of(neighbor, table, bits)
                table[entry, 0] = targets[count] = neighbor
                table[entry, 1] += 1
                count += u64(1)
        for edge in range(u64(rows[0][slot]), u64(rows[0][slot + 1])):
            neighbor = targets[count] = rows[1][edge]
            entry = _entry_of(neighbor, table, bits)
            has_partner = table[entry, 1] > 0
            table[entry, 1] -= has_partner
            count += u64(not has_partner)
        starts[slot + 1] = count


@inline
def _entry_of(neighbor: int, table: np.ndarray, bits: np.uint64) -> np.uint64:
    """Find the neighbour's entry among the first 2 ** `bits`, or the empty one where it belongs."""
    entry = u64(neighbor) * _MULTIPLIER >> u64(64) - bits
    while (table[entry, 0] != _EMPTY) & (table[entry, 0] != neighbor):
        entry = entry + u64(1) & (u64(1) << bits) - u64(1)
    return entry
