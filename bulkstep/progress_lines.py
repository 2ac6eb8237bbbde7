"""Notes and progress on standard error: one live line on a terminal, and plain lines in a log."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from bulkstep.monitor import Listener
from bulkstep.wording import printable

TERMINAL_WIDTH = "BULKSTEP_TERMINAL_WIDTH"  # It asks for the live line where a launcher hides the terminal.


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
            self.note(caption(task, detail, fraction))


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
        self.bar.update(self.line, description=printable(caption(task, detail)), completed=fraction or 0)


def caption(task: str, detail: str, fraction: float | None = None) -> str:
    return (f"{task}: {detail}" if detail else task) + (f" ({fraction:.0%})" if fraction else "")
