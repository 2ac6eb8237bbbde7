"""`shell` and `pegasus`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from bulkstep import monitor
from bulkstep.comm import launch
from bulkstep.commands.display import show_summary
from bulkstep.commands.help import command_help, listing
from bulkstep.commands.options import Quiet, Ranks, option
from bulkstep.commands.safeguards import refuse_to_overwrite
from bulkstep.commands.session import is_large, session
from bulkstep.errors import LaunchError
from bulkstep.pegasus.scripts import SCRIPTS, Call

app = typer.Typer()
command = partial(app.command, rich_help_panel="Workbench")


@command(
    help=command_help(
        "PEGASUS's shell: add graphs to a workspace, compute and plot. It also reads commands from a pipe.",
        "shell --plot-format png",
    )
)
def shell(
    workspace: Annotated[
        Path | None,
        option(metavar="DIR", envvar="BULKSTEP_WORKSPACE", help="Default: ~/.local/share/bulkstep/workspace."),
    ] = None,
    plot_format: Annotated[Literal["eps", "pdf", "png", "svg"], option(help="For plots without -o.")] = "eps",
) -> None:
    from bulkstep.pegasus.actions import Actions
    from bulkstep.pegasus.shell import Shell
    from bulkstep.pegasus.workspace import Workspace, default_folder

    if launch.under_launcher():
        raise LaunchError("start the shell without mpirun or srun: each of its commands starts its own ranks")
    if not Shell(Actions(Workspace(workspace or default_folder()), plot_format)).run():
        raise typer.Exit(1)


@command(
    epilog=listing("Scripts", (f"{name} {script.arguments}" for name, script in SCRIPTS.items())),
    help=command_help(
        "Run a PEGASUS command line, and write its output folders in the current one.",
        "pegasus run_pr.sh 16 2 edges.txt nosym",
    ),
)
def pegasus(
    script: Annotated[str, typer.Argument(metavar="SCRIPT", help="One of those below, with or without .sh.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="ARGUMENTS...", help="The script's own.")] = None,
    ranks: Ranks = None,
    quiet: Quiet = False,
) -> None:
    call = Call.of(script, arguments or [])
    with session(ranks, quiet, is_large([call.edges])) as comm:
        from bulkstep.pegasus.script_runs import run_script

        refuse_to_overwrite([call.edges, call.query], call.script.folders, comm)
        summary = run_script(call, comm).summary
        monitor.note(f"Wrote {', '.join(call.script.folders)}")
    if comm.rank == 0:
        show_summary({name: figure for name, figure in summary.items() if not name.endswith("_distribution")})
