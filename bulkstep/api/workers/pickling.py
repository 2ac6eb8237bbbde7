"""A function and its arguments, packed with the user's code as it is at this moment.

Installed packages are imported by the workers. The user's own classes and functions travel whole with each call, so
that redefining one in a cell, or reloading its module, takes effect.
"""

import inspect
import io
import linecache
import marshal
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple, get_type_hints

import cloudpickle

from bulkstep.api.workers.messages import Invocation, PackedCall, Pickler
from bulkstep.bsp.checkpoints.code import adopt_digest, digest_of
from bulkstep.bsp.program import VertexProgram, parameter_types
from bulkstep.errors import BulkstepError, InputError
from bulkstep.jit.pickling import reduce_compiled
from bulkstep.jit.reach import is_library, module_name


class _Facts(NamedTuple):
    """What only the driver can work out about a class of the user's, since most of its module's globals stay behind."""

    annotations: dict[str, object]  # evaluated
    digest: str | None  # of a program's code, by which its checkpoints know it


def pack(invocation: Invocation, reference_to: Callable[[object], object], is_checkpointed: bool) -> PackedCall:
    """`reference_to` gives what stands in for an object that does not travel, and None for any other."""
    try:
        try:
            return _Packer(reference_to, is_checkpointed, sends_modules=True).packed(invocation)
        except (pickle.PicklingError, TypeError):  # A module holds a lock or an open file, so it must be imported.
            return _Packer(reference_to, is_checkpointed, sends_modules=False).packed(invocation)
    except BulkstepError:
        raise
    except Exception as error:
        raise InputError(f"an argument, or a value that it uses, cannot be sent to the workers: {error}") from None


def unpack(packed: PackedCall, object_for: Callable[[object], object]) -> Invocation:
    class Unpacker(pickle.Unpickler):
        persistent_load = staticmethod(object_for)

    for name in packed.modules:  # One that has to be imported is read afresh, since the user may have reloaded it.
        sys.modules.pop(name, None)
    unpacker = Unpacker(io.BytesIO(packed.pickled))
    invocation = unpacker.load()
    for file, lines in packed.sources.items():
        linecache.cache[file] = (sum(map(len, lines)), None, lines, file)
    for cls, facts in unpacker.load().items():
        if facts.annotations:
            cls.__annotations__ = facts.annotations
        if facts.digest:
            adopt_digest(cls, facts.digest)
    return invocation


class _Packer(Pickler):
    def __init__(self, reference_to: Callable[[object], object], is_checkpointed: bool, sends_modules: bool) -> None:
        self.file = io.BytesIO()
        self.reference_to = reference_to
        self.is_checkpointed = is_checkpointed
        self.sends_modules = sends_modules
        self.sources: dict[str, list[str]] = {}
        self.modules: set[str] = set()
        self.classes: list[type] = []
        self.registrations = ExitStack()
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)

    def packed(self, invocation: Invocation) -> PackedCall:
        with self.registrations:
            self.dump(invocation)
            self.dump({cls: _facts_about(cls, self.is_checkpointed) for cls in self.classes})
        return PackedCall(self.file.getvalue(), self.sources, self.modules - {"__main__"})

    def persistent_id(self, value: object) -> object:
        return self.reference_to(value)

    def reducer_override(self, value: object) -> object:
        if isinstance(value, CodeType):
            self.sources[value.co_filename] = linecache.getlines(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)  # cloudpickle would drop the file's name.
        if isinstance(value, FunctionType | type | ModuleType) and _is_users(module_name(value)):
            self.modules.add(module_name(value))
            self._send_whole(sys.modules.get(module_name(value)))
            if isinstance(value, type):
                self.classes.append(value)
        return reduce_compiled(value, _is_users) or super().reducer_override(value)

    def _send_whole(self, module: ModuleType | None) -> None:
        if self.sends_modules and module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registrations.callback(cloudpickle.unregister_pickle_by_value, module)


def _facts_about(cls: type, is_checkpointed: bool) -> _Facts:
    is_program = issubclass(cls, VertexProgram)
    annotations = {}
    with suppress(NameError, TypeError):  # It may name what only a type checker imports.
        hints = parameter_types(cls) if is_program else get_type_hints(cls, include_extras=True)
        annotations = {name: hints.get(name, hint) for name, hint in inspect.get_annotations(cls).items()}
    return _Facts(annotations, digest_of(cls, cls) if is_program and is_checkpointed else None)


def _is_users(name: str) -> bool:
    if name == "__main__" or (module := sys.modules.get(name)) is None:
        return True
    file = getattr(module, "__file__", None) or ""
    is_installed = "-packages" in file or name.partition(".")[0] == "bulkstep" or is_library(module)
    return file.endswith(".py") and not is_installed
