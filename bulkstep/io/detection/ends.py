"""Choosing the two ends of an edge. The first of `RULES` that applies decides, or asks."""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import combinations
from typing import NoReturn

from bulkstep.io.detection import cells, headings
from bulkstep.io.detection.preview import SAMPLE_ROWS, Preview
from bulkstep.wording import counted

Ends = list[int]

_MOST_COLUMNS = 30  # Rivals are sought among this many, since every pair is compared.
_MANY_ROWS = 10
_NAME_THE_ENDS = "If two columns are the ends, name them with --columns FROM,TO"


class Table:
    """What the rules go by. The rows of a typed file are read only if its names do not settle it."""

    def __init__(self, preview: Preview, names: list[str], weight: int | None) -> None:
        self.preview = preview
        self.column = cache(preview.ids)
        self.names = names  # with those that `key=value` folders give
        order = dict.fromkeys([*preview.index, *range(preview.width)])  # pandas stores an index last.
        if preview.header:
            free = [column for column in order if column != weight and not headings.names_index(names[column])]
        else:
            free = [column for column in order if column != weight or column < 2]
        self.free = free if len(free) > 1 else [0, 1]
        self.first = self.free[:2]

    @cached_property
    def candidates(self) -> list[int]:
        return list(filter(self.preview.may_hold_ids, self.free[:_MOST_COLUMNS]))

    def stem_pairs(self) -> list[headings.StemPair]:
        """Pairs such as `score1,score2` describe an edge, and a series only numbers the columns."""
        return [
            pair
            for pair in headings.stem_pairs(self.preview.header)
            if not pair.in_series and not headings.names_attribute(" ".join(pair.stem))
            if self.preview.width == 2 or not any(cells.are_measures(self.column(column)) for column in pair.columns)
        ]

    def sharing_pairs(self, share: Callable[[list[str], list[str]], bool]) -> list[Ends]:
        return [list(pair) for pair in combinations(self.candidates, 2) if share(*map(self.column, pair))]

    def are_first_alike(self) -> bool:
        one, other = map(self.column, self.first)
        is_longer = cells.are_numbers(one) and min(map(len, one)) > max(map(len, other))  # as a time is
        are_ids = all(map(self.preview.may_hold_ids, self.first)) and not cells.are_row_numbers(one)
        return are_ids and ((cells.look_alike(one, other) and not is_longer) or cells.share_ids(one, other))

    def ask(self, reason: str, suspect: int | None = None) -> NoReturn:
        """The hint names two columns only if their names or their shared ids single them out."""
        others = [column for column in self.candidates if column != suspect]
        named = [pair.columns for pair in self.stem_pairs() if pair.stem]
        # Small numbers turn up in any column, so they count only where nothing else is left.
        sharing = self.sharing_pairs(cells.share_words)
        if len(others) == 2 and cells.share_ids(*map(self.column, others)):
            sharing = [others]
        if len(named or sharing) == 1:
            ends = sorted((named or sharing)[0], key=lambda column: headings.names_target(self.names[column]))
            cure = f"If they are columns {ends[0] + 1} and {ends[1] + 1}, say --columns {self.preview.typed_as(ends)}"
        else:
            cure = f"Ids may be in {self.preview.listed(self.candidates or self.free)}. Say --columns FROM,TO"
        raise self.preview.refusal(f"it is not clear which columns are the two ends of an edge: {reason}", cure)


def choose_ends(preview: Preview, names: list[str], weight: int | None) -> Ends:
    table = Table(preview, names, weight)
    return next(filter(None, (rule(table) for rule in RULES.values())), table.first)


def _two_usual_pairs(table: Table) -> None:
    pairs = headings.usual_pairs(table.preview.header)
    if any(set(pair).isdisjoint(pairs[0]) for pair in pairs):
        table.ask("it has two usual pairs of names")


def _usual_pair(table: Table) -> Ends | None:
    ends = headings.usual_ends(table.preview.header) or headings.usual_ends(table.names)
    if ends is None or headings.starts_series(table.preview.header, ends[0]):  # `id1,id2,id3` only number the columns.
        return None
    return None if min(ends) >= table.preview.width >= 2 else ends  # Folders such as `from=2020/to=2021` are no ends.


def _one_column(table: Table) -> None:
    if (width := table.preview.width) < 2:
        raise table.preview.refusal(f"it has {counted(width, 'column')}, and needs 2", "An edge has two ends")


