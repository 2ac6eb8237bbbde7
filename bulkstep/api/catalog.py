"""The one description of each algorithm, from which the library, the command, `table` and the plots all work.

An algorithm is a function under the decorator `algorithm`, in the file of `api/algorithms/` that has its name. Its
signature declares its options. `--help` imports those files, so they import what is heavy inside the function.
"""

import functools
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, ParamSpec, get_args, get_origin

from bulkstep import monitor
from bulkstep.api import algorithms
from bulkstep.api.parameters import ROWS_OF_ITS_OWN, Keywords, Option, Rule
from bulkstep.defaults import Best
from bulkstep.errors import InputError
from bulkstep.wording import flag

if TYPE_CHECKING:
    from bulkstep.api.result import Result
    from bulkstep.comm.group import Comm


Signature = ParamSpec("Signature")


class Setting(NamedTuple):
    """What a command knows before it reads the graph."""

    comm: "Comm"
    encoding: str | None = None
    top: int | None = None
    by: str | None = None
    is_shown: bool = False  # The result goes to the screen, not to a file.
    having: Sequence[str] = ()
    joined: Callable[["Result"], "Result"] = lambda result: result  # It makes the joins of `--join`.


class Parameter(NamedTuple):
    """A keyword that is also an option of the command."""

    hint: Any
    default: object  # `inspect.Parameter.empty` if it must be given
    option: Option

    def is_set_by(self, value: object) -> bool:
        """Tell whether a value is another than the default. One that is a table or an array is never compared."""
        return value is not None and not (isinstance(value, str | int | float | tuple) and value == self.default)

    @property
    def choices(self) -> tuple[str, ...]:
        """The words that it takes, if its type is a `Literal`."""
        literals = [hint for hint in (self.hint, *get_args(self.hint)) if get_origin(hint) is Literal]
        return get_args(literals[0]) if literals else ()

    @property
    def rule(self) -> Rule | None:
        if self.option.rule or not self.choices:
            return self.option.rule
        return Rule(self.choices.__contains__, " or ".join(self.choices))


@dataclass(frozen=True)
class Algorithm:
    """See `algorithm` for the fields."""

    function: Callable[..., "Result"]
    columns: Mapping[str, str]
    example: str
    best: Mapping[str, Best]
    own_rows: bool
    plotted: Sequence[str]
    reading: Mapping[str, object]
    weighs: bool | Callable[[Keywords], bool]
    check_together: Callable[[Keywords], None] | None
    prepare: Callable[[Keywords, Setting], Keywords] | None

    @property
    def name(self) -> str:
        return self.function.__name__

    @functools.cached_property
    def keywords(self) -> dict[str, inspect.Parameter]:
        """The function's own parameters: neither the graph nor the keywords that it passes on to `run`."""
        _, *others = inspect.signature(self.function).parameters.values()
        return {each.name: each for each in others if each.kind is not each.VAR_KEYWORD}

    @functools.cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {
            name: Parameter(get_args(each.annotation)[0], each.default, get_args(each.annotation)[1])
            for name, each in self.keywords.items()
            if get_origin(each.annotation) is Annotated
        }

    def options_in(self, keywords: Keywords) -> dict[str, Option]:
        """Return the options to which these keywords give another value than the default."""
        return {name: each.option for name, each in self.parameters.items() if each.is_set_by(keywords.get(name))}

    def idle_options(self, keywords: Keywords) -> dict[str, str]:
        """Return each option that is given but would do nothing beside the others, and what it is for."""
        conditions = {name: option.only_for for name, option in self.options_in(keywords).items() if option.only_for}
        return {name: each.wording for name, each in conditions.items() if not each.holds(self._completed(keywords))}

    def uses_weights(self, keywords: Keywords) -> bool:
        """Tell whether a graph's weights count, with these keywords."""
        if any(option.weighs for option in self.options_in(keywords).values()):
            return True
        return self.weighs(self._completed(keywords)) if callable(self.weighs) else self.weighs

    def check(self, keywords: Keywords) -> None:
        """Raise what can be known without the graph."""
        for name, parameter in self.parameters.items():
            if parameter.default is inspect.Parameter.empty and keywords.get(name) is None:
                raise InputError(f"{self.name} needs {flag(name)}")
            if parameter.rule:
                parameter.rule.check(name, keywords.get(name))
        for name, purpose in self.idle_options(keywords).items():
            raise InputError(f"{flag(name)} is only for {purpose}")
        if self.check_together:
            self.check_together(self._completed(keywords))

    def _completed(self, keywords: Keywords) -> Keywords:
        return {name: keywords.get(name, each.default) for name, each in self.keywords.items()}


