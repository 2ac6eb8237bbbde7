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
from contextlib import ExitStack
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from bulkstep.api.workers.messages import Parcel, Pickler
from bulkstep.bsp.program import VertexProgram, parameter_types
from bulkstep.errors import BulkstepError, InputError
from bulkstep.jit.pickling import reduce_compiled
from bulkstep.jit.reach import is_library, module_name


def pack(contents: Any, reference_to: Callable[[Any], Any]) -> Parcel:
    """`reference_to` gives what stands in for an object that does not travel, and None for any other."""
    try:
        try:
            return _Packer(reference_to, sends_modules=True).packed(contents)
        except (pickle.PicklingError, TypeError):  # A module holds a lock or an open file, so it must be imported.
            return _Packer(reference_to, sends_modules=False).packed(contents)
    except BulkstepError:
        raise
    except Exception as error:
        raise InputError(f"an argument, or a value that it uses, cannot be sent to the workers: {error}") from None


def unpack(parcel: Parcel, object_for: Callable[[Any], Any]) -> Any:
    class Unpacker(pickle.Unpickler):
        persistent_load = staticmethod(object_for)

    for name in parcel.modules:  # One that has to be imported is read afresh, since the user may have reloaded it.
        sys.modules.pop(name, None)
    unpacker = Unpacker(io.BytesIO(parcel.pickled))
    contents = unpacker.load()
    annotations = unpacker.load()
    for file, lines in parcel.sources.items():
        linecache.cache[file] = (sum(map(len, lines)), None, lines, file)
    for program, evaluated in annotations.items():
        program.__annotations__ = evaluated
    return contents


class _Packer(Pickler):
    def __init__(self, reference_to: Callable[[Any], Any], sends_modules: bool) -> None:
        self.file = io.BytesIO()
        self.reference_to = reference_to
        self.sends_modules = sends_modules
        self.sources: dict[str, list[str]] = {}
        self.modules: set[str] = set()
        self.annotations: dict[type, dict[str, Any]] = {}  # As text, they name globals that would not travel.
        self.registrations = ExitStack()
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)

    def packed(self, contents: Any) -> Parcel:
        with self.registrations:
            self.dump(contents)
            self.dump(dict(self.annotations))
        return Parcel(self.file.getvalue(), self.sources, self.modules - {"__main__"})

    def persistent_id(self, value: Any) -> Any:
        return self.reference_to(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.sources[value.co_filename] = linecache.getlines(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)  # cloudpickle would drop the file's name.
        if isinstance(value, FunctionType | type | ModuleType) and _is_users(module_name(value)):
            self.modules.add(module_name(value))
            self._send_whole(sys.modules.get(module_name(value)))
            if isinstance(value, type) and issubclass(value, VertexProgram):
                own = inspect.get_annotations(value)
                self.annotations[value] = {name: hint for name, hint in parameter_types(value).items() if name in own}
        return reduce_compiled(value, _is_users) or super().reducer_override(value)

    def _send_whole(self, module: ModuleType | None) -> None:
        if self.sends_modules and module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registrations.callback(cloudpickle.unregister_pickle_by_value, module)


def _is_users(name: str) -> bool:
    if name == "__main__" or (module := sys.modules.get(name)) is None:
        return True
    file = getattr(module, "__file__", None) or ""
    is_installed = "-packages" in file or name.partition(".")[0] == "bulkstep" or is_library(module)
    return file.endswith(".py") and not is_installed
