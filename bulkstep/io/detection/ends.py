"""Choosing the two ends of an edge by evidence: the names of the columns first, and then the rows."""

from itertools import combinations
from typing import NamedTuple

from bulkstep.io.detection import cells, headings
from bulkstep.io.detection.preview import SAMPLE_ROWS, Preview

_MOST_COLUMNS = 30  # Rivals are sought among this many, since every pair is compared.
_MANY_ROWS = 10


class Ambiguity(NamedTuple):
    reason: str
    ends: list[int]  # the likelier ones


def choose_ends(preview: Preview, weight: int | None) -> list[int]:
    """Choose where no usual pair of names settles it. Raise an error if the evidence is against the first two."""
    free = _free_columns(preview, weight)
    if len(free) < 2:
        return [0, 1]
    first = free[:2]
    pairs = [pair.columns for pair in headings.stem_pairs(preview.header) if _may_be_ends(preview, pair)]
    if len(free) == 2 or any(sorted(pair) == first for pair in pairs):
        return next((pair for pair in pairs if sorted(pair) == first), first)
    _refuse_other_shapes(preview, free)
    varied = [pair for pair in pairs if not cells.are_few([*preview.column(pair[0]), *preview.column(pair[1])])]
    if varied and (set(varied[0]) & set(first) or not _are_one_kind(preview, first)):
        return varied[0]
    if _share_words(preview, *first):
        return first
    rivals = varied or [pair for pair in pairs if set(pair) & set(first)]
    ambiguity = (
        Ambiguity("two other columns have names with one stem", rivals[0]) if rivals else _ambiguity_of(preview, free)
    )
    if ambiguity is None:
        return first
    likely = " and ".join(str(column + 1) for column in ambiguity.ends)
    raise preview.refusal(
        f"it is not clear which columns are the two ends of an edge: {ambiguity.reason}",
        f"If they are columns {likely}, say --columns {preview.option_value(ambiguity.ends)}",
    )


def _refuse_other_shapes(preview: Preview, free: list[int]) -> None:
    """Refuse a table whose rows each hold many edges."""
    if _is_matrix(preview, free):
        shape, meaning, options = "a matrix", "each number says whether its row has an edge to its column", "matrix"
    elif _lists_neighbors(preview, free):
        shape, meaning, options = "an adjacency list", "each row is a vertex and its neighbours", "adjacency --header"
    elif any(_holds_headings(preview, column) for column in range(min(preview.width, _MOST_COLUMNS))):
        raise preview.refusal(
            "it looks like a matrix, but has more than numbers to the right of its labels",
            "Keep only the labels and the numbers or, if two columns are the ends, name them with --columns",
        )
    else:
        return
    is_readable = preview.delimiter and len(free) >= preview.width - (options == "matrix")
    cure = f"If {meaning}, say --format {options}. " if is_readable else ""
    raise preview.refusal(f"it looks like {shape}", f"{cure}If two columns are the ends, name them with --columns")


def _free_columns(preview: Preview, weight: int | None) -> list[int]:
    """List the columns that could be ends. pandas stores an index last, though it stands first in the frame."""
    columns = dict.fromkeys([*preview.index, *range(preview.width)])
    if not preview.header:
        return [column for column in columns if column != weight or column < 2]
    return [column for column in columns if column != weight and not headings.names_index(preview.header[column])]


def _may_be_ends(preview: Preview, pair: headings.StemPair) -> bool:
    if pair.in_series or headings.names_attribute(" ".join(pair.stem)):
        return False
    return preview.width == 2 or not any(cells.are_measures(preview.column(column)) for column in pair.columns)


def _may_hold_ids(preview: Preview, column: int) -> bool:
    own = preview.column(column)
    has_words = any(character.isalnum() for cell in cells.values(own) for character in cell)
    return has_words and not cells.are_measures(own) and not _is_attribute(preview, column)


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


def _ambiguity_of(preview: Preview, free: list[int]) -> Ambiguity | None:
    """Find what speaks against the first two columns. There is no doubt unless two others could take their place."""
    first, second = free[:2]
    candidates = [column for column in free[:_MOST_COLUMNS] if _may_hold_ids(preview, column)]
    if len(candidates) < 2 or not (preview.header or any(preview.column(second))):  # Tabs may only align the ids.
        return None
    if first in preview.index:
        stored = [column for column in candidates if column not in preview.index]
        ends = candidates[:2] if second in preview.index or len(stored) < 2 else stored[:2]
        return Ambiguity(f"pandas recorded column {first + 1} as the index", ends)
    sharing = next((list(pair) for pair in combinations(candidates, 2) if _share_words(preview, *pair)), None)
    for column in first, second:
        if column not in candidates and not _is_plain(preview):
            return Ambiguity(
                f"column {column + 1} does not seem to hold ids", sharing or _likeliest_pair(preview, candidates)
            )
    if len(candidates) > 2 and _numbers_the_rows(preview, candidates):
        return Ambiguity(
            f"column {first + 1} only numbers the rows", sharing or _likeliest_pair(preview, [*candidates[1:], first])
        )
    if later := next((column for column in candidates[2:] if _is_relation(preview, first, second, column)), None):
        reason = f"column {second + 1} holds words, and column {later + 1} holds ids like column {first + 1}'s"
        return Ambiguity(reason, [first, later])
    if sharing and (sharing[0] in (first, second) or not _are_one_kind(preview, [first, second])):
        return Ambiguity(f"the first two share no id, and columns {sharing[0] + 1} and {sharing[1] + 1} do", sharing)
    if len(candidates) > 2 and _tags_the_rows(preview, *candidates[:3]):
        return Ambiguity(f"column {first + 1} is unlike the next two, which share ids", candidates[1:3])
    return None


