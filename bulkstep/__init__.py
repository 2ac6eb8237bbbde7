"""A Pregel graph engine over MPI. Names load on first use, so that the command starts without numba or MPI."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from bulkstep.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if find_spec(f"bulkstep.{name}"):
            return import_module(f"bulkstep.{name}")
        if (name.startswith("_") and name != "__all__") or not hasattr(import_module("bulkstep.public"), name):
            raise AttributeError(f"module 'bulkstep' has no attribute {name!r}")
        return getattr(import_module("bulkstep.public"), name)

    def __dir__() -> list[str]:
        return ["__version__", *__getattr__("__all__")]
