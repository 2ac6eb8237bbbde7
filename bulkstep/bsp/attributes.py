"""A program's attributes belong to one run, and are the same on all of its ranks."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import ModuleType

import numpy as np

from bulkstep.bsp.blueprint import VERTEX_METHODS, Blueprint
from bulkstep.bsp.checkpoints.code import digest_of, is_built_in, members
from bulkstep.bsp.checkpoints.values import from_bytes, to_bytes
from bulkstep.bsp.program import DECLARATIONS, VertexProgram, parameter_types
from bulkstep.bsp.reads import attributes_read, globals_read, own_functions
from bulkstep.comm.group import Comm
from bulkstep.errors import ProgramError
from bulkstep.jit.reach import attributes, mentioned_names

_SEED_IT = "If it is drawn at random, give the generator a seed"


@contextmanager
def class_attributes_copied(cls: type[VertexProgram]) -> Iterator[None]:
    """Inside, a list on the class is a copy, so that what one run puts in it is not there for the next."""
    owners = [owner for owner in cls.__mro__ if owner not in VertexProgram.__mro__]
    originals = []
    for owner in owners:
        for name, value in members(owner).items():
            with suppress(Exception):  # What cannot be copied, such as an open file, is shared.
                if _is_data(name, value) and (copied := copy.deepcopy(value)) is not value:
                    setattr(owner, name, copied)
                    originals.append((owner, name, value))
    try:
        yield
    finally:
        for owner, name, value in originals:
            setattr(owner, name, value)


class SharedAttributes:
    """Every rank makes its own program and runs its own master, so a random draw or a clock would set them apart.

    The attributes on which the answer depends are therefore rank 0's. All methods but `digests` are collective.
    """

    def __init__(self, program: VertexProgram, blueprint: Blueprint, comm: Comm) -> None:
        self.program = program
        self.blueprint = blueprint
        self.comm = comm
        self.is_needed = comm.size > 1 and not is_built_in(type(program))
        self.functions = own_functions(program, VERTEX_METHODS if self.is_needed else ())
        self.read = attributes_read(self.functions)
        masters = own_functions(program, ["after_step"] if self.is_needed else ())
        self.set_by_master = self.read & frozenset[str]().union(*(mentioned_names(each.__code__) for each in masters))

    def share_first_values(self) -> None:
        """Before the run, give every rank the attributes of rank 0, and refuse globals that differ."""
        if not self.is_needed:
            return
        constants = {
            name: value
            for name, value in globals_read(self.functions).items()
            if isinstance(value, int | float | np.number | np.ndarray | tuple) and not self.blueprint.per_partition
        }
        if differing := self._differing(self._digests(constants)):
            self._refuse(f"the global {differing[0]} differs between ranks. {_SEED_IT}")
        # `compute_partition` may be handed a share of something, as a parameter.
        own = set(parameter_types(type(self.program))) if self.blueprint.per_partition else set()
        differing = self._differing(self.digests(self.read - own))
        if differing and self.blueprint.per_partition:
            self._refuse(f"{differing[0]} differs between ranks. {_SEED_IT}; if it should differ, make it a parameter")
        self._adopt(differing)

    def share_last_values(self) -> None:
        """Share the attributes that only `columns` reads."""
        if self.is_needed:
            names = attributes_read(own_functions(self.program, ["columns"])) - self.blueprint.mentions
            self.share(self.digests(names))

    def digests(self, names: frozenset[str]) -> dict[str, str]:
        """Return a digest of each of these attributes that holds data."""
        if not self.is_needed or not names:
            return {}
        values = attributes(self.program, names)
        return self._digests({name: value for name, value in values.items() if _is_data(name, value)})

    def share(self, digests: dict[str, str]) -> None:
        """Of the attributes with these digests, those that differ between ranks become rank 0's."""
        self._adopt(self._differing(digests))

    def _digests(self, values: Mapping[str, object]) -> dict[str, str]:
        return {name: digest_of(value, type(self.program)) for name, value in values.items()}

    def _differing(self, digests: dict[str, str]) -> list[str]:
        by_rank = self.comm.allgather(digests)
        return sorted(name for name in set().union(*by_rank) if len({own.get(name) for own in by_rank}) > 1)

    def _adopt(self, names: list[str]) -> None:
        for name in names:
            encoded = b""
            with suppress(ProgramError, ValueError):
                encoded = to_bytes(getattr(self.program, name, None)) if self.comm.rank == 0 else b""
            if not (encoded := self.comm.broadcast(encoded)):
                self._refuse(f"{name} differs between ranks, and is of a type that cannot be sent to them. {_SEED_IT}")
            setattr(self.program, name, from_bytes(encoded))

    def _refuse(self, text: str) -> None:
        self.comm.raise_first(ProgramError(f"in {self.blueprint.name}, {text}"))


def _is_data(name: str, value: object) -> bool:
    is_code = callable(value) or hasattr(type(value), "__get__") or isinstance(value, ModuleType)
    return name not in DECLARATIONS and not is_code