def _one_stem_first(table: Table) -> Ends | None:
    return next((pair.columns for pair in table.stem_pairs() if sorted(pair.columns) == sorted(table.first)), None)


def _long_rows(table: Table) -> None:
    rows = len(table.column(0))
    if 0 < rows <= 3 and len(table.free) > max(4, 2 * rows) and not any(map(str.isalpha, "".join(table.names))):
        row = [table.column(column)[0] for column in table.free[1:_MOST_COLUMNS]]
        if cells.are_integers(row) or cells.look_alike(row[:1], row[1:]):
            cure = f"If so, save an edge in each row. {_NAME_THE_ENDS}"
            raise table.preview.refusal("its rows are few and long, and each column may be an edge", cure)


def _matrix(table: Table) -> None:
    """In a matrix, zeros or gaps fill the columns that would be ids, or run down the diagonal."""
    preview, labels = table.preview, table.column(table.free[0])
    has_labels = not all(map(cells.is_number, cells.values(labels)))
    entries = table.free[has_labels:]
    columns = list(map(table.column, entries[:_MOST_COLUMNS]))
    least = 3 if has_labels or preview.header else 4
    if len(entries) < least or not cells.are_numbers([cell for column in columns for cell in column]):
        return
    zeros = [list(map(cells.is_zero, column)) for column in columns]
    rows = len(labels)
    if has_labels:
        is_sparse = all(4 * sum(column) >= rows for column in zeros[:3])
        is_matrix = len(set(labels)) == rows and (is_sparse or cells.are_measures(columns[0]))
    elif rows == len(entries) or len(entries) > rows == SAMPLE_ROWS:
        is_matrix = all(own[row] for row, own in enumerate(zeros)) or all(2 * sum(own) >= rows for own in zeros[:2])
    else:
        is_matrix = rows > 4 and all(set(column) <= {"0", "1"} for column in columns)
    if is_matrix:
        cure = "If each number says whether its row has an edge to its column, say --format matrix. "
        is_readable = preview.delimiter and len(table.free) >= preview.width - 1
        raise preview.refusal("it looks like a matrix", (cure if is_readable else "") + _NAME_THE_ENDS)


