"""`--having`, as `similar` and `recommend` take it. It imports nothing heavy."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bulkstep.errors import InputError

if TYPE_CHECKING:
    from bulkstep.api.result import Result


class Having(NamedTuple):
    """Conditions on the rows. They must act during the search, since all the pairs are too many to filter."""

    conditions: Sequence[str] = ()
    joined: Callable[["Result"], "Result"] | None = None  # It makes a command's joins, which come after the search.

    @classmethod
    def of(cls, given: "Sequence[str] | str | Having") -> "Having":
        return given if isinstance(given, Having) else cls([given] if isinstance(given, str) else list(given or ()))

    def on(self, *columns: str) -> list[str]:
        from bulkstep.io.detection.headings import headed
        from bulkstep.io.values.conditions import parse_condition

        headings = {text: parse_condition(text, "--having").heading for text in self.conditions}
        return [text for text, heading in headings.items() if headed(columns, heading) is not None]

    def score_range(self) -> tuple[float, float]:
        """Return the least and the greatest score that pass."""
        from bulkstep.io.values.conditions import parse_condition

        floor, ceiling = 0.0, math.inf
        for text in self.on("score"):
            condition = parse_condition(text, "--having")
            if condition.operator not in ("=", "<", "<=", ">", ">=") or not condition.is_numeric:
                raise InputError(f"--having compares the score with a number, by = < <= > or >=; not as in {text!r}")
            bound = float(condition.value)
            if condition.operator in ("<", ">"):
                bound = math.nextafter(bound, math.inf if condition.operator == ">" else -math.inf)
            floor = floor if "<" in condition.operator else max(floor, bound)
            ceiling = ceiling if ">" in condition.operator else min(ceiling, bound)
        return floor, ceiling
