"""What a command shows: progress on standard error, a summary and the top rows on standard output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, TextIO

from bulkstep.monitor import Listener
from bulkstep.wording import printable

TERMINAL_WIDTH = "BULKSTEP_TERMINAL_WIDTH"
_LIST_ITEMS = 16


@contextmanager
def progress_display() -> Iterator[Listener]:
    if not sys.stderr.isatty() and TERMINAL_WIDTH not in os.environ:
        yield _PlainLines()
        return
    display = _LiveLine()
    with display.bar:
        yield display


class _PlainLines:
    """For a log: a line for each new task, and then one every few seconds."""

    def __init__(self) -> None:
        self.task, self.due = "", 0.0

    def note(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def progress(self, task: str, detail: str, fraction: float | None) -> None:
        if monotonic() >= self.due or (task != self.task and detail):
            self.task, self.due = task, monotonic() + 5
            self.note(_caption(task, detail) + (f" ({fraction:.0%})" if fraction else ""))


class _LiveLine:
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        console = Console(stderr=True, force_terminal=True, width=int(os.environ.get(TERMINAL_WIDTH, 0)) or None)
        text = TextColumn("{task.description}", markup=False)
        columns = SpinnerColumn(), BarColumn(20), TimeElapsedColumn(), text
        self.bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=8)
        self.line = self.bar.add_task("Starting", total=None)

    def note(self, text: str) -> None:
        self.bar.console.print(printable(text), markup=False, emoji=False, highlight=False, soft_wrap=True)

    def progress(self, task: str, detail: str, fraction: float | None) -> None:
        self.bar.tasks[0].total = None if fraction is None else 1.001  # at its total, rich would stop the clock
        self.bar.update(self.line, description=printable(_caption(task, detail)), completed=fraction or 0)


def _caption(task: str, detail: str) -> str:
    return f"{task}: {detail}" if detail else task


def show_summary(summary: dict[str, Any], file: TextIO | None = None) -> None:
    for name, value in summary.items():
        if value != []:
            print(f"{printable(name)}: {_cell(value)}", file=file)


def show_table(table: Any) -> None:
    """An Arrow table, in aligned columns. No id is ever cut short."""
    from rich.cells import cell_len

    columns = [[printable(name), *map(_cell, table[name].to_pylist())] for name in table.column_names]
    widths = [max(map(cell_len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print("  ".join(padded).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return "(" + ", ".join(f"{printable(str(name))} {_cell(item)}" for name, item in value.items()) + ")"
    if isinstance(value, list):
        shown = (":".join(map(_cell, item)) if isinstance(item, list) else _cell(item) for item in value[:_LIST_ITEMS])
        return ", ".join([*shown, f"... ({len(value):,} in all)"] if len(value) > _LIST_ITEMS else shown)
    return "" if value is None else f"{value:.8g}" if isinstance(value, float) else printable(str(value))
