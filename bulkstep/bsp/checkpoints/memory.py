"""The master's memory: the attributes of the program that have changed since the run began."""

from contextlib import suppress

import numpy as np

from bulkstep.bsp.checkpoints.code import members
from bulkstep.bsp.checkpoints.values import from_bytes, to_bytes
from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.program import DECLARATIONS, VertexProgram
from bulkstep.errors import ProgramError


class MasterMemory:
    def __init__(self, program: VertexProgram) -> None:
        self.program = program
        self.constants = {name: value for name, value in vars(program).items() if _cannot_change(name, value)}
        inherited = {name: value for cls in type(program).__mro__[::-1] for name, value in members(cls).items()}
        self.class_containers = {  # as in `history = []`, which the master may fill in place
            name: value for name, value in inherited.items() if name not in DECLARATIONS and _is_plain_container(value)
        }
        self.at_start: dict[str, bytes] = {}
        self.at_start = self.changes()  # Against nothing, every attribute counts as changed.

    def changes(self) -> dict[str, bytes]:
        """Encode each attribute that differs from what it was when the run began."""
        changed = {}
        for name, value in (self.class_containers | vars(self.program)).items():
            if name in self.constants and value is self.constants[name]:
                continue
            try:
                encoded = to_bytes(value)
            except (ProgramError, ValueError) as error:
                raise ProgramError(f"{type(self.program).__name__}.{name} cannot be saved: {error}") from None
            if encoded != self.at_start.get(name):
                changed[name] = encoded
        return changed

    def restore(self, changes: dict[str, bytes]) -> None:
        vars(self.program).update({name: from_bytes(encoded) for name, encoded in changes.items()})


def _is_plain_container(value: object) -> bool:
    with suppress(ProgramError):
        return isinstance(value, list | dict | set | np.ndarray) and bool(to_bytes(value))
    return False


def _cannot_change(name: str, value: object) -> bool:
    """What is hashed by its value, as a path or a frozen dataclass is, cannot change in place."""
    if name in DECLARATIONS or callable(value) or isinstance(value, Combiner):
        return True
    with suppress(TypeError):
        return hash(value) != object.__hash__(value)
    return False
