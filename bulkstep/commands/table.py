"""`table`, which takes the options of all the algorithms."""

import inspect
from dataclasses import replace
from typing import Annotated, Literal

import typer

import bulkstep
from bulkstep.api.catalog import Keywords, Parameter, Setting, catalog, share_out
from bulkstep.api.parameters import items_of
from bulkstep.commands.algorithms import PANEL, as_command_parameter, given, with_parameters
from bulkstep.commands.help import command_help
from bulkstep.commands.idle_options import check_algorithms
from bulkstep.commands.job import Job, Task
from bulkstep.commands.options import option
from bulkstep.errors import InputError

app = typer.Typer()

_JOINING = {name: algorithm for name, algorithm in catalog().items() if not algorithm.own_rows}
_HELP = command_help(
    "The columns of several algorithms, from one load. An option goes to each algorithm that takes it.",
    "table links.csv --of pagerank,degree,bfs --source /home --by pagerank -o pages.xlsx",
    {"vertex": "your own id", "...": "each algorithm's columns, in the order of --of"},
)


def table(
    job: Job, of: Annotated[str, option(metavar="A,B,C", help=f"Of {', '.join(_JOINING)}.")], **keywords: object
) -> None:
    shares = share_out(items_of(of), given(keywords))
    tasks = {name: Task.of(catalog()[name], share) for name, share in shares.items()}
    check_algorithms(job.reading, shares)
    _refuse_unasked_weights(tasks, job)

    def prepare(_: Keywords, setting: Setting) -> Keywords:
        setting = setting._replace(top=None, is_shown=False)  # --top is for the whole table.
        prepared = {"of": list(tasks)}
        for task in tasks.values():
            prepared |= task.prepare(task.keywords, setting) if task.prepare else task.keywords
        prepared.pop("top", None)
        return prepared

    columns = [task.columns for task in tasks.values()]
    job.run(
        Task(
            lambda graph, **keywords: bulkstep.table(graph, **keywords),
            {name: value for task in tasks.values() for name, value in task.keywords.items()},
            columns=None if None in columns else [name for each in columns for name in each or ()],
            reading={name: value for task in tasks.values() for name, value in task.reading.items()},
            reads=[file for task in tasks.values() for file in task.reads],
            writes=[file for task in tasks.values() for file in task.writes],
            prepare=prepare,
            later=[file for task in tasks.values() for file in task.later],
            algorithms={name: task.keywords for name, task in tasks.items()},
        )
    )


def _refuse_unasked_weights(tasks: dict[str, Task], job: Job) -> None:
    """There is one graph, so weights that one algorithm asks for would change the others' columns in silence."""
    asking = [name for name, task in tasks.items() if task.reading.get("weighted")]
    others = [name for name in tasks if name not in asking and catalog()[name].uses_weights(tasks[name].keywords)]
    if asking and others and not (job.reading.weighted or job.reading.weight):
        raise InputError(
            f"{asking[0]} needs weights, which {others[0]} would then use too: "
            "say --weighted or --weight COLUMN, or run it as its own command"
        )


def _all_options() -> list[inspect.Parameter]:
    """Return each option once, with no default, so that every algorithm keeps its own."""
    takers: dict[str, dict[str, Parameter]] = {}
    for algorithm in _JOINING.values():
        for name, parameter in algorithm.parameters.items():
            takers.setdefault(name, {})[algorithm.name] = parameter
    return [as_command_parameter(name, _merged(takers[name]), "Of the algorithms") for name in sorted(takers)]


def _merged(by_algorithm: dict[str, Parameter]) -> Parameter:
    """Make one option of those that share a name. It takes any algorithm's choices, and each then checks its own."""
    first, *others = parameters = by_algorithm.values()
    choices = tuple(dict.fromkeys(choice for parameter in parameters for choice in parameter.choices))
    hint = Literal[choices] if choices else first.option.typed or first.hint
    is_alike = all(other.option.help == first.option.help for other in others)
    text = f"For {', '.join(by_algorithm)}." + (f" {first.option.help}" if is_alike else "")
    shown_default = None if others else first.option.shown_default
    return Parameter(hint, None, replace(first.option, help=text, typed=None, shown_default=shown_default))


app.command(help=_HELP, rich_help_panel=PANEL)(with_parameters(table, _all_options()))