def _likeliest_pair(preview: Preview, candidates: list[int]) -> list[int]:
    """Pick the two columns to suggest where none share words."""
    varied = [column for column in candidates if not cells.are_few(preview.column(column))]
    pairs = list(combinations(varied if len(varied) > 1 else candidates, 2))
    sharing = (pair for pair in pairs if cells.share_ids(preview.column(pair[0]), preview.column(pair[1])))
    return sorted(next(sharing, pairs[0]))


def _is_plain(preview: Preview) -> bool:
    """Tell whether it is `source target weight`, in numbers."""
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


def _tags_the_rows(preview: Preview, first: int, second: int, third: int) -> bool:
    """Tell whether a word or a long number, such as a time, stands before two columns of the same integers."""
    tags, one, other = map(preview.column, (first, second, third))
    if _is_plain(preview) or not cells.are_integers([*one, *other]) or cells.are_few(other) or len(set(other)) < 3:
        return False
    if cells.are_numbers(tags):
        is_unlike = min(map(len, tags)) > max(map(len, [*one, *other]))
    else:  # It is one tag for all the rows, or a name for each.
        is_unlike = len(set(tags)) in (1, len(tags))
    return is_unlike and cells.share_ids(one, other, 0.5) and 2 * len(set(other)) > len(set(one))


def _is_relation(preview: Preview, first: int, second: int, later: int) -> bool:
    """Tell whether the rows are like `oak is_a tree`."""
    subjects, relations, objects = map(preview.column, (first, second, later))
    if cells.are_numbers(relations) or cells.are_few(objects):
        return False
    if len(set(relations)) >= len(set(objects)):  # The words are many, so the ids around them must be mostly the same.
        shared = {one for one, other in zip(subjects, objects, strict=True) if one != other} & set(objects)
        return len(shared) > max(2, len({*subjects, *objects}) * 2 / 3)
    with_objects = cells.likeness(subjects, objects)
    margin = with_objects - cells.likeness(subjects, relations)
    if 4 * len(set(relations)) > len(set(objects)):
        return margin > 0.25
    return margin > 0.1 or (with_objects >= 0.5 and 4 * len(set(relations)) <= len(set(subjects)))


def _holds_headings(preview: Preview, column: int) -> bool:
    labels = [cell for cell in preview.column(column) if not cells.is_number(cell)] if preview.header else []
    return len(set(labels) & set(preview.header) - {""}) > max(2, len(labels) // 2)


def _lists_neighbors(preview: Preview, free: list[int]) -> bool:
    """Tell whether the header is like `id,friend1,friend2,friend3`, above ids."""
    if not headings.starts_series(preview.header, free[1]) or headings.starts_series(preview.header, free[0]):
        return False
    return _may_hold_ids(preview, free[1]) and not headings.names_attribute(preview.heading(free[1]).rstrip("_1"))


def _is_matrix(preview: Preview, free: list[int]) -> bool:
    """In a matrix, zeros or gaps fill the columns that would be ids, or run down the diagonal."""
    has_labels = not all(map(cells.is_number, cells.values(preview.column(free[0]))))
    entries = free[has_labels:]
    columns = [preview.column(column) for column in entries[:_MOST_COLUMNS]]
    if len(entries) < (3 if has_labels or preview.header else 4) or not cells.are_numbers(
        [cell for column in columns for cell in column]
    ):
        return False
    zeros = [list(map(cells.is_zero, column)) for column in columns]
    rows = len(zeros[0])
    if has_labels:
        is_sparse = all(4 * sum(column) >= rows for column in zeros[:3])
        return len(set(preview.column(free[0]))) == rows and (is_sparse or cells.are_measures(columns[0]))
    if rows == len(entries) or len(entries) > rows == SAMPLE_ROWS:
        return all(column[row] for row, column in enumerate(zeros)) or all(2 * sum(own) >= rows for own in zeros[:2])
    return rows > 4 and all(set(column) <= {"0", "1"} for column in columns)
