"""What the driver holds in place of a graph or a table that is on the workers."""

import functools
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Protocol, Self, TypeVar

import pyarrow as pa

from bulkstep.api.distributed import Distributed
from bulkstep.api.progress import showing_progress
from bulkstep.api.rows.exports import Exports
from bulkstep.api.rows.graph_exports import GraphExports
from bulkstep.api.workers.messages import Kept
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError

CLOSED = "the graph has been closed"

Value = TypeVar("Value")


class Keeper(Protocol):
    """The workers, as a handle sees them."""

    def call(
        self,
        function: Callable[..., object],
        arguments: Sequence[object],
        keywords: Mapping[str, object],
        all_answer: bool = ...,
    ) -> Any: ...

    def close(self, graph: "Handle") -> None: ...

    def holds(self, handle: "Handle") -> bool: ...


class Handle:
    """It has the public members of the class that it stands for, and passes for an instance of that class."""

    def __init__(self, workers: Keeper, kept: Kept) -> None:
        self._keeper: Keeper | None = workers  # None once it is closed
        self._key = kept.key
        self._kind: type[Distributed] = kept.kind
        self.comm = Comm()  # The driver is one process, as a script without workers is.

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._kind

    @property
    def _workers(self) -> Keeper:
        if self._keeper is None:
            raise InputError(f"{CLOSED}. Read the graph again")
        return self._keeper

    def __dir__(self) -> list[str]:
        return self._kind._members_for_users()

    def __repr__(self) -> str:
        return (
            self._call(repr, self) if self._keeper and self._keeper.holds(self) else f"<{self._kind.__name__}: closed>"
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._kind._members_for_users():
            raise AttributeError(f"a {self._kind.__name__} on workers has no attribute {name!r}")
        member = getattr(self._kind, name, None)
        if inspect.isfunction(member):
            return functools.wraps(member)(functools.partial(self._call_method, member, self))
        return member if inspect.ismethod(member) else self._call(getattr, self, name)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError(f"a {self._kind.__name__} on workers cannot be copied or pickled")

    def _call(self, function: Callable[..., Value], /, *arguments: object, **keywords: object) -> Value:
        return self._workers.call(function, arguments, keywords)

    def _call_method(self, method: Callable[..., Value], /, *arguments: object, **keywords: object) -> Value:
        with showing_progress(None):
            return self._call(method, *arguments, **keywords)


class GraphHandle(Handle, GraphExports):
    def close(self) -> None:
        """A closed graph no longer keeps its workers alive, so they end with the last of its results."""
        workers, self._keeper = self._keeper, None
        if workers:
            workers.close(self)

    def __contains__(self, name: object) -> bool:
        return self._call(operator.contains, self, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TableHandle(Handle, Exports):
    """Each rank sends its own rows, so that no worker ever holds the whole table."""

    def to_arrow(self) -> pa.Table:
        return pa.concat_tables(self._workers.call(self._kind.local, [self], {}, all_answer=True))  # type: ignore[attr-defined]

    local = to_arrow


def handle_for(workers: Keeper, kept: Kept) -> Handle:
    return (TableHandle if issubclass(kept.kind, Exports) else GraphHandle)(workers, kept)
