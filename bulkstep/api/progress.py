"""`progress=True`: the load report and progress of a library call, in a notebook's cell or on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Protocol

from bulkstep import monitor
from bulkstep.comm import launch
from bulkstep.progress_lines import caption, progress_display
from bulkstep.wording import printable

_REFRESH_SECONDS = 0.5  # A call that is over sooner shows no progress at all.


@contextmanager
def showing_progress(is_wanted: bool | None) -> Iterator[None]:
    """None means yes in a notebook, and no elsewhere."""
    if is_wanted is None:
        is_wanted = _in_notebook()
    if not is_wanted or (launch.under_launcher() and launch.launcher_rank() > 0):
        yield
        return
    with _cell_display() if _in_notebook() else progress_display() as display, monitor.listening(display):
        yield


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _cell_display() -> Iterator[monitor.Listener]:
    display = _CellDisplay()
    try:
        yield display
    finally:
        display.clear()


class _DisplayHandle(Protocol):
    """What IPython gives for a display that can be rewritten."""

    def update(self, shown: dict[str, str], raw: bool) -> None: ...


class _CellDisplay:
    """Notes stay in the cell's output. Progress is one line of plain text that is rewritten, and finally removed."""

    def __init__(self) -> None:
        self.line: _DisplayHandle | None = None
        self.due = monotonic() + _REFRESH_SECONDS

    def note(self, text: str) -> None:
        print(printable(text), flush=True)

    def progress(self, task: str, detail: str, fraction: float | None) -> None:
        if monotonic() < self.due:
            return
        self.due = monotonic() + _REFRESH_SECONDS
        shown = {"text/plain": printable(caption(task, detail, fraction))}
        if self.line is None:
            self.line = sys.modules["IPython.display"].display(shown, raw=True, display_id=True)
        else:
            self.line.update(shown, raw=True)

    def clear(self) -> None:
        if self.line is not None:
            self.line.update({"text/plain": ""}, raw=True)
