"""What a command shows of a result: its summary and its top rows."""

from collections.abc import Mapping
from typing import TextIO

from bulkstep.api.rows.text import cell
from bulkstep.wording import caveat, printable


def show_summary(summary: Mapping[str, object], file: TextIO | None = None) -> None:
    for name, value in summary.items():
        if value != []:
            print(f"{printable(name)}: {cell(value)}", file=file)


def show_estimates(estimates: Mapping[str, str], file: TextIO | None = None) -> None:
    if estimates:
        print(f"({caveat(estimates)})", file=file)
