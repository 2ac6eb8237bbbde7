"""The one stage that makes ids of cells, whatever table they came from and whatever they are for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import INTEGER, among, compute, is_text, lengths, matches, string_buffers, to_numpy
from bulkstep.io.faults import Faults
from bulkstep.io.file_layout import Spelling
from bulkstep.io.options import ReadOptions
from bulkstep.io.values.exponents import are_rounded, rounding_fault, written_out
from bulkstep.io.values.names import Column, checked_names, joined_names, plain_array
from bulkstep.io.values.weights import is_number
from bulkstep.wording import quoted, to_type

_FAILED_FORMULAS = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"]
NEVER_IDS = ["\\N", "NULL", *_FAILED_FORMULAS]
NEVER_INTEGERS = [*NEVER_IDS, "NA", "N/A", "n/a", "<NA>", "nan", "NaN", "None", "null", "-", "?"]

# What `--missing` does with a row that lacks an id: an edge has a second one, and a record does not.
KEEP_OTHER_END = "To keep only the other end of such rows"
LEAVE_OUT = "To leave out such rows"

WITH_ZEROS = r"(?:0|-?[1-9][0-9]*)\.0+"


class IdCells(NamedTuple):
    """A column of ids, or of one part of them."""

    cells: Column
    spelling: Spelling
    if_empty: str = "an id is empty"


def checked_ids(
    parts: Sequence[IdCells], options: ReadOptions, faults: Faults, remedy: str = LEAVE_OUT
) -> tuple[pa.Array, np.ndarray]:
    """Give the ids as integers or strings, and the rows that have none. An id is missing if any of its parts is."""
    checked = [_checked_part(part, options, faults, remedy) for part in parts]
    absent = np.logical_or.reduce([absent for _, absent in checked])
    with faults.excusing(absent):
        return joined_names([names for names, _ in checked], faults), absent


def usual_words(words: Sequence[str], options: ReadOptions) -> list[str]:
    """Give those of the words for no value on which the user has not decided."""
    return [word for word in words if word not in options.keep_word and word not in options.missing]


def for_looking_up(encoding: str | None = None, vertex_column: str | None = None) -> ReadOptions:
    """Give the options for ids that are only sought among a graph's, where a word such as NULL can join nobody."""
    return ReadOptions(encoding=encoding, vertex_column=vertex_column, missing=[""], keep_word=NEVER_INTEGERS)


def refuse_rounded_ids(column: pa.Array, faults: Faults) -> None:
    faults.add(are_rounded(column), lambda row: f"the id {rounding_fault(column[row].as_py())}")


def _checked_part(part: IdCells, options: ReadOptions, faults: Faults, remedy: str) -> tuple[pa.Array, np.ndarray]:
    column = plain_array(part.cells)
    absent = _holding(column, options.missing) if options.missing else np.zeros(len(column), bool)
    with faults.excusing(absent):
        if column.null_count:
            faults.add(to_numpy(column.is_null()), f"an id is missing. {remedy}, say --missing ''")
        if is_text(column.type):
            words = usual_words(NEVER_INTEGERS if part.spelling in ("integer", "whole") else NEVER_IDS, options)
            _refuse_words(column, words, faults, remedy)
            faults.add(lengths(column) == 0, f"{part.if_empty}. {remedy}, say --missing ''")
            with faults.excusing(_holding(column, options.keep_word, nulls=False)):
                refuse_rounded_ids(column, faults)
                if part.spelling == "whole":
                    column = _without_fractions(column, faults)
        return checked_names(column, faults), absent


def _refuse_words(column: pa.Array, words: Sequence[str], faults: Faults, remedy: str) -> None:
    def reason(row: int) -> str:
        word = column[row].as_py()
        return (
            f"{word} stands for a missing id, and as a vertex it would join strangers. {remedy}, "
            f"say --missing {to_type(word)}. If it is a real id, say --keep-word {to_type(word)}"
        )

    faults.add(_holding(column, words, nulls=False), reason)


def _holding(column: pa.Array, words: Sequence[str], nulls: bool = True) -> np.ndarray:
    """A typed column's nulls and NaNs are missing whatever word the user has for them."""
    found = to_numpy(column.is_null(nan_is_null=True)).copy() if nulls else np.zeros(len(column), bool)
    if not words:
        return found
    if not is_text(column.type):
        if not any(map(is_number, words)) or pa.types.is_null(column.type):
            return found
        column = column.cast(pa.large_string())
    offsets, text = string_buffers(column)
    sizes = np.diff(offsets)
    encoded = [word.encode() for word in words]
    # Length and first byte rule out nearly every id, which is much cheaper than hashing it.
    suspects = np.flatnonzero(sizes <= max(map(len, encoded)))
    if len(text) and all(encoded):
        initials = np.zeros(256, bool)
        initials[[word[0] for word in encoded]] = True
        suspects = suspects[initials[text.take(offsets[suspects], mode="clip")]]
    if len(suspects):
        found[suspects] |= among(compute("take", column, suspects), words)
    return found


def _without_fractions(column: pa.Array, faults: Faults) -> pa.Array:
    """Spell `2.0` as `2`."""
    if column.null_count:
        column = column.fill_null("")
    plain = written_out(compute("replace_substring_regex", column, pattern=r"\.0+$", replacement=""))
    faults.add(
        ~matches(plain, INTEGER),
        lambda row: f"the id {quoted(column[row].as_py())} is not an exact whole number, unlike those above it",
    )
    return plain
