"""A command for each algorithm in the catalog, made from its description."""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from bulkstep.api.catalog import Algorithm, Keywords, Parameter, catalog
from bulkstep.commands.help import command_help
from bulkstep.commands.idle_options import check_algorithms
from bulkstep.commands.job import Job, Task
from bulkstep.commands.options import option, with_option_groups
from bulkstep.wording import flag

PANEL = "Algorithms"


def as_command_parameter(name: str, parameter: Parameter, panel: str | None = None) -> inspect.Parameter:
    """Return the parameter that makes typer offer a keyword as an option."""
    described = parameter.option
    hint, default = described.typed or parameter.hint, parameter.default
    if default in (None, ()):
        hint, default = hint | None, None
    shown = described.shown_default or True
    offered = option(flag(name), help=described.help, metavar=described.metavar, panel=panel, show_default=shown)
    annotation: Any = Annotated[hint, offered]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_parameters(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    """Give typer these parameters in the place of a command's `**keywords`."""
    *own, _ = inspect.signature(command).parameters.values()
    vars(command)["__signature__"] = inspect.Signature([*own, *parameters])
    return with_option_groups(command)


def given(keywords: Keywords) -> Keywords:
    """Drop the options that the user did not give, for which the library has its own defaults."""
    return {name: value for name, value in keywords.items() if value not in (None, [])}


def commands_for(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer()
    for name in names:
        _add_command(app, catalog()[name])
    return app


def _add_command(app: typer.Typer, algorithm: Algorithm) -> None:
    def command(job: Job, **keywords: object) -> None:
        task = Task.of(algorithm, given(keywords))
        check_algorithms(job.reading, {algorithm.name: task.keywords})
        job.run(task)

    summary = inspect.cleandoc(algorithm.function.__doc__ or "").partition("\n\n")[0]
    columns = algorithm.columns if algorithm.own_rows else {"vertex": "your own id", **algorithm.columns}
    text = command_help(summary, f"{algorithm.name} {algorithm.example}", columns)
    parameters = [as_command_parameter(name, parameter) for name, parameter in algorithm.parameters.items()]
    app.command(algorithm.name, help=text, rich_help_panel=PANEL)(with_parameters(command, parameters))
