"""Reading the shell's lines, from a terminal with history and completion or from a pipe."""

import glob
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from bulkstep.errors import BulkstepError, InputError
from bulkstep.pegasus.actions import ALGORITHMS, PLOTS, Actions
from bulkstep.wording import printable

_HISTORY_LINES = 1000
_HELP = f"""\
add FILE [NAME] [OPTIONS]       store a file, folder or glob as a graph
del NAME                        delete a stored graph and its results
list                            the graphs, and what has been computed on each
compute WHAT [NAME] [OPTIONS]   {", ".join(ALGORITHMS)}
plot WHAT [NAME] [OPTIONS]      {", ".join(PLOTS)}; computes what it lacks
plot deg [NAME] in|out|inout    one kind of degree
demo                            add an example graph, and plot its degrees
help                            this list
exit                            leave; so does Ctrl-D

NAME may be left out while there is one graph. OPTIONS are those of the bulkstep command, as in
  add links.csv web --undirected
  compute rwr web --query home
  plot pagerank web -o ranks.png"""


class Shell:
    def __init__(self, actions: Actions) -> None:
        self.workspace = actions.workspace
        self.commands: dict[str, Callable[[list[str]], None]] = {
            "add": actions.add,
            "del": actions.delete,
            "list": actions.show_graphs,
            "compute": actions.compute,
            "plot": actions.plot,
            "demo": actions.demo,
            "help": lambda _: print(_HELP),
        }

    def run(self) -> bool:
        """Read and run every line, and tell whether all went well.

        At a terminal, where the user has seen each failure, it did.
        """
        is_terminal = sys.stdin.isatty()
        failures = 0
        for line in self._typed_lines() if is_terminal else _piped_lines():
            try:
                if not self.execute(line):
                    break
            except BulkstepError as error:
                failures += 1
                if str(error):
                    print(f"bulkstep: {printable(str(error))}", file=sys.stderr, flush=True)
            except KeyboardInterrupt:
                if not is_terminal:
                    raise
                print()
            sys.stdout.flush()
        return is_terminal or not failures

    def execute(self, line: str) -> bool:
        """Run one line, and tell whether to go on."""
        if not line.strip() or line.lstrip().startswith("#"):
            return True
        try:
            if "\0" in line:
                raise ValueError("it holds a zero byte")
            command, *words = shlex.split(line)
        except ValueError as error:
            raise InputError(f"cannot read that line: {str(error).lower()}") from None
        if command in ("exit", "quit"):
            return False
        if command not in self.commands:
            raise InputError(f"there is no command {command!r}; there are {', '.join(self.commands)} and exit")
        self.commands["help" if "--help" in words else command](words)
        return True

    def completions(self, before: str, start: str) -> list[str]:
        """List the ways to complete the word that begins with `start`. `before` is the line up to that word."""
        match before.split():
            case []:
                words = [*self.commands, "exit"]
            case ["compute"]:
                words = ALGORITHMS
            case ["plot"]:
                words = PLOTS
            case ["del"] | ["compute" | "plot", _]:
                words = self.workspace.names()
            case _:
                paths = glob.glob(glob.escape(os.path.expanduser(start)) + "*")  # noqa: PTH111, PTH207 - as typed
                return [shlex.quote(path) + ("/" if Path(path).is_dir() else " ") for path in sorted(paths)]
        return [f"{word} " for word in words if word.startswith(start)]

    def _typed_lines(self) -> Iterator[str]:
        import readline

        def complete(start: str, number: int) -> str | None:
            return [*self.completions(readline.get_line_buffer()[: readline.get_begidx()], start), None][number]

        readline.set_completer(complete)
        readline.set_completer_delims(" ")
        readline.parse_and_bind("bind ^I rl_complete" if "libedit" in str(readline.__doc__) else "tab: complete")
        readline.set_history_length(_HISTORY_LINES)
        with suppress(OSError):
            readline.read_history_file(self.workspace.history)
        print(f"The workspace is {printable(str(self.workspace.folder))}. Type help for the commands.")
        while True:
            try:
                line = input("bulkstep> ")
            except KeyboardInterrupt:
                print()
                continue
            except EOFError:
                print()
                return
            with suppress(OSError):  # a workspace may be read-only
                readline.write_history_file(self.workspace.history)
            yield line


def _piped_lines() -> Iterator[str]:
    return (line.decode("utf-8-sig", "surrogateescape") for line in sys.stdin.buffer)
