"""Assembles the command, and turns every failure into one message from one rank."""

import atexit
import gc
import os
import sys
import time
import traceback
from itertools import pairwise
from typing import Annotated, NoReturn

import typer

from bulkstep import __version__
from bulkstep.api.catalog import catalog
from bulkstep.comm import launch, library, parent
from bulkstep.comm.relaunch import take_parents_descriptors
from bulkstep.commands import algorithms
from bulkstep.commands.help import SectionedGroup
from bulkstep.commands.repeats import refuse_repeated_options
from bulkstep.errors import BulkstepError
from bulkstep.io.standard_output import guard_standard_output
from bulkstep.spoken_options import keep_flags
from bulkstep.wording import printable


def command_line(first_word: str = "") -> typer.Typer:
    """Assemble the commands. An algorithm that is named gets no company, since each command takes time to build."""
    app = typer.Typer(cls=SectionedGroup, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_bulkstep)
    app.add_typer(algorithms.commands_for([first_word] if first_word in catalog() else catalog()))
    if first_word not in catalog():
        from bulkstep.commands import doctor, generate, link, parse, pegasus, programs, reports, stores, table

        for group in (link, table, programs, stores, doctor, reports, pegasus):
            app.add_typer(group.app)
        app.add_typer(generate.app, name="generate", cls=SectionedGroup, rich_help_panel="Tools")
        app.add_typer(parse.app, name="parse", cls=SectionedGroup, rich_help_panel="Tools")
    refuse_repeated_options(app)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bulkstep {__version__}")
        raise typer.Exit


def _bulkstep(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Graph algorithms on the edge files that you have, on one core or under mpirun on a cluster.

    `bulkstep COMMAND --help` shows a command's columns, its options and an example.
    """


def main() -> NoReturn:
    keep_flags()
    for pool in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(pool, "1")  # one rank a core
    # Importing numba makes a few hundred thousand objects that never die. Each look at them costs 50 ms.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if "--ranks=1" in sys.argv or ("--ranks", "1") in pairwise(sys.argv):
        launch.leave_the_launcher()  # before the options are parsed, so that each task reports its own mistakes
    take_parents_descriptors()
    atexit.register(parent.say_goodbye)
    guard_standard_output()
    try:
        status = command_line(*sys.argv[1:2])(prog_name="bulkstep", standalone_mode=False)
        sys.stdout.flush()
    except BulkstepError as error:
        _fail(str(error), error.agreed, error.exit_status)
    except MemoryError:
        _fail("out of memory. More ranks on more hosts divide the graph between them")
    except BrokenPipeError:
        status = 141
    except Exception as error:
        if not hasattr(error, "format_message"):  # as typer's usage errors do
            _fail(f"this is a fault in bulkstep; please report it.\n{traceback.format_exc()}")
        if error.format_message().startswith("Usage:"):  # No command was named, so the message is the help.
            print(error.format_message(), file=sys.stderr)
            sys.exit(2)
        _fail(error.format_message(), status=2)
    if status:  # it was interrupted, or one of the shell's commands failed
        library.abort_all_ranks(status)
    sys.exit(status)


def _fail(message: str, on_every_rank: bool = False, status: int = 1) -> NoReturn:
    if message and _should_speak(on_every_rank):
        print("bulkstep: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)
    # Open MPI 4's mpiexec adds two banners to an orderly failure, and none to an abort.
    if not on_every_rank or (launch.launcher_rank() == 0 and launch.under_open_mpi()):
        library.abort_all_ranks(status)
    sys.exit(status)


def _should_speak(on_every_rank: bool) -> bool:
    """Rank 0 has probably failed too. So another first waits for it to say so, and to end the job."""
    if launch.launcher_rank() == 0 or on_every_rank:
        return launch.launcher_rank() == 0
    if library.has_other_ranks():
        time.sleep(1)
        return True
    if launch.launcher_size() is None:  # Then rank 0 may not know that it has company, and that anything is wrong.
        return launch.launcher_rank() == 1
    # Before MPI starts, rank 0 may be far behind. Open MPI ends the job when any rank exits; Hydra does not.
    time.sleep(10 if launch.under_open_mpi() else 1)
    return launch.under_open_mpi()