def _headings_in_a_column(table: Table) -> None:
    for column in range(min(len(table.preview.header), _MOST_COLUMNS)):
        labels = [cell for cell in table.column(column) if not cells.is_number(cell)]
        if len(set(labels) & set(table.preview.header) - {""}) > max(2, len(labels) // 2):
            problem = "it looks like a matrix, but has more than numbers to the right of its labels"
            raise table.preview.refusal(problem, f"Keep only the labels and the numbers. {_NAME_THE_ENDS}")


def _columns_of_neighbors(table: Table) -> None:
    preview, (first, second) = table.preview, table.first
    is_series = headings.starts_series(preview.header, second) and not headings.starts_series(preview.header, first)
    if is_series and preview.may_hold_ids(second) and not headings.names_attribute(table.names[second].rstrip("_1")):
        cure = "If each row is a vertex and its neighbours, say --format adjacency --header. "
        is_readable = preview.delimiter and len(table.free) == preview.width
        raise preview.refusal("it looks like an adjacency list", (cure if is_readable else "") + _NAME_THE_ENDS)


def _one_stem_elsewhere(table: Table) -> Ends | None:
    """Flags and kinds have such names too, and so do the attributes of two ends that stand before them."""
    pairs = [pair.columns for pair in table.stem_pairs()]
    varied = [pair for pair in pairs if not cells.are_few([*table.column(pair[0]), *table.column(pair[1])])]
    if varied and (set(varied[0]) & set(table.first) or not table.are_first_alike()):
        return varied[0]
    has_rival = varied or any(set(pair) & set(table.first) for pair in pairs)
    if has_rival and not _first_two_share_words(table):
        table.ask("two other columns have names with one stem")
    return None


def _target_first(table: Table) -> None:
    if headings.names_target(name := table.names[table.first[0]]):
        table.ask(f"{name!r} would be the source")


def _no_other_choice(table: Table) -> Ends | None:
    is_aligned = not table.preview.header and not any(table.column(table.first[1]))  # Tabs may only align the ids.
    return table.first if len(table.free) == 2 or len(table.candidates) < 2 or is_aligned else None


def _three_numbers(table: Table) -> Ends | None:
    is_bare = table.preview.width == 3 and not table.preview.header
    return table.first if is_bare and all(cells.are_numbers(table.column(column)) for column in range(3)) else None


def _first_two_share_words(table: Table) -> Ends | None:
    return table.first if cells.share_words(*map(table.column, table.first)) else None


def _no_ids(table: Table) -> None:
    for column in table.first:
        if column in table.preview.index:
            table.ask(f"pandas recorded column {column + 1} as the index", column)
        if not table.preview.may_hold_ids(column):
            table.ask(f"column {column + 1} does not seem to hold ids", column)


def _row_numbers(table: Table) -> None:
    """A path or a table of parents counts up in its first column too, so the next two must look like ends."""
    if len(table.candidates) < 3:
        return
    first = table.first[0]
    keys, one, other = map(table.column, table.candidates[:3])
    if cells.are_numbers(one):
        are_ends = len(keys) >= _MANY_ROWS and not cells.are_few(other) and cells.share_ids(one, other)
        is_key = cells.are_row_numbers(keys) and (are_ends or headings.names_row(table.names[first]))
    else:
        is_key = cells.are_integers(keys) and len(set(keys)) == len(keys) > 1
    if is_key and cells.look_alike(one, other):
        table.ask(f"column {first + 1} only numbers the rows", first)


def _relation_between(table: Table) -> None:
    first, second = table.first
    subjects, relations = map(table.column, table.first)
    for later in table.candidates[2:]:
        objects = table.column(later)
        alike = cells.likeness(subjects, objects)
        margin = alike - cells.likeness(subjects, relations)
        kinds = len(set(relations))
        are_words = not cells.are_numbers(relations) and not cells.are_few(objects) and kinds < len(set(objects))
        if are_words and 4 * kinds <= len(set(objects)):
            is_doubtful = margin > 0.1 or (alike >= 0.5 and 4 * kinds <= len(set(subjects)))
        else:
            is_doubtful = margin > 0.25 and (are_words or table.preview.holds_lists(later))
        if is_doubtful:
            table.ask(f"column {second + 1} holds words, and column {later + 1} ids like column {first + 1}'s", second)


def _one_noun_elsewhere(table: Table) -> None:
    keys = [column for column in table.candidates[2:] if headings.says_id(table.names[column])]
    nouns = [headings.noun(table.names[column]) for column in keys]
    if len(set(nouns)) < len(nouns) and headings.name_two_kinds([table.names[column] for column in table.first]):
        table.ask("the first two are named for different things, and two others for the same")


def _others_share_ids(table: Table) -> None:
    pairs = table.sharing_pairs(cells.share_words)
    if table.are_first_alike():
        pairs = [pair for pair in pairs if set(pair) & set(table.first)]
    elif not cells.share_ids(*map(table.column, table.first)):
        pairs += table.sharing_pairs(cells.share_many_integers)
    for one, other in (pair for pair in pairs if pair != table.first):
        suspect = next(column for column in table.first if column not in (one, other))
        table.ask(f"the first two share no id, and columns {one + 1} and {other + 1} do", suspect)


def _a_third_kind(table: Table) -> None:
    """An order's line names the order, its customer and a product, and any two of them make a graph."""
    first = [table.names[column] for column in table.first]
    if not table.preview.header or not headings.name_two_kinds(first):
        return
    are_marked = all(map(headings.says_id, first))  # A column without that mark then only describes them.
    for column in table.candidates[2:]:
        name = table.names[column]
        names_ids = headings.says_id(name) or (headings.names_entity(name) and not are_marked)
        is_another_kind = all(headings.noun(end) not in name.lower() for end in first)
        if names_ids and is_another_kind and not cells.are_few(table.column(column)):
            table.ask(f"the first two are named for different things, and column {column + 1} for a third")


# A rule gives the ends, raises a question, or passes. If all pass, the ends are the first two columns.
RULES: dict[str, Callable[[Table], Ends | None]] = {
    "two usual pairs": _two_usual_pairs,
    "a usual pair": _usual_pair,
    "one column": _one_column,
    "one stem first": _one_stem_first,
    "long rows": _long_rows,
    "a matrix": _matrix,
    "headings in a column": _headings_in_a_column,
    "columns of neighbours": _columns_of_neighbors,
    "one stem elsewhere": _one_stem_elsewhere,
    "a target first": _target_first,
    "no other choice": _no_other_choice,
    "three numbers": _three_numbers,
    "the first two share words": _first_two_share_words,
    "no ids": _no_ids,
    "row numbers": _row_numbers,
    "a relation between": _relation_between,
    "one noun elsewhere": _one_noun_elsewhere,
    "others share ids": _others_share_ids,
    "a third kind": _a_third_kind,
}
