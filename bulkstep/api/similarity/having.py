"""`--having`, as `similar` and `recommend` take it. It imports nothing heavy."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.result import Result
    from bulkstep.io.values.conditions import Condition

OWN_COLUMNS = ("vertex", "other", "score")


class Having(NamedTuple):
    """Conditions on the rows. They must act during the search, since all the pairs are too many to filter."""

    conditions: Sequence[str] = ()
    joined: Callable[["Result"], "Result"] = lambda result: result  # It makes the joins of a command.

    @classmethod
    def of(cls, given: "Sequence[str] | str | Having") -> "Having":
        return given if isinstance(given, Having) else cls([given] if isinstance(given, str) else list(given or ()))

    def on(self, column: str | None) -> list[str]:
        """Return the conditions on one of `OWN_COLUMNS`, or for None those on any other."""
        headings = {text: _parsed(text).heading for text in self.conditions}
        return [text for text, heading in headings.items() if (heading if heading in OWN_COLUMNS else None) == column]

    def check_spelling(self, columns: Sequence[str]) -> None:
        """`Score` may be a joined column, which shows too late for it to stand for `score` where it is none."""
        for heading in (_parsed(text).heading for text in self.on(None)):
            if heading not in columns and heading.strip().lower() in OWN_COLUMNS:
                raise InputError(f"--having takes {heading.strip().lower()} in lower case here, not {heading!r}")

    def score_range(self) -> tuple[float, float]:
        """Return the least and the greatest score that pass."""
        floor, ceiling = 0.0, math.inf
        for text in self.on("score"):
            condition = _parsed(text)
            if condition.operator not in ("=", "<", "<=", ">", ">=") or not condition.is_numeric:
                raise InputError(f"--having compares the score with a number, by = < <= > or >=; not as in {text!r}")
            bound = float(condition.value)
            if condition.operator in ("<", ">"):
                bound = math.nextafter(bound, math.inf if condition.operator == ">" else -math.inf)
            floor = floor if "<" in condition.operator else max(floor, bound)
            ceiling = ceiling if ">" in condition.operator else min(ceiling, bound)
        return floor, ceiling


def _parsed(text: str) -> "Condition":
    from bulkstep.io.values.conditions import parse_condition

    return parse_condition(text, "--having")
