"""A program's declarations, checked, and what its code will need from the engine."""

import inspect
from contextlib import suppress
from types import CodeType
from typing import get_args

import numpy as np

from bulkstep.bsp.combiners import Combiner, Sum
from bulkstep.bsp.diagnosis import explain_exception, source_line
from bulkstep.bsp.edge_fields import edge_type
from bulkstep.bsp.fold_check import refuse_all_but_folds
from bulkstep.bsp.kinds import Kind, Span, element_kind, holds_ids, record_type
from bulkstep.bsp.program import VertexProgram
from bulkstep.bsp.spelling import refuse_near_misses
from bulkstep.defaults import Best
from bulkstep.errors import ProgramError
from bulkstep.graph.partition import Direction
from bulkstep.jit.reach import mentioned_names, reached_functions

VERTEX_METHODS = frozenset(["compute", "compute_partition", "along_edge"])

_SIGNATURES = {
    "compute": "self, vertex, inbox, step",
    "compute_partition": "self, part, step",
    "along_edge": "self, message, weight",
    "after_step": "self, step",
}


class Blueprint:
    """A blueprint is what the engine knows of a program before it runs. Making one refuses an ill-formed program."""

    def __init__(self, program: VertexProgram) -> None:
        self.name = type(program).__name__
        refuse_near_misses(program)
        self.per_partition = hasattr(program, "compute_partition")
        if self.per_partition == hasattr(program, "compute"):
            raise ProgramError(
                f"{self.name} must define either compute(self, vertex, inbox, step) or compute_partition"
            )
        _check_methods(program)
        if program.direction not in ("out", "in", "both"):
            raise ProgramError(f"{self.name}.direction is 'out', 'in' or 'both', not {program.direction!r}")
        self.direction: Direction = program.direction

        try:
            state, aggregators, message = program.state, program.aggregators, program.message
            edge_state = program.edge_state
        except Exception as error:  # in a property
            raise explain_exception(error, f"{self.name}'s declarations failed") from error
        if not isinstance(state, dict) or not all(isinstance(name, str) and name.isidentifier() for name in state):
            raise ProgramError(f"{self.name}.state must map names to types, as in {{'rank': np.float64}}")
        if not isinstance(aggregators, dict) or not all(isinstance(a, Combiner) for a in aggregators.values()):
            raise ProgramError(f"{self.name}.aggregators must map names to combiners, as in {{'total': Sum(float)}}")
        if "vertex" in state and type(program).columns is VertexProgram.columns:
            raise ProgramError(f"{self.name} cannot have a state field named vertex: that is the result's first column")
        self.aggregators: dict[str, Combiner] = aggregators
        self.state_type = record_type({name: Kind.of(declared) for name, declared in state.items()})
        self.declared_totals_type = record_type({name: combiner.kind for name, combiner in aggregators.items()})
        if self.declared_totals_type.hasobject:
            raise ProgramError(f"{self.name}'s aggregators must hold numbers")
        self.totals_type = record_type({name: _total_kind(combiner) for name, combiner in aggregators.items()})
        self.id_fields = {name: declared for name, declared in state.items() if holds_ids(declared)}

        self.shared: str | None = program.shared
        if self.shared is not None and self.shared not in state:
            raise ProgramError(f"{self.name}.shared must name a state field, not {self.shared!r}")
        self.combiner = message if isinstance(message, Combiner) else None
        self.has_message = message is not None
        self.element = element_kind(message)  # where a message is an array of any length
        carried = Span if self.element else np.uint8 if message is None else message
        self.message = message.kind if isinstance(message, Combiner) else Kind.of(carried)

        self.edge_type = edge_type(edge_state, self.name)
        self.edge_id_fields = [name for name, declared in edge_state.items() if holds_ids(declared)]
        self.output = _output_kind(program)
        self.best = _best(program, state)
        if self.per_partition and (self.element or self.edge_type is not None):
            raise ProgramError(f"{self.name} must define compute to use edge_state or arrays of any length")

        self.has_along_edge = hasattr(program, "along_edge")
        if self.has_along_edge and self.element:
            raise ProgramError(f"{self.name} cannot have along_edge: all receivers share an array of any length")
        # Compiled code looks attributes up by constant names only, so it cannot need what it does not mention.
        self.functions = reached_functions(program, VERTEX_METHODS)
        self.mentions = frozenset[str]().union(*(mentioned_names(function.__code__) for function in self.functions))
        self.names_directions = any(_passes_keyword(function.__code__, "direction") for function in self.functions)
        if not self.per_partition:
            refuse_all_but_folds(program, self.functions)

    @property
    def needs_interpreter(self) -> bool:
        return self.state_type.hasobject or self.message.dtype.hasobject


def _output_kind(program: VertexProgram) -> Kind | None:
    declared = _optional_declaration(program, "output")
    if not (isinstance(declared, type) and hasattr(declared, "_fields")):
        return None
    if (kind := Kind.of(declared)).dtype.hasobject:
        raise ProgramError(f"{type(program).__name__}'s output must hold numbers")
    return kind


def _best(program: VertexProgram, state: dict[str, object]) -> dict[str, Best]:
    declared = _optional_declaration(program, "best")
    if not isinstance(declared, dict) or not all(isinstance(end, str) for end in declared.values()):
        return {}
    if wrong := [column for column, end in declared.items() if end not in get_args(Best)]:
        if wrong[0] in state:
            raise ProgramError(f"{type(program).__name__}.best[{wrong[0]!r}] is 'smallest' or 'largest'")
        return {}
    return dict(declared)


def _optional_declaration(program: VertexProgram, name: str) -> object:
    """A property of this name may be the program's own, and have no value yet."""
    with suppress(Exception):
        return getattr(program, name)
    return None


def _passes_keyword(code: CodeType, name: str) -> bool:
    """A call's keywords are a tuple among the constants."""
    nested = (_passes_keyword(constant, name) for constant in code.co_consts if isinstance(constant, CodeType))
    return any(isinstance(constant, tuple) and name in constant for constant in code.co_consts) or any(nested)


def _total_kind(combiner: Combiner) -> Kind:
    """A sum of small integers is kept in 64 bits. Whether it overflowed would otherwise depend on the ranks."""
    is_narrow = isinstance(combiner, Sum) and combiner.dtype.kind in "iu" and combiner.dtype.itemsize < 8
    return combiner.kind._replace(dtype=np.dtype(np.int64)) if is_narrow else combiner.kind


def _check_methods(program: VertexProgram) -> None:
    for name, expected in _SIGNATURES.items():
        if not hasattr(program, name):
            continue
        method = getattr(program, name)
        try:
            inspect.signature(method).bind(*expected.split()[1:])
            is_right = not inspect.isgeneratorfunction(method) and not inspect.iscoroutinefunction(method)
        except (TypeError, ValueError):
            is_right = False
        if not is_right or (name == "compute" and not inspect.ismethod(method)):
            code = getattr(method, "__code__", None)
            place = source_line(code.co_filename, code.co_firstlineno) if code else ""
            raise ProgramError(f"{type(program).__name__} must have a plain method {name}({expected}){place}")
