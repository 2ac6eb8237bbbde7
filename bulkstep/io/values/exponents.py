"""Ids that some program took for numbers, and wrote with an exponent. Some are exact, and others have lost digits."""

import re

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, matches, string_buffers, to_arrow, to_numpy

WITH_EXPONENT = r"-?[0-9](?:[.,][0-9]{1,22})?[eE]\+[0-9]{2,3}"
AS_IN_SPREADSHEETS = WITH_EXPONENT.replace("[eE]", "E")
_LONGEST = 30  # bytes in such a number, which rules out UUIDs and hashes at a glance

# A number is exact if it shows every digit before the point, and there are no more than the 15 that a float holds.
_ALL_DIGITS = "|".join(rf"\.[0-9]{{{power},22}}[eE]\+0?{power:02}" for power in range(15))
_EXACT = rf"-?[0-9](?:[eE]\+0?00|{_ALL_DIGITS})"
_AS_IN_R = r"-?[1-9](?:\.[0-9]{1,4})?e\+[0-9]{2}"  # R writes `1e+05` because it is shorter, and loses nothing.
UNROUNDED = f"{_EXACT}|{_AS_IN_R}"


def is_exactly_whole(text: str) -> bool:
    return bool(re.fullmatch(_EXACT, text)) and float(text).is_integer()


def written_out(column: pa.Array) -> pa.Array:
    """Spell `1.23e+02` as `123`, and so every whole number of up to 15 digits. The column has no nulls."""
    if not _may_have_exponents(column):
        return column
    is_exact = matches(column, UNROUNDED)
    numbers = np.full(len(column), np.nan)
    numbers[is_exact] = to_numpy(compute("filter", column, is_exact).cast(pa.float64()))
    is_whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 1e15)
    integers = to_arrow(numbers[is_whole].astype(np.int64))
    return compute("replace_with_mask", column, is_whole, integers.cast(column.type))


def are_rounded(column: pa.Array, pattern: str = WITH_EXPONENT) -> np.ndarray:
    """Tell which texts have too few digits to be exact, as Excel's `1.23457E+11` has."""
    if not _may_have_exponents(column):
        return np.zeros(len(column), bool)
    column = column.fill_null("")
    return matches(column, pattern) & ~matches(column, UNROUNDED)


def rounding_fault(text: str) -> str:
    return (
        f"{text} may have been rounded, as a spreadsheet does to long ids, and would then join strangers. "
        "Write the file again from its source, with that column as text"
    )


def _may_have_exponents(column: pa.Array) -> bool:
    """Looking for `e+` in all the bytes at once is far quicker than matching each text."""
    offsets, text = string_buffers(column)
    if np.diff(offsets).min(initial=_LONGEST + 1) > _LONGEST:
        return False
    text = text[offsets[0] : offsets[-1]]
    before_pluses = text[np.flatnonzero(text[1:] == ord("+"))]
    return bool(np.isin(before_pluses, list(b"eE")).any())