_described: dict[str, Algorithm] = {}


def algorithm(
    *,
    columns: Mapping[str, str],
    example: str,
    best: Mapping[str, Best] | None = None,
    own_rows: bool = False,
    plotted: Sequence[str] = (),
    reading: Mapping[str, object] | None = None,
    weighs: bool | Callable[[Keywords], bool] = False,
    check: Callable[[Keywords], None] | None = None,
    prepare: Callable[[Keywords, Setting], Keywords] | None = None,
) -> Callable[[Callable[Signature, "Result"]], Callable[Signature, "Result"]]:
    """Describe a function `(graph, ...) -> Result`. The first paragraph of its docstring is the command's help.

    columns   Each column that the result may have, and its meaning.
    example   What follows the command's name in the example of its help.
    best      Which end of a column is its best, if not the largest. `--top` goes by the first, else the first column.
    own_rows  Whether its rows are `listed` ones, and not one for each vertex. `columns` then names them all.
    plotted   The columns that `plot` can show, the usual one first.
    reading   What the command passes to `read_graph`, whatever the user said.
    weighs    Whether it uses a graph's weights, or a test of all the keywords for that. Else a command refuses them.
    check     Gets all the keywords, and raises an InputError if they do not go together.
    prepare   Collective. Gets a command's keywords before the graph is read, and returns them with small files read.
    """

    def describe(function: Callable[Signature, "Result"]) -> Callable[Signature, "Result"]:
        @functools.wraps(function)
        def checked(*arguments: Signature.args, **keywords: Signature.kwargs) -> "Result":
            described.check(inspect.signature(function).bind_partial(*arguments, **keywords).arguments)
            with monitor.serving(described.name):
                result = function(*arguments, **keywords)
            usual = {name: end for name, end in described.best.items() if name in result.columns}
            return replace(result, best={**result.best, **usual})

        described = Algorithm(
            checked, columns, example, best or {}, own_rows, plotted, reading or {}, weighs, check, prepare
        )
        _described[described.name] = described
        return checked

    return describe


class _Catalog(Mapping[str, Algorithm]):
    """Each algorithm has the name of its file, so a command imports only those that it runs."""

    def __init__(self) -> None:
        self.names = sorted(module.name for module in pkgutil.iter_modules(algorithms.__path__))

    def __getitem__(self, name: str) -> Algorithm:
        if name in self.names:
            import_module(f"{algorithms.__name__}.{name}")
        return _described[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


@functools.cache
def catalog() -> Mapping[str, Algorithm]:
    """Return every algorithm, by name and in alphabetical order."""
    return _Catalog()


def share_out(names: Iterable[str], keywords: Keywords) -> dict[str, Keywords]:
    """Give each of several algorithms the keywords that it takes, and check them.

    An option that would do nothing in one of them need only do something in another.
    """
    shares: dict[str, Keywords] = {}
    for name in names:
        if name not in catalog():
            raise InputError(f"there is no algorithm {name!r}; there are {', '.join(catalog())}")
        if catalog()[name].own_rows:
            raise InputError(ROWS_OF_ITS_OWN.format(name))
        shares[name] = {keyword: keywords[keyword] for keyword in keywords.keys() & catalog()[name].keywords}
    if not shares:
        raise InputError(f"name one or more of the algorithms {', '.join(catalog())}")
    if unused := keywords.keys() - set().union(*shares.values()):
        raise InputError(f"{flag(min(unused))} has no meaning for {', '.join(shares)}")
    idle = {name: catalog()[name].idle_options(share).keys() for name, share in shares.items()}
    used = set().union(*(shares[name].keys() - idle[name] for name in shares))
    for name, share in shares.items():
        for keyword in idle[name] & used:
            del share[keyword]
        catalog()[name].check(share)
        for keyword, option in catalog()[name].options_in(share).items():
            if option.adds_vertices and len(shares) > 1:
                raise InputError(f"{flag(keyword)} adds vertices that the other algorithms lack: run {name} by itself")
    return shares
