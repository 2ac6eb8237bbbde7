"""Sending a compiled function to another process."""

import pkgutil
import sys
from collections.abc import Callable

from numba.core.registry import CPUDispatcher


def reduce_compiled(
    value: object, is_users: Callable[[str], bool]
) -> tuple[Callable[..., object], tuple[object, ...]] | None:
    """Say how pickle is to rebuild a compiled function. For anything else, return None.

    numba would hand the function to a pickler of its own, which makes second copies of the classes that it uses.
    """
    if not isinstance(value, CPUDispatcher) or not value._can_compile:
        return None
    module, name = value.py_func.__module__, value.py_func.__name__
    if not is_users(module) and getattr(sys.modules[module], name, None) is value:
        return pkgutil.resolve_name, (f"{module}:{name}",)
    return type(value), (value.py_func, value.locals, value.targetoptions)
