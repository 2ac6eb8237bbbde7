"""What the formats with a line of counts have in common."""

import re

from bulkstep.errors import InputError
from bulkstep.io.options import ReadOptions
from bulkstep.io.text.rows import TextRows
from bulkstep.wording import quoted


def counts_in_first_row(rows: TextRows, pattern: str, meaning: str) -> list[int]:
    """`pattern` matches the row's fields, joined by spaces, with `N` standing for each count."""
    if not len(rows):
        raise InputError(f"it ends before the line '{meaning}'")
    if not (found := re.fullmatch(pattern.replace("N", "([0-9]{1,18})"), " ".join(rows.texts(0)))):
        raise rows.error(0, f"expected '{meaning}', not {quoted(rows.line(0))}")
    return [int(count) for count in found.groups() if count is not None]


def refuse_other_columns(format: str, options: ReadOptions) -> None:
    refuse_table_options(format, options)
    if options.columns or options.weight not in (None, "weight", "3"):
        raise InputError(f"{format} fixes its columns: leave out --columns, and say --weighted instead of --weight")


def refuse_table_options(format: str, options: ReadOptions) -> None:
    if options.where or options.edge_columns:
        raise InputError(f"{format} has no columns for {'--where' if options.where else '--edge-columns'}")


def weights_note(has_weights: bool, options: ReadOptions) -> str:
    """Say whether the weights are used, to end a description. Raise if they are wanted and there are none."""
    if options.weighted and not has_weights:
        raise InputError("weights were asked for, and it has none")
    if not has_weights:
        return ""
    return ", weighted" if options.reads_weights else ", unweighted (its weights are not used)"
