"""`run`, for the user's own vertex programs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import bulkstep
from bulkstep.api.catalog import Keywords, Setting
from bulkstep.commands.algorithms import PANEL, command_help
from bulkstep.commands.job import Job, Task
from bulkstep.commands.options import NegativeWeights, option, with_option_groups
from bulkstep.errors import InputError

app = typer.Typer()

_HELP = command_help(
    "Run a vertex program of your own.",
    {"vertex": "your own id", "...": "the program's state fields"},
    "run cores.py:Cores friends.txt --undirected -o cores.csv",
)


@app.command(help=_HELP, rich_help_panel=PANEL)
@with_option_groups
def run(
    program: Annotated[str, typer.Argument(metavar="FILE.py:CLASS", help="Your vertex program.")],
    job: Job,
    settings: Annotated[
        list[str] | None, option("--set", metavar="NAME=VALUE", help="A parameter; repeatable.")
    ] = None,
    start: Annotated[str | None, option(metavar="FILE", help="Start values: a result, or a table like one.")] = None,
    interpreted: Annotated[bool, option("--interpreted", help="Run as ordinary Python: print and pdb work.")] = False,
    negative_weights: NegativeWeights = False,
) -> None:
    if unnamed := [setting for setting in settings or () if "=" not in setting]:
        raise InputError(f"--set takes NAME=VALUE, not {unnamed[0]!r}")

    def load(keywords: Keywords, setting: Setting) -> Keywords:
        from bulkstep.api.program_files import load_program
        from bulkstep.api.start_values import read_start_values

        with setting.comm.agreed():
            loaded = load_program(program, dict(text.split("=", 1) for text in settings or ()))
        values = None if start is None else read_start_values(start, setting.comm)
        return keywords | {"program": loaded, "start": values}

    if interpreted:  # A debugger needs the terminal to itself.
        job.ranks = job.ranks or 1
        job.quiet = job.quiet or sys.stderr.isatty()
    task = Task(
        lambda graph, **keywords: bulkstep.run(graph, **keywords),
        {"interpreted": interpreted},
        reading={"negative_weights": negative_weights},
        reads=[file for file in (program, program.rpartition(":")[0], start) if file and Path(file).exists()],
        prepare=load,
    )
    job.run(task)
