"""Calling a kernel again and again with mostly the same arguments.

At each call, numba works out the type of every argument. For a kernel that takes dozens of arrays, that costs more
than a small superstep does.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba._dispatcher import compute_fingerprint

Returned = TypeVar("Returned")

_machine_code: dict[tuple[object, bytes], dict[bytes, Any]] = {}  # by the kernel and the types of its arguments


def bind(kernel: Callable[..., Returned], *fixed: object) -> Callable[..., Returned]:
    """Do as `functools.partial` does, but work out the types of the `fixed` arguments only once."""
    compile_for = cast(Any, kernel)._compile_for_args  # numba itself calls this for types that are new to it.
    machine_code = _machine_code.setdefault((kernel, compute_fingerprint(cast(Any, fixed))), {})

    def call(*others: Any) -> Returned:
        try:
            key = compute_fingerprint(others)
        except NotImplementedError:  # numba has no quick way to tell the type of a text or an enum.
            return kernel(*fixed, *others)
        if key not in machine_code:
            machine_code[key] = compile_for(*fixed, *others)
        return machine_code[key](*fixed, *others)

    return call
