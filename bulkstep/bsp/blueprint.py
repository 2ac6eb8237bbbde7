"""A program's declarations, checked, and what its code will need from the engine."""

import inspect
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.kinds import Kind, VertexId, record_type
from bulkstep.bsp.program import VertexProgram
from bulkstep.errors import ProgramError
from bulkstep.graph.partition import Direction
from bulkstep.jit.fingerprint import is_library, mentioned_names, outside_values


class Blueprint:
    def __init__(self, program: VertexProgram) -> None:
        self.name = type(program).__name__
        self.per_partition = hasattr(program, "compute_partition")
        if self.per_partition == hasattr(program, "compute"):
            raise ProgramError(
                f"{self.name} must define either compute(self, vertex, inbox, step) or compute_partition"
            )
        if program.direction not in ("out", "in", "both"):
            raise ProgramError(f"{self.name}.direction is 'out', 'in' or 'both', not {program.direction!r}")
        self.direction: Direction = program.direction

        state, aggregators, message = program.state, program.aggregators, program.message
        if not isinstance(state, dict) or not all(isinstance(name, str) and name.isidentifier() for name in state):
            raise ProgramError(f"{self.name}.state must map names to types, as in {{'rank': np.float64}}")
        if not isinstance(aggregators, dict) or not all(isinstance(a, Combiner) for a in aggregators.values()):
            raise ProgramError(f"{self.name}.aggregators must map names to combiners, as in {{'total': Sum(float)}}")
        self.aggregators: dict[str, Combiner] = aggregators
        self.state_type = record_type({name: Kind.of(declared) for name, declared in state.items()})
        self.totals_type = record_type({name: combiner.kind for name, combiner in aggregators.items()})
        if self.totals_type.hasobject:
            raise ProgramError(f"{self.name}'s aggregators must hold numbers")
        self.id_fields = [name for name, declared in state.items() if declared is VertexId]

        self.shared: str | None = program.shared
        if self.shared is not None and self.shared not in state:
            raise ProgramError(f"{self.name}.shared must name a state field, not {self.shared!r}")
        self.combiner = message if isinstance(message, Combiner) else None
        self.has_message = message is not None
        self.message = (
            message.kind if isinstance(message, Combiner) else Kind.of(np.uint8 if message is None else message)
        )

        entry = type(program).compute_partition if self.per_partition else type(program).compute
        self.has_along_edge = hasattr(program, "along_edge")
        # Compiled code looks attributes up by constant names only, so it cannot need what it does not mention.
        self.mentions = frozenset(_mentions([entry, member(type(program), "along_edge")], type(program)))

    @property
    def needs_interpreter(self) -> bool:
        return self.state_type.hasobject or self.message.dtype.hasobject

    def fresh_totals(self) -> np.ndarray:
        totals = np.zeros(1, self.totals_type)
        for name, combiner in self.aggregators.items():
            totals[name] = combiner.identities(1)
        return totals


def member(program: type, name: str) -> Any:
    """A class's attribute; for a static method, its function."""
    found = inspect.getattr_static(program, name, None)
    return found.__func__ if isinstance(found, staticmethod) else found


def _mentions(entries: list[Any], program: type) -> set[str]:
    """The names in some functions, and in the methods and helpers that they may call."""
    names: set[str] = set()
    reached: set[FunctionType] = set()
    while entries:
        function = entries.pop()
        function = getattr(function, "py_func", getattr(function, "__func__", function)) if callable(function) else None
        if isinstance(function, FunctionType) and function not in reached and not is_library(function):
            reached.add(function)
            own = mentioned_names(function.__code__)
            names |= own
            entries += [member(cls, name) for cls in program.__mro__ for name in own]
            for value in outside_values(function).values():
                entries += _reachable(value, own)
    return names


def _reachable(value: Any, names: frozenset[str]) -> Iterator[Any]:
    yield value
    if isinstance(value, ModuleType) and not is_library(value):
        for name in names & vars(value).keys():
            yield from _reachable(vars(value)[name], names - {name})
