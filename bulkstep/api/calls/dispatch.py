"""What every public function does before its work: check the arguments, show progress, and go to the workers."""

import functools
import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, Literal, ParamSpec, TypeVar, Unpack, get_args, get_origin

from bulkstep import defaults
from bulkstep.api.calls.unknown_keywords import unknown_keyword
from bulkstep.api.calls.wrong_arguments import check_kinds
from bulkstep.api.distributed import Distributed
from bulkstep.api.progress import showing_progress
from bulkstep.api.workers.handles import Handle, TableHandle
from bulkstep.comm import launch
from bulkstep.comm.resources import core_count
from bulkstep.errors import InputError

Signature = ParamSpec("Signature")
Value = TypeVar("Value")

Ranks = int | Literal["auto"] | None


def library_call(function: Callable[Signature, Value]) -> Callable[Signature, Value]:
    """Make a checked call that runs on the workers that hold its graph, or on new ones if it is given `ranks`."""

    @functools.wraps(function)
    def call(*arguments: object, **keywords: Any) -> Value:
        worker_count = count_workers(keywords.pop("ranks", None), keywords.get("comm"))
        return call_where_the_data_is(function, arguments, keywords, worker_count)

    return checked_call(call)


def checked_call(function: Callable[Signature, Value]) -> Callable[Signature, Value]:
    """Return the function with clear messages for wrong arguments, and with the keyword `progress`."""
    signature = spelled_out(function)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Value:
        check_keywords(function.__name__, signature, keywords)
        check_kinds(function.__name__, dict(zip(signature.parameters, arguments, strict=False)) | keywords)
        with showing_progress(keywords.pop("progress", None)):
            return function(*arguments, **keywords)

    vars(call)["__signature__"] = signature
    return call


def call_where_the_data_is(
    function: Callable[..., Value], arguments: tuple[object, ...], keywords: dict[str, object], worker_count: int
) -> Value:
    """A `worker_count` above 0 decides, and otherwise the first graph or table among the arguments does."""
    home = None if worker_count else next(_distributed_among(*arguments, *keywords.values()), None)
    if isinstance(home, Handle):
        return home._call(function, *arguments, **keywords)
    if home is None and keywords.get("comm") is None and (idle_nodes := launch.idle_nodes()):
        warnings.warn(idle_nodes, stacklevel=4)
    if worker_count:
        from bulkstep.api.workers.driver import workers_of_size

        return workers_of_size(worker_count).call(function, arguments, keywords)
    fetched = {name: value.to_arrow() for name, value in keywords.items() if isinstance(value, TableHandle)}
    return function(*arguments, **keywords | fetched)


def count_workers(ranks: Ranks, comm: object) -> int:
    """Return how many workers `ranks` asks for. One rank needs none, and under a launcher its ranks do the work."""
    if ranks is None:
        return 0
    if not (ranks == "auto" or (isinstance(ranks, Integral) and not isinstance(ranks, bool) and ranks >= 1)):
        raise InputError(f"ranks must be a whole number, 1 or more, or 'auto'; not {ranks!r}")
    if comm is not None:
        raise InputError("give either ranks, which starts workers, or comm, which names ranks that are running")
    if launch.under_launcher():
        return 0
    if ranks == "auto":
        ranks = core_count() if launch.can_start_ranks() else 1
    return 0 if ranks == 1 else int(ranks)


def spelled_out(function: Callable[..., object]) -> inspect.Signature:
    """Return a signature for `help` to show and a notebook to complete.

    It names each keyword of `**options: Unpack[...]`, and leaves out the types, which would bury the names.
    """
    parameters = inspect.signature(function).parameters
    named = {name: each for name, each in parameters.items() if each.kind is not each.VAR_KEYWORD}
    others = [each for each in parameters.values() if each.kind is each.VAR_KEYWORD]
    added: dict[str, object] = {}
    if others and get_origin(others[0].annotation) is Unpack:
        added |= get_args(others.pop().annotation)[0].__annotations__
    if "comm" in named | added:
        added["ranks"] = Ranks
    added["progress"] = bool | None
    for name, hint in added.items():
        named.setdefault(name, inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_default(name, hint)))
    return inspect.Signature([each.replace(annotation=each.empty) for each in [*named.values(), *others]])


def check_keywords(call: str, signature: inspect.Signature, keywords: dict[str, object]) -> None:
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    for name in sorted(keywords.keys() - signature.parameters.keys()):
        if name == "ranks" or not takes_any:
            raise InputError(unknown_keyword(call, name, signature.parameters))


def _default(name: str, hint: object) -> object:
    """A TypedDict has no defaults, so a keyword's is the constant of that name, or else its type's blank."""
    return getattr(defaults, name.upper(), False if hint is bool else () if get_origin(hint) is Sequence else None)


def _distributed_among(*values: object) -> Iterator[Distributed]:
    """`plot` takes a list of results, so the first item of a list counts too."""
    candidates = chain.from_iterable(value[:1] if isinstance(value, list | tuple) else [value] for value in values)
    return (value for value in candidates if isinstance(value, Distributed))
