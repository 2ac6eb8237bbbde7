"""Sending a compiled function to another process."""

import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from numba.core.registry import CPUDispatcher


def reduce_compiled(value: Any, is_users: Callable[[str], bool]) -> tuple[Any, ...] | None:
    """How pickle is to rebuild a compiled function, or None for anything else.

    numba would hand the function to a pickler of its own, which makes second copies of the classes that it uses.
    """
    if not isinstance(value, CPUDispatcher) or not value._can_compile:
        return None
    module, name = value.py_func.__module__, value.py_func.__name__
    if not is_users(module) and getattr(sys.modules[module], name, None) is value:
        return pkgutil.resolve_name, (f"{module}:{name}",)
    return type(value), (value.py_func, value.locals, value.targetoptions)
