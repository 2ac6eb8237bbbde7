"""Choosing the column of a table that holds a graph's ids, by its name and by what a search found in it."""

import shlex
from typing import NamedTuple

from bulkstep.errors import InputError
from bulkstep.io.detection import cells, headings
from bulkstep.io.detection.columns import DATASET
from bulkstep.io.detection.known_ids import IdSample
from bulkstep.io.file_layout import Columns
from bulkstep.wording import quoted


class Finding(NamedTuple):
    ids: set[str]  # those of the sought ids that the column holds
    first_cells: list[str]


def lack_of_side(source: str, column: str, known: IdSample) -> InputError:
    headings = " or ".join(map(known.side_label, (1, 2)))
    renaming = f"Name that column {headings}, or put" if all(known.sides) else "Put"
    return InputError(
        f"{source}: the graph has two sides, and nothing tells which one the ids in {column} are on. "
        f"{renaming} the side before each id, as in {quoted(min(known.ids))}"
    )


class IdChoice:
    def __init__(self, table: Columns, known: IdSample, findings: dict[int, Finding]) -> None:
        self.table = table
        self.names = table.headings
        self.known = known
        self.findings = findings
        self.likeliest = table.ids[0][0]
        self.ends = [n for n, name in enumerate(table.header) if any(headings.name_alike(name, e) for e in known.ends)]
        # A column of managers has an end's name too, but its ids repeat.
        keys = [column for column in self.ends if column not in findings or self._may_be_key(column)]
        self.named = [*keys, *headings.usual_ids(table.header)]
        has_whole_ids = any(finding.ids & known.ids for finding in findings.values())
        self.dataset = None if has_whole_ids or not known.first_parts() else headings.headed(self.names, DATASET)
        self.sought = known if self.dataset is None else known.second_parts()

    def share(self, column: int) -> float:
        return len(self.findings[column].ids & self.sought.ids) / len(self.sought.ids) if self.sought.ids else 0

    def is_settled(self) -> bool:
        """Tell whether the named columns and the likeliest are enough to go by."""
        holds_all = self.share(self.likeliest) == 1 and self._may_win_by_count(self.likeliest)
        return any(map(self.share, self.named)) or (holds_all and not self._counts(self.likeliest))

    def ids(self, source: str, option: str, is_frame: bool = False) -> list[int]:
        """Give the columns that the ids are made of."""
        tiers = self.named, list(filter(self._may_win_by_count, self.findings)), [*self.ends, self.likeliest]
        holders = next(filter(None, (list(filter(self.share, tier)) for tier in tiers)), None)
        best = max(holders, key=self.share) if holders else self._without_holders(source, option, is_frame)
        if self._counts(best) and (rivals := self._rivals_of_row_numbers(best)):
            raise self._question(f"{source}: column {best + 1} may only number the rows", [best, *rivals], option)
        if best == self.likeliest and (rivals := self._rivals_of_likeliest()):
            raise self._question(f"{source}: it is not clear which column holds the ids", [best, *rivals], option)
        return [best] if self.dataset is None or self.dataset == best else [self.dataset, best]

    def _question(self, problem: str, candidates: list[int], option: str) -> InputError:
        usage = f"{option}COLUMN" if option.endswith("=") else f"{option} COLUMN"
        return InputError(f"{problem}. Ids may be in {', '.join(map(self.table.label, candidates))}. Say {usage}")

    def _counts(self, column: int) -> bool:
        """Tell whether the column may number the rows, which may have been sorted or filtered since."""
        own = self.findings[column].first_cells
        if self.table.header and headings.names_index(self.names[column]):
            return cells.are_integers(own)
        return cells.are_row_numbers(own) and bool(self.table.header or column)

    def _may_be_key(self, column: int) -> bool:
        own = self.findings[column].first_cells
        return 4 * len(set(own)) > 3 * len(own) and not headings.names_attribute(self.names[column])

    def _may_win_by_count(self, column: int) -> bool:
        """Small numbers turn up in any column."""
        is_text = not all(map(cells.is_number, self.findings[column].ids))
        return is_text or (self._may_be_key(column) and (column == self.likeliest or self.share(column) >= 0.5))

    def _rivals_of_row_numbers(self, best: int) -> list[int]:
        keys = [column for column in self.findings if column != best and self._may_be_key(column)]
        if best in self.named:
            return [] if best in self.ends else [n for n in keys if n in self.ends and self.share(n)]
        if best != self.likeliest:
            return [column for column in keys if cells.are_integers(self.findings[column].first_cells)]
        return [] if headings.names_entity(self.names[best]) else list(filter(self.share, keys))

    def _rivals_of_likeliest(self) -> list[int]:
        """A short list holds too few ids to win by count, and in a large graph perhaps none of the sample.

        That does not make the first column right, unless its name says so.
        """
        first = self.likeliest
        if not self.table.header or first in self.named or headings.names_entity(self.names[first]):
            return []
        keys = [column for column in self.findings if column != first and self._may_be_key(column)]
        if any(map(self.share, [first, *keys])):
            return [column for column in keys if self.share(column) > self.share(first)]
        return list(filter(self._may_hold_others, keys))

    def _may_hold_others(self, column: int) -> bool:
        """If only a few of the graph's ids are known, a column of their kind may hold others."""
        is_alike = cells.likeness(self.findings[column].first_cells, sorted(self.sought.ids)) > 0.2
        return not self.known.is_whole and (is_alike or not self.known.ids)

    def _without_holders(self, source: str, option: str, is_frame: bool) -> int:
        found = self.findings[self.likeliest].ids
        example = min(self.known.ids, default="")
        if firsts := sorted(first for first in self.known.first_parts() if self.known.second_parts(first).ids & found):
            if is_frame and self.known.start_with_side:
                raise lack_of_side(source, self.table.label(self.likeliest), self.known)
            named = shlex.quote(f"{firsts[0] if len(firsts) == 1 else 'NAME'}={source}")
            among = "" if len(firsts) == 1 else f", where NAME is {' or '.join(firsts[:5])}"
            raise InputError(
                f"{source}: the graph's ids have two parts, as in {quoted(example)}, and this table holds only the "
                f"second. Give the first before the file's name, as in {named}{among}"
            )
        if len(self.names) == 1 or self._may_hold_others(self.likeliest) or self._rivals_of_likeliest():
            return self.likeliest
        columns = ", ".join(map(quoted, self.names[:30])) if self.table.header else f"1 to {self.table.width}"
        raise InputError(
            f"{source}: none of its columns holds the graph's ids{f', such as {quoted(example)}' if example else ''}. "
            f"If it lists other vertices, name the column of their ids with {option}; the columns are {columns}"
        )
