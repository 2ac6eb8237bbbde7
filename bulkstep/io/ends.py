"""Choosing the two ends of an edge by evidence: the names of the columns first, and then the rows."""

from itertools import combinations
from typing import NamedTuple

from bulkstep.io import cells, headings
from bulkstep.io.preview import SAMPLE_ROWS, Preview

_MOST_COLUMNS = 30  # Rivals are sought among this many, since every pair is compared.
_MANY_ROWS = 10


class Doubt(NamedTuple):
    reason: str
    ends: list[int]  # the likelier ones


def choose_ends(preview: Preview, weight: int | None) -> list[int]:
    """Choose where no usual pair of names settles it. Raise an error if the evidence is against the first two."""
    free = _free_columns(preview, weight)
    if len(free) < 2:
        return [0, 1]
    pair = next((pair.columns for pair in headings.stem_pairs(preview.header) if _may_be_ends(preview, pair)), None)
    first = free[:2]
    if len(free) == 2 or (pair and set(pair) & set(first)):
        return pair or first
    if _is_matrix(preview, free):
        cure = "If each number says whether its row has an edge to its column, say --format matrix. " * bool(
            preview.delimiter
        )
        raise preview.refusal("it looks like a matrix", f"{cure}If two columns are the ends, name them with --columns")
    if pair and not _are_one_kind(preview, first):
        return pair
    if _share_words(preview, *first):
        return first
    doubt = Doubt("two later columns have names with one stem", pair) if pair else _doubt_about(preview, free)
    if doubt is None:
        return first
    likely = " and ".join(str(column + 1) for column in doubt.ends)
    raise preview.refusal(
        f"it is not clear which columns are the two ends of an edge: {doubt.reason}",
        f"If they are columns {likely}, say --columns {preview.option_value(doubt.ends)}",
    )


def _free_columns(preview: Preview, weight: int | None) -> list[int]:
    """List the columns that could be ends. pandas stores an index last, though it stands first in the frame."""
    columns = dict.fromkeys([*preview.index, *range(preview.width)])
    if not preview.header:
        return [column for column in columns if column != weight or column < 2]
    return [column for column in columns if column != weight and not headings.names_index(preview.header[column])]


def _may_be_ends(preview: Preview, pair: headings.StemPair) -> bool:
    if pair.in_series or headings.names_attribute(" ".join(pair.stem)):
        return False
    if preview.width == 2:
        return True
    one, other = map(preview.column, pair.columns)
    return not (cells.are_measures(one) or cells.are_measures(other) or cells.are_few([*one, *other]))


def _may_hold_ids(preview: Preview, column: int) -> bool:
    own = preview.column(column)
    return bool(cells.values(own)) and not cells.are_measures(own) and not _is_attribute(preview, column)


def _is_attribute(preview: Preview, column: int) -> bool:
    return headings.names_attribute(preview.heading(column))


def _are_one_kind(preview: Preview, columns: list[int]) -> bool:
    one, other = map(preview.column, columns)
    are_ids = all(_may_hold_ids(preview, column) for column in columns) and not cells.are_row_numbers(one)
    return are_ids and (cells.look_alike(one, other) or cells.share_ids(one, other))


def _share_words(preview: Preview, one: int, other: int) -> bool:
    """Small numbers turn up in any two columns, so only text counts."""
    left, right = preview.column(one), preview.column(other)
    if cells.are_numbers(left) or cells.are_numbers(right) or cells.are_measures(left):
        return False
    return cells.share_ids(left, right) and not cells.are_few([*left, *right])


def _doubt_about(preview: Preview, free: list[int]) -> Doubt | None:
    """Find what speaks against the first two columns. There is no doubt unless two others could take their place."""
    first, second = free[:2]
    candidates = [column for column in free[:_MOST_COLUMNS] if _may_hold_ids(preview, column)]
    if len(candidates) < 2 or not (preview.header or any(preview.column(second))):  # Tabs may only align the ids.
        return None
    if first in preview.index:
        stored = [column for column in candidates if column not in preview.index]
        ends = candidates[:2] if second in preview.index or len(stored) < 2 else stored[:2]
        return Doubt(f"pandas recorded column {first + 1} as the index", ends)
    sharing = next((list(pair) for pair in combinations(candidates, 2) if _share_words(preview, *pair)), None)
    for column in first, second:
        if column not in candidates and not _is_plain(preview):
            return Doubt(f"column {column + 1} does not seem to hold ids", sharing or candidates[:2])
    if len(candidates) > 2 and _numbers_the_rows(preview, candidates):
        return Doubt(f"column {first + 1} only numbers the rows", sharing or candidates[1:3])
    if later := next((column for column in candidates[2:] if _is_relation(preview, first, second, column)), None):
        reason = f"column {second + 1} holds a few words, and column {later + 1} holds ids like column {first + 1}'s"
        return Doubt(reason, [first, later])
    if sharing and (sharing[0] in (first, second) or not _are_one_kind(preview, [first, second])):
        return Doubt(f"the first two share no id, and columns {sharing[0] + 1} and {sharing[1] + 1} do", sharing)
    return None


def _is_plain(preview: Preview) -> bool:
    """Whether it is `source target weight`, in numbers."""
    return preview.width == 3 and not preview.header and all(cells.are_numbers(preview.column(n)) for n in range(3))


def _numbers_the_rows(preview: Preview, candidates: list[int]) -> bool:
    """A path or a table of parents counts up in its first column too, so the next two must look like ends."""
    numbers, one, other = map(preview.column, candidates[:3])
    if _is_plain(preview) or not cells.are_row_numbers(numbers) or not cells.look_alike(one, other):
        return False
    if not cells.are_numbers(one):
        return True
    name = headings.words(preview.heading(candidates[0]))
    if {"edge", "link", "index", "idx", "row", "no"} & set(name) or name == ["id"]:
        return True
    return len(numbers) >= _MANY_ROWS and preview.width > 3 and not cells.are_few(other) and cells.share_ids(one, other)


def _is_relation(preview: Preview, first: int, second: int, later: int) -> bool:
    """Whether the rows are like `oak is_a tree`."""
    subjects, relations, objects = map(preview.column, (first, second, later))
    if cells.are_numbers(relations) or not len(set(relations)) < len(set(objects)):
        return False
    return cells.look_alike(subjects, objects) and not cells.look_alike(subjects, relations)


def _is_matrix(preview: Preview, free: list[int]) -> bool:
    """In a matrix, zeros fill the columns that would be ids, or run down the diagonal."""
    has_labels = not cells.are_numbers(preview.column(free[0]))
    entries = free[has_labels:]
    if len(entries) < 4 - has_labels or not all(cells.are_numbers(preview.column(n)) for n in entries[:_MOST_COLUMNS]):
        return False
    columns = [preview.column(column) for column in entries[:_MOST_COLUMNS]]
    zeros = [[not cell.strip("0.") for cell in column] for column in columns]
    rows = len(zeros[0])
    if has_labels:
        is_sparse = all(4 * sum(column) >= rows for column in zeros[:3])
        return len(set(preview.column(free[0]))) == rows and (is_sparse or cells.are_measures(columns[0]))
    if rows == len(entries) or len(entries) > rows == SAMPLE_ROWS:
        return all(column[row] for row, column in enumerate(zeros)) or all(2 * sum(own) >= rows for own in zeros[:2])
    return rows > 4 and all(set(column) <= {"0", "1"} for column in columns)
