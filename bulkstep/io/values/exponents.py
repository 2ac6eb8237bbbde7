"""Ids that some program took for numbers, and wrote with an exponent. Some are exact, and others have lost digits."""

import re

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import compute, matches, string_buffers, to_arrow, to_numpy

ANY_PROGRAMS = r"-?[0-9](?:[.,][0-9]{1,22})?[eE]\+[0-9]{2,3}"
SPREADSHEETS = ANY_PROGRAMS.replace("[eE]", "E")

_NUMPYS = r"\.[0-9]{15,22}[eE]\+(?:0[0-9]|1[0-4])"
_PRINTFS = r"\.[0-9]{6,22}[eE]\+0[0-6]"
_RS = r"(?:\.[0-9]{1,4})?e\+(?:0[5-9]|1[0-4])"  # R writes `1e+05` only because it is shorter than `100000`.
_EXACT = f"-?[0-9](?:{_NUMPYS}|{_PRINTFS}|{_RS})"
_LONGEST = 30  # bytes, which rules out UUIDs and hashes at a glance


def is_exactly_whole(text: str) -> bool:
    return bool(re.fullmatch(_EXACT, text)) and float(text).is_integer()


def written_out(column: pa.Array) -> pa.Array:
    """Spell `1e+05` as `100000`, and so every whole number that is exact."""
    if not _may_have_exponents(column):
        return column
    column = column.fill_null("")
    is_whole = matches(column, _EXACT).copy()
    numbers = to_numpy(compute("filter", column, is_whole).cast(pa.float64()))
    is_whole[is_whole.copy()] = kept = numbers == np.trunc(numbers)
    return compute("replace_with_mask", column, is_whole, to_arrow(numbers[kept].astype(np.int64)).cast(column.type))


def are_rounded(column: pa.Array, pattern: str = ANY_PROGRAMS) -> np.ndarray:
    """Tell which texts have too few digits to be exact, as Excel's `1.23457E+11` has."""
    if not _may_have_exponents(column):
        return np.zeros(len(column), bool)
    column = column.fill_null("")
    return matches(column, pattern) & ~matches(column, _EXACT)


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
    return bool(np.isin(text[np.flatnonzero(text[1:] == ord("+"))], list(b"eE")).any())
